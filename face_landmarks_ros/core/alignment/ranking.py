"""Step 4: the ranking score P = Psi + lambda * Theta, and the chance that a fit is a face."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from face_landmarks_ros.core.alignment.cascade import Measurement
from face_landmarks_ros.core.arrays import Array, sigmoid
from face_landmarks_ros.core.geometry.regions import normalised
from face_landmarks_ros.core.shape_model.pose_dbm import ShapePrior

# Candidates within this factor of the best are too close for the first level to tell apart.
CLOSE = 1.3


class Ranks(NamedTuple):
    """One value per candidate. Deviations are shares of the face's size."""

    appearance: Array  # Psi by the first level, fitted on all candidates
    close_appearance: Array  # Psi by the second level, fitted on each face's two best
    shape: Array  # Theta
    score: Array  # the chance of a face, properly fitted


@dataclass(frozen=True)
class Ranker:
    """Linear models on the appearance features Phi, and the shape prior."""

    weights: Array  # (k, 3): log Psi by either level, and the score's logit
    bias: Array
    shape_weight: Array  # lambda
    prior: ShapePrior

    def rank(self, measurement: Measurement, reference: Array) -> Ranks:
        """Judge measured shapes."""
        linear = measurement.appearance @ self.weights + self.bias
        appearance = np.exp(np.minimum(linear[:, :2], 0))
        shape = self.prior.deviation(normalised(measurement.shapes, reference)[0])
        return Ranks(appearance[:, 0], appearance[:, 1], shape, sigmoid(linear[:, 2]))

    def total(self, appearance: Array, shape: Array) -> Array:
        """P, of which the lowest wins."""
        total: Array = appearance + self.shape_weight * shape
        return total

    def deciding_appearance(self, ranks: Ranks) -> Array:
        """Psi for ``(faces, candidates)`` ranks: the second level's where they are close."""
        first = self.total(ranks.appearance, ranks.shape)
        close = first <= CLOSE * first.min(1, keepdims=True)
        decides = close.all(1, keepdims=True) & (first.shape[1] > 1)
        return np.where(decides, ranks.close_appearance, ranks.appearance)
