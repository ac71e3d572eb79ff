"""Smoothing that holds a still face steady and lets a moving part through."""

import math

import numpy as np

from face_landmarks_ros.core import markup
from face_landmarks_ros.core.arrays import Array

# A part that is this far from where it was, in half-sides of its window, is followed half-way.
_HALF_WAY = 0.012
# Seconds in which smaller differences fade.
_FADE = 0.3


def _part_means() -> Array:
    """The matrix that averages over each part of the face that can move on its own."""
    parts = (markup.JAW, markup.RIGHT_BROW, markup.LEFT_BROW, slice(27, 36), slice(48, 68))
    means = np.zeros((markup.POINTS, markup.POINTS), np.float32)
    for part in (*parts, markup.RIGHT_EYE, markup.LEFT_EYE):
        means[part, part] = 1 / (part.stop - part.start)
    return means


_PART_MEANS = _part_means()


def smoothed(last: Array, shape: Array, half_side: float, seconds: float, strength: float) -> Array:
    """Move the ``last`` output towards a new ``(68,)`` shape, the more the further it is.

    The lag is therefore bounded by a distance, about 1% of the face, and not by a time.
    """
    if not strength:
        return shape
    step = shape - last
    moved = _PART_MEANS @ np.abs(step) ** 2
    still = (_HALF_WAY * strength * half_side) ** 4
    held = still / (moved * moved + still) * math.exp(-seconds / (_FADE * strength))
    result: Array = shape - held * step
    return result
