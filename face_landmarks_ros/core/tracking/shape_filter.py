"""What a track remembers of its face's shape: to place hidden points, and to steady the rest."""

import math

import numpy as np

from face_landmarks_ros.core.alignment.cascade import Measurement
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry import markup

# Seconds in which a lasting change, such as a mask, becomes the usual state of a face.
_FORGETTING = 3.0
# The memory's precision at a hidden point, in units of the measurement's.
_MEMORY_WEIGHT = 40
# A part of the face that has moved by this many standard deviations is followed half-way,
# and smaller differences fade in these seconds.
_HALF_WAY, _FADING = 0.6, 0.4


def _surroundings() -> Array:
    """The matrix that gives lids and lips the mean of their surroundings. Other points stay."""
    matrix = np.eye(markup.POINTS, dtype=np.float32)
    for part, around in (
        (markup.RIGHT_EYE, np.r_[markup.RIGHT_BROW]),
        (markup.LEFT_EYE, np.r_[markup.LEFT_BROW]),
        (markup.LIPS, np.r_[markup.NOSE_BASE, markup.CHIN]),
    ):
        matrix[part] = np.eye(markup.POINTS)[around].mean(0)
    return matrix


_SURROUNDINGS = _surroundings()


def precision_fall(before: Array, after: Array) -> Array:
    """How far a cover may have lowered each point's log precision.

    A blink or a word lowers that of lids or lips too, but not that of their surroundings. And a
    blur lowers every point's.
    """
    fall = before - after
    own: Array = np.minimum(fall, _SURROUNDINGS.dot(fall)) - max(fall.min(), 0)
    return own


class ShapeFilter:
    """Keeps each point as it was last seen clearly, and how precisely it is usually measured."""

    def __init__(self, measurement: Measurement) -> None:
        self._remembered = measurement.shapes[0]
        self._usual = measurement.log_precision[0]
        self._reported: Array | None = None

    def hidden(self, measurement: Measurement, limit: float) -> Array | None:
        """How far each point has become hidden: 0 up to a fall of ``limit``, then soon 1.

        None stands for all zeros, and spares a clear face the work that follows from them.
        """
        fall = precision_fall(self._usual, measurement.log_precision[0])
        return ((fall / limit - 1) * 1.5).clip(0, 1) if fall.max() > limit else None

    def update(self, measurement: Measurement, hidden: Array | None, seconds: float) -> Measurement:
        """Take a measurement, and return it joined with the memory of its hidden points."""
        shape, log_precision = measurement.shapes[0], measurement.log_precision[0]
        forgotten = 1 - math.exp(-seconds / _FORGETTING)
        self._usual = np.maximum(
            self._usual + forgotten * (log_precision - self._usual), log_precision
        )
        if hidden is None:
            self._remembered = shape
            return measurement
        seen = (1 - hidden) ** 8
        expected = _aligned(self._remembered, shape, np.exp(log_precision) * (seen + 1e-6))
        self._remembered = expected + (shape - expected) * np.maximum(seen, forgotten)
        return measurement.with_memory(expected, _MEMORY_WEIGHT * hidden**2)

    def smoothed(self, shape: Array, half_side: float, seconds: float, strength: float) -> Array:
        """Move the reported points towards a shape in the image, the more the further it is.

        The lag is therefore bounded by a distance, under the points' own error, and not by a time.
        """
        if self._reported is not None and strength:
            step = shape - self._reported
            moved = markup.PART_MEANS.dot(np.abs(step) ** 2 * np.exp(self._usual))
            still = (_HALF_WAY * strength * half_side) ** 4
            held = still * math.exp(-seconds / (_FADING * strength)) / (moved * moved + still)
            shape = shape - held * step
        self._reported = shape
        return shape


def _aligned(shape: Array, target: Array, weights: Array) -> Array:
    """A shape under the similarity that takes it nearest to a target, by weighted least squares."""
    weights = weights / weights.sum()
    centred = shape - shape.dot(weights)
    weighted = centred * weights
    axis = complex(np.vdot(weighted, target)) / (complex(np.vdot(weighted, centred)) + 1e-9)
    moved: Array = target.dot(weights) + centred * axis
    return moved
