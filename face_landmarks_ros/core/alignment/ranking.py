"""The ranking score P = Psi + lambda * Theta, and the probability that a fit is of a face."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from face_landmarks_ros.core.arrays import Array, logistic
from face_landmarks_ros.core.geometry.regions import normalised
from face_landmarks_ros.core.shape_model.pose_dbm import ShapePrior

FINALISTS = 2
# Finalists within this factor of each other are too close for the first level to tell apart.
_CLOSE = 1.3


class Rating(NamedTuple):
    """What the image round a fit's points says of it. Errors are shares of the face's size."""

    appearance: float  # Psi, by the first level
    close_appearance: float  # and by the second
    score: float


@dataclass(frozen=True)
class Ranker:
    """Linear models on the appearance features Phi, and the shape prior.

    Psi's first level is fitted on all candidates, and its second on each face's two best.
    """

    weights: Array  # (k, 3): log Psi by either level, and the score's logit
    bias: Array
    shape_weight: Array  # lambda
    prior: ShapePrior

    def rate(self, features: Array) -> list[Rating]:
        """The rating of each row of Phi."""
        return [
            Rating(math.exp(min(first, 0)), math.exp(min(second, 0)), logistic(logit))
            for first, second, logit in (features.dot(self.weights) + self.bias).tolist()
        ]

    def deviations(self, shapes: Array, reference: Array) -> Array:
        """Theta for ``(n, 68)`` shapes, as a share of the face's size."""
        return self.prior.deviation(normalised(shapes, reference)[0])

    def order(
        self, ratings: list[Rating], deviations: Array, finished: set[int]
    ) -> tuple[Array, list[int]]:
        """For one face's candidates: the Psi that decides, and their indices from the lowest P."""
        appearance, second_level, _ = np.array(ratings).T
        total = appearance + self.shape_weight * deviations
        best = total.argsort()[:FINALISTS]
        if len(finished.intersection(best)) > 1 and total[best[1]] <= _CLOSE * total[best[0]]:
            appearance[best] = second_level[best]
        return appearance, (appearance + self.shape_weight * deviations).argsort().tolist()
