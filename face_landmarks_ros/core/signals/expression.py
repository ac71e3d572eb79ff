"""Blendshape weights from a shape, under ARKit's names. Left and right are the person's."""

import math
from dataclasses import dataclass

import numpy as np

from face_landmarks_ros.core.arrays import Array, as_flat, sigmoid
from face_landmarks_ros.core.geometry import markup

_MOUTH, _RIGHT_CORNER, _LEFT_CORNER = np.r_[48:68], np.r_[48, 49, 59, 60], np.r_[53:56, 64]
# The weights in order, each with the points that show it.
_SHOWN_BY: dict[str, slice | Array] = {
    "eyeBlinkRight": markup.RIGHT_EYE,
    "eyeBlinkLeft": markup.LEFT_EYE,
    "browDownRight": markup.RIGHT_BROW,
    "browDownLeft": markup.LEFT_BROW,
    "browInnerUp": np.r_[20:24],
    "browOuterUpRight": markup.RIGHT_BROW,
    "browOuterUpLeft": markup.LEFT_BROW,
    "noseSneerRight": np.r_[31:34],
    "noseSneerLeft": np.r_[33:36],
    "jawOpen": _MOUTH,
    "jawRight": _MOUTH,
    "jawLeft": _MOUTH,
    "mouthSmileRight": _RIGHT_CORNER,
    "mouthSmileLeft": _LEFT_CORNER,
    "mouthStretchRight": _RIGHT_CORNER,
    "mouthStretchLeft": _LEFT_CORNER,
    "mouthUpperUpRight": np.r_[48:52, 60:63],
    "mouthUpperUpLeft": np.r_[51:55, 62:65],
    "mouthRight": _MOUTH,
    "mouthLeft": _MOUTH,
    "mouthFunnel": _MOUTH,
    "mouthPucker": _MOUTH,
    "mouthRollLower": _MOUTH,
    "mouthRollUpper": _MOUTH,
}
FROM_POINTS = tuple(_SHOWN_BY)
REGRESSED = FROM_POINTS[2:]  # a blink follows better from its own lids alone
SMILES = [REGRESSED.index("mouthSmileRight"), REGRESSED.index("mouthSmileLeft")]

_MEANS = np.zeros((len(_SHOWN_BY), markup.POINTS), np.float32)
for _row, _points in zip(_MEANS, _SHOWN_BY.values(), strict=True):
    _row[_points] = 1 / len(_row[_points])

_READ = np.r_[:36, 39, 42, 48:68]  # without the lids, so that a blink moves nothing else
_MOST_NOD = math.radians(35)
# A resting weight follows the face down within a second and up within ten, as far as a limit.
_FALL, _RISE, _MOST_AT_REST = 1.0, 10.0, 0.4
# Nobody rests with shut eyes, a smile or an open jaw, however long they hold it.
_HELD = {"eyeBlink": 0.7, "mouthSmile": 0.5, "jawOpen": 0.5}
_LEARNED_BELOW = np.array(
    [_HELD.get(name.removesuffix("Left").removesuffix("Right"), 1) for name in FROM_POINTS]
)


def features(shapes: Array) -> Array:
    """``(..., 68)`` shapes as the network's inputs, placed by their eye corners."""
    right, left = shapes[..., 36, None], shapes[..., 45, None]
    return as_flat((shapes[..., _READ] - right) / (left - right + 1e-9))


@dataclass(frozen=True)
class Regression:
    """From a shape to the weights ``REGRESSED``, through two hidden layers."""

    first: Array
    first_bias: Array
    second: Array
    second_bias: Array
    output: Array
    output_bias: Array

    def __call__(self, shapes: Array) -> Array:
        hidden = features(shapes)
        for weights, bias in ((self.first, self.first_bias), (self.second, self.second_bias)):
            # With layers of this size, NumPy 1's dot wakes BLAS threads, which then spin.
            hidden = np.maximum(np.einsum("...i,ij->...j", hidden, weights) + bias, 0)
        return sigmoid(hidden.dot(self.output) + self.output_bias)


@dataclass(frozen=True)
class ExpressionModel:
    """The regression, and the scale of the blinks."""

    regression: Regression
    openings: Array  # (3,) of an eye whose blink is 1, 0.5 and 0
    narrowing: Array  # the share of its opening that an eye loses to a full smile

    def weights(self, shape: Array, visibility: Array, nod: float = 0.0) -> Array:
        """The weights ``FROM_POINTS`` of one face; NaN where their points are mostly hidden.

        A ``nod``, in radians from the lens, foreshortens the gap between the lids.
        """
        regressed = self.regression(shape)
        openings = markup.eye_openings(shape) / (1 - self.narrowing * regressed[SMILES])
        openings /= math.cos(min(abs(nod), _MOST_NOD))
        weights = np.concatenate([np.interp(openings, self.openings, (1, 0.5, 0)), regressed])
        weights[_MEANS.dot(visibility) < 0.5] = np.nan
        return weights


def next_rest(rest: Array, weights: Array, seconds: float, known: float) -> Array:
    """The resting weights of a person, ``known`` for so long, who showed ``weights`` for a time."""
    rise = min(_RISE, _FALL + known / 2)  # a newcomer's are found sooner
    rates = np.where(weights < rest, -math.expm1(-seconds / _FALL), -math.expm1(-seconds / rise))
    moved = np.minimum(rest + rates * (weights - rest), _MOST_AT_REST)
    return np.where(weights < _LEARNED_BELOW, moved, rest)  # which NaN is not


def beyond_rest(weights: Array, rest: Array) -> Array:
    """Weights on a scale that starts at a person's resting face."""
    scaled: Array = np.maximum(weights - rest, 0) / (1 - rest)
    return scaled
