"""Model-labelled faces: what a trained landmark network makes of the unlabelled portraits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from face_landmarks_ros.core.arrays import Array, as_complex, as_xy
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.pixels import crop
from face_landmarks_ros.training.data.dataset import Photo, Portrait
from face_landmarks_ros.training.networks.landmark_batches import Batch
from face_landmarks_ros.training.networks.landmark_net import LandmarkNet
from face_landmarks_ros.training.networks.layers import precision

_AT_ONCE = 64
# The most that the network may expect its median point to be off, in ROI coordinates.
_LARGEST_SPREAD = 0.055
# Networks open eyes that are nearly shut, and must not pass that on.
_NARROW_EYE = 0.17


class Labels(NamedTuple):
    """Row by row, in a form that a checkpoint can hold."""

    shapes: Tensor  # (n, 68) complex, in the pictures' pixels
    spreads: Tensor  # (n,) the standard deviation that the network expects of its median point
    visible: Tensor  # (n, 68) from 0 to 1


class Labeller:
    """A network, ready to run on a device from the frontal ``start``."""

    def __init__(
        self, net: LandmarkNet, reference: Array, start: Array, device: torch.device, bfloat16: bool
    ) -> None:
        self.net = net.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        self.reference, self.device, self.bfloat16 = reference, device, bfloat16
        self._start = torch.from_numpy(as_xy(start)).to(device)

    def label(self, portraits: Sequence[Portrait]) -> Labels:
        """Fit each portrait in its own ROI, and then in the aligned ROI of that fit."""
        parts = []
        for first in tqdm(range(0, len(portraits), _AT_ONCE), "unlabelled faces", mininterval=5):
            some = portraits[first : first + _AT_ONCE]
            images = [each.image for each in some]
            rough = self.fit(images, np.array([each.roi for each in some])).shapes.numpy()
            parts.append(self.fit(images, regions.aligned_rois(rough, self.reference)))
        return Labels(*map(torch.cat, zip(*parts, strict=True)))

    def fit(self, images: list[Array], rois: Array) -> Labels:
        """One pass of the network over an ROI of each image."""
        pairs = zip(images, rois, strict=True)
        crops = np.array([crop(image, roi, self.net.crop_size) for image, roi in pairs])
        shapes, factors, visible = self._read(torch.from_numpy(crops).to(self.device))
        points = as_complex(shapes.cpu().contiguous().numpy())
        spreads = (factors[..., 0] * factors[..., 2]).rsqrt().median(1).values
        in_image = torch.from_numpy(regions.to_image(points, rois).astype(np.complex64))
        return Labels(in_image, spreads.cpu(), visible.sigmoid().cpu())

    def distil(self, share: float, batch: Batch) -> Batch:
        """Move a batch's labels a share of the way to what the network sees in its crops."""
        crops = functional.interpolate(
            batch.crops[:, None].float(), self.net.crop_size, mode="bicubic"
        )
        shapes = batch.shapes.lerp(self._read(crops[:, 0])[0], share)
        return batch._replace(shapes=shapes, biases=batch.biases * (1 - share))

    @torch.no_grad()
    def _read(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The shapes in some crops, their precision factors, and logits of being visible."""
        with precision(self.device, bfloat16=self.bfloat16):
            maps = self.net.features(crops)
        shapes = self._start.expand(len(crops), -1, -1)
        for stage, features in zip(self.net.stages, maps, strict=True):
            shapes = stage(features.float(), shapes)
        measured, factors, _, visible = self.net.local(maps[-1].float(), shapes)
        return (shapes + measured) / 2, factors, visible


def model_labelled(portraits: Sequence[Portrait], labels: Labels, *, flags: bool) -> list[Photo]:
    """The faces that the network is sure of; with its visibility if ``flags`` is set."""
    photos = []
    rows = zip(portraits, *(each.numpy() for each in labels), strict=True)
    for portrait, shape, spread, visible in rows:
        if not spread < _LARGEST_SPREAD:
            continue
        sure = np.ones(markup.POINTS, bool)
        for eye, opening in zip(markup.EYES, markup.eye_openings(shape), strict=True):
            sure[eye] = opening > _NARROW_EYE
        inside = ((as_xy(shape) >= 0) & (as_xy(shape) < portrait.image.shape[::-1])).all(1)
        seen = visible * inside if flags else None
        image, weight, name = portrait.image, portrait.weight, portrait.name
        photos.append(Photo(image, shape, sure, seen, weight, 0, name, model_labelled=True))
    return photos
