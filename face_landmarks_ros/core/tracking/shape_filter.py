"""What a track remembers of its face's shape: to place hidden points, and to steady the rest."""

import math

import numpy as np

from face_landmarks_ros.core.alignment.cascade import Measurement
from face_landmarks_ros.core.arrays import Array, sigmoid
from face_landmarks_ros.core.geometry import markup

# Seconds in which a lasting change, such as a mask, becomes the usual state of a face.
_FORGETTING = 3.0
# The remembered shape is of no use once the head has turned. It is forgotten at once when the
# points that are seen lie this far from it, in half-sides.
_TURNED = 0.04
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


def precision_fall(before: Array, now: Measurement) -> Array:
    """How far a cover may have lowered each point's log precision from what it was ``before``.

    A blink or a word lowers that of lids or lips too. But it leaves them visible, and does not
    reach their surroundings. A blur lowers every point's.
    """
    fall = before - now.log_precision[0]
    fall -= max(fall.min(), 0)
    cover: Array = np.minimum(fall, _SURROUNDINGS.dot(fall))
    if now.visibility.size:
        cover = np.maximum(cover, fall * sigmoid(-now.visibility[0]))
    return cover


class ShapeFilter:
    """Keeps the shape as it was last seen whole, and how precise each point usually is."""

    def __init__(self, measurement: Measurement) -> None:
        self._remembered = measurement.shapes[0]
        self._usual = measurement.log_precision[0]
        self._reported: Array | None = None

    def hidden(self, measurement: Measurement, limit: float) -> Array | None:
        """How far each point has become hidden: 0 up to a fall of ``limit``, then soon 1.

        None stands for all zeros, and spares a clear face the work that follows from them.
        """
        fall = precision_fall(self._usual, measurement)
        return ((fall / limit - 1) * 1.5).clip(0, 1) if fall.max() > limit else None

    def update(self, measurement: Measurement, hidden: Array | None, seconds: float) -> Measurement:
        """Take a measurement, and return it joined with the memory of its hidden points."""
        shape, log_precision = measurement.shapes[0], measurement.log_precision[0]
        forgotten = -math.expm1(-seconds / _FORGETTING)
        if hidden is None:
            self._remembered = shape
        else:
            seen = np.exp(log_precision) * ((1 - hidden) ** 8 + 1e-6)
            seen /= seen.sum()
            expected = _aligned(self._remembered, shape, seen)
            turned = float(np.abs(shape - expected).dot(seen)) / _TURNED
            forgotten = min(1.0, forgotten + turned**4)
            self._remembered = expected + forgotten * (shape - expected)
            measurement = measurement.with_memory(self._remembered, _MEMORY_WEIGHT * hidden**2)
        usual = self._usual + forgotten * (log_precision - self._usual)
        self._usual = np.maximum(usual, log_precision)
        return measurement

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
    """A shape shifted, turned and scaled to lie nearest to a target. The weights sum to 1."""
    centred = shape - shape.dot(weights)
    weighted = centred * weights
    axis = complex(np.vdot(weighted, target)) / (complex(np.vdot(weighted, centred)) + 1e-9)
    moved: Array = target.dot(weights) + centred * axis
    return moved
