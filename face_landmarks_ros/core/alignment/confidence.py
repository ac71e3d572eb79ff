"""The probability that each point is within 8% of eye distance of the truth."""

from dataclasses import dataclass

import numpy as np

from face_landmarks_ros.core.arrays import Array, sigmoid
from face_landmarks_ros.core.geometry import markup

TOLERANCE = 0.08


def confidence_features(shapes: Array, factors: Array, appearance: Array) -> Array:
    """``(n, 68, 3)`` logarithms: a point's spread, the face's Psi, and its eye distance."""
    squares = factors * factors
    variance = (squares[..., 0] + squares[..., 1]) / squares[..., 2] + 1
    features = np.empty((*shapes.shape, 3), np.float32)
    features[..., 0] = variance / squares[..., 0]
    features[..., 1] = appearance[:, None]
    features[..., 2] = markup.eye_distance(shapes)[:, None] + 1e-3
    logarithms: Array = np.log(features)
    return logarithms


@dataclass(frozen=True)
class Calibration:
    """A logistic regression, fitted on faces that the networks never saw."""

    weights: Array  # (3,)
    bias: Array  # (68,)

    def confidence(self, features: Array) -> Array:
        """The ``(n, 68)`` probabilities, supposing that the fit is of a face."""
        return sigmoid(features.dot(self.weights) + self.bias)
