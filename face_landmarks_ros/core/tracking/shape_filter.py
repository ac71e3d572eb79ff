"""What a track remembers of its face's shape: to place hidden points, and to steady the rest."""

import math

import cv2
import numpy as np

from face_landmarks_ros.core.alignment.cascade import Measurement
from face_landmarks_ros.core.arrays import Array, as_flat, sigmoid
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.model_folder import Models
from face_landmarks_ros.core.shape_model.refinement import Refiner

# Seconds in which a lasting change, such as a mask, becomes the usual state of a face.
_FORGETTING = 3.0
# Linear moves cannot follow a wide turn. One of this many half-sides ends the memory at once.
_TURNED = 0.1
# How far one face's shape changes under a cover, as a share of how all faces' shapes differ.
_CHANGE = 0.22
_RIGID, _BENDS = 4, 20  # the moves that change no shape, and the shape model's that are used
# The memory's precision at a hidden point, in units of the measurement's.
_MEMORY_WEIGHT = 100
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


def likely_moves(models: Models) -> Array:
    """``(n, 136)`` moves with standard normal amounts: shift, zoom, roll, turn, nod and bend."""
    frontal, refiner = models.cascade.starts.shapes[0], models.refiner
    rigid = [frontal**0, frontal]
    if models.head:  # a turn moves each point by its depth
        rigid.append(models.head.head[:, 2] * frontal.std() / models.head.head[:, :2].std())
    moves = as_flat(np.kron(rigid, [[1], [1j]]))
    if isinstance(refiner, Refiner):
        moves = np.r_[moves, refiner.basis.reshape(2 * markup.POINTS, -1).T[:_BENDS]]
    return _CHANGE * moves


class ShapeFilter:
    """Keeps the shape as it was last seen whole, and how precise each point usually is."""

    def __init__(self, measurement: Measurement, moves: Array) -> None:
        self._moves, self._prior = moves, np.eye(len(moves), dtype=np.float32)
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
            fall = np.maximum(self._usual - log_precision, 0)
            amounts = self._amounts(shape, np.exp(log_precision - fall) * (1 - hidden) ** 2)
            bends = amounts[_RIGID:].dot(self._moves[_RIGID:])
            turned = cv2.norm(bends, cv2.NORM_L1) / len(bends) / _TURNED
            forgotten = min(1.0, forgotten + turned**8)
            move = amounts.dot(self._moves).view(np.complex64)
            self._remembered = self._remembered + forgotten * (shape - self._remembered)
            expected = self._remembered + (1 - forgotten) * move
            weights = _MEMORY_WEIGHT * hidden
            if measurement.visibility.size:  # a nod or a turn lowers the precision of seen points
                weights = weights * sigmoid(-measurement.visibility[0]) ** 2
            measurement = measurement.with_memory(expected, weights)
        usual = self._usual + forgotten * (log_precision - self._usual)
        self._usual = np.maximum(usual, log_precision)
        return measurement

    def _amounts(self, shape: Array, precision: Array) -> Array:
        """The likeliest amount of each move of the remembered shape, given the seen points."""
        weighted = self._moves * precision.repeat(2)
        normal = weighted.dot(self._moves.T) + self._prior
        pull = weighted.dot(as_flat(shape - self._remembered))
        amounts: Array = cv2.solve(normal, pull[:, None], flags=cv2.DECOMP_CHOLESKY)[1][:, 0]
        return amounts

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
