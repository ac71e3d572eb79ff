"""What a half-trained detector adds to the data: hard negatives, and the portraits' faces."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.detection.detector import CELL, SMALLEST_FACE, log_brightness
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import crop, from_crop_pixels
from face_landmarks_ros.training.data.dataset import Data

Detect = Callable[[Tensor], Tensor]

_SCENE_VIEW, _VIEWS_OF_A_SCENE = 192, 4
_HARD_LOGIT = -1.2
# A portrait is searched in views of these sizes, against its shorter side.
_PORTRAIT_VIEW, _PORTRAIT_ZOOMS = 64, (1.6, 0.8)
_FAINT_LOGIT = -2.5
_AT_ONCE = 64


class Mined(NamedTuple):
    """ROIs, in a form that a checkpoint can hold."""

    scenes: Tensor  # (n,) indices among the scenes and backgrounds
    false_detections: Tensor  # (n, 2)
    portraits: Tensor  # (m, 2); NaN where no face was detected


def mine(detect: Detect, data: Data, rng: np.random.Generator) -> Mined:
    """Run a detector over random views of the scenes, and over the portraits."""
    scenes = data.scenes + data.backgrounds
    indices = np.arange(len(scenes)).repeat(_VIEWS_OF_A_SCENE)
    views = [(scenes[index].image, _somewhere(scenes[index].image, rng)) for index in indices]
    where, false = [], []
    for index, (rois, logits) in zip(indices, _peaks(detect, views, _SCENE_VIEW), strict=True):
        hard = rois[logits > _HARD_LOGIT]
        overlaps = regions.overlaps(regions.face_boxes(hard), scenes[index].boxes)
        false.append(hard[overlaps.max(1, initial=0) < 0.05])
        where += [index] * len(false[-1])

    images = [portrait.image for portrait in data.portraits]
    wholes = [np.array([complex(*each.shape[::-1]), min(each.shape)]) / 2 for each in images]
    faces, best = np.full((len(images), 2), np.nan, np.complex64), [_FAINT_LOGIT] * len(images)
    for zoom in _PORTRAIT_ZOOMS:
        views = [(image, whole * [1, zoom]) for image, whole in zip(images, wholes, strict=True)]
        for row, peaks in enumerate(_peaks(detect, views, _PORTRAIT_VIEW)):
            for roi, logit in zip(*peaks, strict=True):
                centre, half_side = wholes[row]
                if logit > best[row] and abs(roi[0] - centre) < 0.4 * abs(half_side):
                    faces[row], best[row] = roi, logit
    return Mined(*map(torch.from_numpy, (np.array(where, int), np.concatenate(false), faces)))


def with_mined(data: Data, mined: Mined) -> Data:
    """The data with more false detections, and with the portraits' ROIs."""
    scenes = data.scenes + data.backgrounds
    indices, false, faces = (each.numpy() for each in mined)
    more = [(scenes[index], roi) for index, roi in zip(indices, false, strict=True)]
    portraits = [
        replace(portrait, roi=roi if np.isfinite(roi).all() else None)
        for portrait, roi in zip(data.portraits, faces, strict=True)
    ]
    return replace(data, false_detections=data.false_detections + more, portraits=portraits)


def _somewhere(image: Array, rng: np.random.Generator) -> Array:
    x, y = rng.uniform(0.2, 0.8, 2) * image.shape[::-1]
    half_side = min(image.shape) * 2 ** rng.uniform(-2.2, -0.2)
    return np.array([complex(x, y), half_side * np.exp(1j * rng.normal(0, 0.1))])


def _peaks(
    detect: Detect, views: list[tuple[Array, Array]], size: int
) -> Iterator[tuple[Array, Array]]:
    """For each image and ROI, the ROIs and logits of the cells that beat their neighbours."""
    for first in range(0, len(views), _AT_ONCE):
        some = views[first : first + _AT_ONCE]
        patches = np.array([log_brightness(crop(image, roi, size)) for image, roi in some])
        cells = detect(torch.from_numpy(patches))
        highest = functional.max_pool2d(cells[:, 0], 3, 1, 1).clamp(min=_FAINT_LOGIT)
        for (_, roi), own, least in zip(some, cells.numpy(), highest.numpy(), strict=True):
            rows, columns = np.nonzero(own[0] >= least)
            logits, x, y, octaves = own[:, rows, columns]
            centres = from_crop_pixels(CELL * (columns + x + 1j * (rows + y)), size)
            axes = SMALLEST_FACE * 2 ** octaves.clip(-1, 2) / regions.FACE_SIZE * 2 / size
            yield regions.make_rois(regions.to_image(centres, roi), axes * roi[1]), logits
