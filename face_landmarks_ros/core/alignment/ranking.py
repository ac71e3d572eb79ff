"""The ranking score P = Psi + lambda * Theta, and the probability that a fit is of a face."""

from dataclasses import dataclass

import numpy as np

from face_landmarks_ros.core.arrays import Array, sigmoid
from face_landmarks_ros.core.geometry.regions import normalised
from face_landmarks_ros.core.shape_model.pose_dbm import ShapePrior

FINALISTS = 2
# Finalists within this factor of each other are too close for the first level to tell apart.
_CLOSE = 1.3


@dataclass(frozen=True)
class Ranker:
    """Linear models on the appearance features Phi, and the shape prior.

    Psi's first level is fitted on all candidates, and its second on each face's two best.
    """

    weights: Array  # (k, 3): log Psi by either level, and the score's logit
    bias: Array
    shape_weight: Array  # lambda
    prior: ShapePrior

    def rank(self, shapes: Array, features: Array, reference: Array) -> Array:
        """Rows of Psi by either level, Theta and the score. Deviations are shares of face size."""
        linear = features.dot(self.weights) + self.bias
        ranks = np.empty((len(shapes), 4), np.float32)
        np.exp(np.minimum(linear[:, :2], 0), out=ranks[:, :2])
        ranks[:, 2] = self.prior.deviation(normalised(shapes, reference)[0])
        ranks[:, 3] = sigmoid(linear[:, 2])
        return ranks

    def order(self, ranks: Array, finished: set[int]) -> tuple[Array, list[int]]:
        """For one face's candidates: the Psi that decides, and their indices from the lowest P."""
        first_level, second_level, deviation = ranks.T[:3]
        total = first_level + self.shape_weight * deviation
        best, appearance = total.argsort()[:FINALISTS], first_level.copy()
        if len(finished.intersection(best)) > 1 and total[best[1]] <= _CLOSE * total[best[0]]:
            appearance[best] = second_level[best]
        return appearance, (appearance + self.shape_weight * deviation).argsort().tolist()
