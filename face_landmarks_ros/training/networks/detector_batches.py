"""Batches for the face detector: small patches, each as one level of the pyramid would show it."""

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.detection.detector import CELL, SMALLEST_FACE, log_brightness
from face_landmarks_ros.training.networks.patches import Patches

_PATCH = 80
_CELLS = CELL * (np.arange(_PATCH // CELL) + 1j * np.arange(_PATCH // CELL)[:, None])
# Face sizes, in octaves above the smallest, that must be detected, and that may be.
_WANTED = (-0.2, 1.2)
_ALLOWED = (-0.9, 1.8)


class DetectorBatches(Patches):
    """Faces lie anywhere in a patch, at the sizes of one octave."""

    _side, _smallest = _PATCH, SMALLEST_FACE
    _kinds = (0.22, 0.28, 0.73)

    def _inputs(self, pictures: Array) -> Array:
        return log_brightness(pictures.reshape(-1, _PATCH)).reshape(pictures.shape)

    def _placed(self, rng: np.random.Generator, own_size: float) -> tuple[float, complex]:
        size = min(SMALLEST_FACE * 2 ** rng.uniform(*_WANTED), 1.3 * own_size)
        return size, complex(*rng.uniform(-0.7, 0.7, 2))

    def _targets(
        self, centres: Array, sizes: Array, clear: Array, known: Array
    ) -> tuple[Array, Array]:
        octaves = np.log2(sizes / SMALLEST_FACE)
        targets = np.zeros((4, *_CELLS.shape), np.float32)
        counted = np.ones(_CELLS.shape, np.float32)
        near = np.abs(centres - _PATCH / 2 * (1 + 1j)) < _PATCH
        for index in np.flatnonzero(near & (octaves > _ALLOWED[0]) & (octaves < _ALLOWED[1])):
            offsets = centres[index] - _CELLS
            distances = np.abs(offsets)
            counted[distances < 0.4 * sizes[index] + 3] = 0
            if clear[index] and _WANTED[0] <= octaves[index] <= _WANTED[1]:
                on = distances < max(0.72 * CELL, 0.22 * sizes[index])
                targets[0, on], targets[3, on] = 1, octaves[index]
                targets[1, on], targets[2, on] = offsets[on].real / CELL, offsets[on].imag / CELL
        return targets, np.maximum(counted * known[::CELL, ::CELL], targets[0])
