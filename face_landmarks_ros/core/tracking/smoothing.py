"""Smoothing that holds a still face steady and lets a moving part through."""

import math

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry import markup

# A part that is this far from where it was, in half-sides of its ROI, is followed half-way.
_HALF_WAY = 0.008
# Seconds in which smaller differences fade.
_FADE = 0.3


def smoothed(last: Array, shape: Array, half_side: float, seconds: float, strength: float) -> Array:
    """Move the ``last`` output towards a new ``(68,)`` shape, the more the further it is.

    The lag is therefore bounded by a distance, about 1% of the face, and not by a time.
    """
    if not strength:
        return shape
    step = shape - last
    moved = markup.PART_MEANS @ np.abs(step) ** 2
    still = (_HALF_WAY * strength * half_side) ** 4
    held = still / (moved * moved + still) * math.exp(-seconds / (_FADE * strength))
    result: Array = shape - held * step
    return result
