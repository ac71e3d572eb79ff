"""Learning the two-level appearance regression, the weight lambda and the score."""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from face_landmarks_ros.core.alignment.ranking import FINALISTS, Ranker
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry.regions import normalised
from face_landmarks_ros.core.shape_model.pose_dbm import ShapePrior
from face_landmarks_ros.training.estimators.trials import Trials, joined

# Errors, as shares of a face's size: up to the first a fit is proper, from the second it has
# failed, and beyond the third it matters no more how badly.
PROPER, _FAILED, _WORST = 0.06, 0.1, 0.4
_SHAPE_WEIGHTS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
# A false face misleads a robot more than a missed one, which the next frame may bring.
_FALSE_FACE_WEIGHT = 2.0
_PENALTY = 10  # it divides the weights, as scikit-learn's versions name it differently


def learn_ranker(
    early: Trials,
    late: Trials,
    aligned: Trials,
    detections: tuple[Array, Array],
    prior: ShapePrior,
    reference: Array,
) -> Ranker:
    """Fit the ranking. ``early`` and ``late`` hold the starts of each face in ``aligned``."""
    faces = len(aligned.weight)
    every = joined([early, late, aligned])
    errors = every.errors(every.measured).clip(1e-3, _WORST)
    first = Ridge(10).fit(every.features, np.log(errors), every.weight)

    by_face = late.errors(late.measured).clip(1e-3, _WORST).reshape(faces, -1)
    best = (
        by_face.argsort(1)[:, :FINALISTS] + by_face.shape[1] * np.arange(faces)[:, None]
    ).ravel()
    second = Ridge(10).fit(late.features[best], np.log(by_face.ravel()[best]), late.weight[best])

    appearance = np.exp(first.predict(late.features))
    shape = prior.deviation(normalised(late.measured, reference)[0])
    # Lambda is fitted where the choice matters. Where all starts fail, the least wrong is luck.
    hard = (by_face.min(1) < PROPER) & (by_face.max(1) > PROPER)

    def picked_error(weight: float) -> float:
        picks = (appearance + weight * shape).reshape(faces, -1).argmin(1)
        return float(by_face[np.arange(faces), picks][hard].sum())

    sure = (errors < PROPER) | (errors > _FAILED)
    found, is_face = detections
    score = logistic(
        np.concatenate([every.features[sure], found.reshape(-1, every.features.shape[1])]),
        np.concatenate([errors[sure] < PROPER, is_face]),
        np.concatenate([0.2 * every.weight[sure], np.where(is_face, 1, _FALSE_FACE_WEIGHT)]),
    )
    return Ranker(
        np.stack([first.coef_, second.coef_, score.coef_[0]], 1),
        np.array([first.intercept_, second.intercept_, score.intercept_[0]]),
        np.array(min(_SHAPE_WEIGHTS, key=picked_error)),
        prior,
    )


def logistic(inputs: Array, outcomes: Array, weights: Array) -> LogisticRegression:
    """A logistic regression. One average row of each outcome keeps it defined on little data."""
    inputs = np.concatenate([inputs, np.tile(inputs.sum(0) / max(len(inputs), 1), (2, 1))])
    model, weights = LogisticRegression(solver="newton-cholesky"), np.r_[weights, 1, 1] / _PENALTY
    return model.fit(inputs.astype(float), np.r_[outcomes, False, True], weights)
