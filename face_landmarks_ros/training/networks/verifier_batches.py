"""Batches for the verifier: sharper crops round what the detector may propose."""

from dataclasses import replace

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.detection.detector import (
    CELL,
    VERIFIED_FACE,
    VERIFIED_SIDE,
)
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import crop, to_crop_pixels
from face_landmarks_ros.training.data.augment import Augmenter
from face_landmarks_ros.training.data.dataset import Data
from face_landmarks_ros.training.networks.patches import Patch, Patches, scene_of

# The shares of the crops that show a masked face, and most of a picture, as a false
# close-up does.
_MASKED, _WHOLE = 0.06, 0.14


class VerifierBatches(Patches):
    """Crops round faces and false detections, placed as inexactly as the detector proposes them."""

    _side, _smallest = VERIFIED_SIDE, 24
    _kinds = (0.4, 0.48, 0.76)

    def __init__(self, data: Data, reference: Array) -> None:
        least = self._smallest / regions.FACE_SIZE
        large = [(scene, roi) for scene, roi in data.false_detections if abs(roi[1]) >= least]
        super().__init__(replace(data, false_detections=large), reference)
        self._shapes = [photo.shape for photo in data.photos]

    def _inputs(self, pictures: Array) -> Array:
        return pictures

    def _patch(self, augment: Augmenter) -> Patch:
        kind = augment.rng.random()
        if kind < _MASKED:
            return self._masked(augment)
        return self._whole(augment) if kind < _MASKED + _WHOLE else super()._patch(augment)

    def _masked(self, augment: Augmenter) -> Patch:
        index, side = augment.rng.integers(len(self._photos)), 2 * self._side
        image, aligned = self._photos[index]
        wide = aligned * [1, 2]
        points = to_crop_pixels(regions.to_roi(self._shapes[index], wide), side)
        picture = augment.mask(side, points).over(crop(image, wide, side))
        face = np.array([(side - 1) / 2 * (1 + 1j), side / 4])
        roi = self._around(augment, face, tilted=0.1)
        return self._view(augment, scene_of(picture, face), roi, face, framed=0.2, pasted=True)

    def _whole(self, augment: Augmenter) -> Patch:
        rng = augment.rng
        if augment.chance(0.5):
            scene = self._scenes[rng.integers(len(self._scenes))]
        else:
            scene = scene_of(*self._photos[rng.integers(len(self._photos))])
        size = scene.image.shape[1::-1]
        centre = complex(*(rng.normal(0.5, 0.15, 2) * size))
        roi = np.array([centre, min(size) * rng.uniform(0.35, 1)])
        return self._view(augment, scene, roi, roi * [1, 1 / regions.MARGIN], framed=0.4)

    def _placed(self, rng: np.random.Generator, own_size: float) -> tuple[float, complex]:
        spread = rng.choice([1, 2.5, 5], p=[0.72, 0.16, 0.12])
        x, y, octaves = spread * rng.normal(0, [0.1, 0.1, 0.2])
        return VERIFIED_FACE * 2**octaves, complex(x, y)

    def _targets(
        self, centres: Array, sizes: Array, clear: Array, known: Array
    ) -> tuple[Array, Array]:
        middle = self._side // 2
        offsets, octaves = centres - (middle - 0.5) * (1 + 1j), np.log2(sizes / VERIFIED_FACE)
        misfits = np.hypot(np.abs(offsets) / (0.4 * sizes), octaves / 0.8)
        targets, counted = np.zeros(4), not (misfits < 1.5).any()
        if (clear & (misfits < 1)).any():
            best = np.where(clear, misfits, np.inf).argmin()
            offset = offsets[best] / CELL
            targets[:], counted = (1, offset.real, offset.imag, octaves[best]), True
        return targets.reshape(4, 1, 1).astype(np.float32), np.full((1, 1), counted, np.float32)
