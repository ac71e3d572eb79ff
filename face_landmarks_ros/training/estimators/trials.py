"""Running the trained graphs on what they never saw, to learn what their errors look like."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from face_landmarks_ros.core.alignment.cascade import (
    EARLY_STAGES,
    Cascade,
    Measurement,
    Pass,
    select,
)
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.detection.detector import Detector
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import to_crop_pixels
from face_landmarks_ros.core.settings import Settings
from face_landmarks_ros.training.data.augment import DETECTED, Augmenter, Jitter
from face_landmarks_ros.training.data.dataset import Data

_VIEW_SIZE = 288
_MAX_VIEWS = 6000
_MASKED = 0.14  # with fewer, the score takes masked faces for false detections
STEADY = Jitter(0.025, 0.025, 2.0)


class View(NamedTuple):
    """An altered picture of a labelled face."""

    image: Array
    shape: Array
    labelled: Array
    weight: float


class Trials(NamedTuple):
    """Fits, row by row, with the truth. Shapes are in the coordinates of their ROIs."""

    measured: Array
    factors: Array
    log_precision: Array
    visibility: Array
    features: Array  # Phi
    regressed: Array  # the cascade's result, round which the points were measured
    truth: Array
    labelled: Array
    weight: Array

    def measurement(self, cascades_share: Array) -> Measurement:
        """What the shape model is given."""
        shapes = self.measured + cascades_share * (self.regressed - self.measured)
        return Measurement(shapes, self.factors, self.log_precision, self.visibility)

    def errors(self, shapes: Array) -> Array:
        """Mean distance from the labelled points, as a share of the face's size."""
        distances = (np.abs(shapes - self.truth) * self.labelled).sum(1) / self.labelled.sum(1)
        sides = np.diff(regions.bounding_boxes(self.truth).reshape(-1, 2, 2), axis=1)
        errors: Array = distances / sides.max((1, 2))
        return errors


def joined(parts: list[Trials]) -> Trials:
    """The rows of several trials."""
    return Trials(*map(np.concatenate, zip(*parts, strict=True)))


def views(data: Data, reference: Array, augment: Augmenter, each: int) -> Iterator[View]:
    """Views of the photos, rolled at random. Some are masked, and half are spoiled."""
    for photo in tqdm((data.photos * each)[:_MAX_VIEWS], "held-out faces", mininterval=5):
        roi = regions.aligned_rois(photo.shape, reference)
        roll = augment.rng.uniform(-1, 1) * augment.rng.choice([20, 65, 180], p=[0.5, 0.35, 0.15])
        roi[1] *= 1.5 * np.exp(1j * np.radians(roll))
        image, shape, labelled = augment.view(photo, roi, _VIEW_SIZE)
        points = to_crop_pixels(shape, _VIEW_SIZE)
        if augment.chance(_MASKED):
            image = augment.mask(_VIEW_SIZE, points).over(image)
        if augment.chance(0.5):
            image, _ = augment.spoiled(image, shape, softest=6)
        yield View(image, points, labelled, photo.weight)


def detected_roi(detector: Detector, view: View, augment: Augmenter) -> Array:
    """Our own detector's ROI on a view's face; or one as inexact, if it misses the face."""
    true = regions.box_rois(regions.bounding_boxes(view.shape))
    found, _ = detector.detect(view.image, _VIEW_SIZE / 4)
    found = found[regions.same_place(found, true[None])[:, 0]]
    return found[0] if len(found) else augment.jittered(true, Jitter(0.1, DETECTED.scale, 0))


def try_starts(cascade: Cascade, view: View, roi: Array) -> tuple[Trials, Trials]:
    """All the starts, after the early stages and after all."""
    starts = cascade.starts.first(Settings().starts)
    rois, rows = cascade.starts.rois(roi, starts)
    maps = select(cascade.maps(cascade.crops(view.image, rois)), rows)
    early = cascade.run(maps, cascade.starts.shapes[starts], slice(EARLY_STAGES))
    late = cascade.run(maps, early.shapes, slice(EARLY_STAGES, None))
    return _trials(view, rois[rows], early), _trials(view, rois[rows], late)


def try_aligned(cascade: Cascade, view: View, augment: Augmenter) -> Trials:
    """The fit in a nearly aligned ROI, as a tracked face gets."""
    aligned = regions.aligned_rois(view.shape, cascade.starts.reference)
    rois = augment.jittered(aligned, STEADY)[None]
    # An ROI made from the labels would tell the shape model where they are.
    first = cascade.run_frontal(cascade.crops(view.image, rois)).measurement
    rois = regions.aligned_rois(regions.to_image(first.shapes, rois), cascade.starts.reference)
    return _trials(view, rois, cascade.run_frontal(cascade.crops(view.image, rois)))


def _trials(view: View, rois: Array, result: Pass) -> Trials:
    count = len(rois)
    return Trials(
        *result.measurement,
        result.features,
        result.shapes.copy(),  # the next pass may overwrite them
        regions.to_roi(view.shape, rois).astype(np.complex64),
        np.tile(view.labelled, (count, 1)),
        np.full(count, view.weight),
    )
