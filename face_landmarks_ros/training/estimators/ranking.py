"""Learning the two-level appearance regression, the weight lambda, the score and the confidence."""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from face_landmarks_ros.core.alignment.cascade import Measurement
from face_landmarks_ros.core.alignment.confidence import TOLERANCE, Calibration, confidence_features
from face_landmarks_ros.core.alignment.ranking import Ranker
from face_landmarks_ros.core.alignment.search import FINALISTS
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.geometry.regions import normalised
from face_landmarks_ros.core.shape_model.pose_dbm import ShapePrior
from face_landmarks_ros.training.estimators.trials import Trials, joined

# Errors, as shares of a face's size: up to the first a fit is proper, from the second it has
# failed, and beyond the third it matters no more how badly.
_PROPER, _FAILED, _WORST = 0.06, 0.1, 0.4
_SHAPE_WEIGHTS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
# A false face misleads a robot more than a missed one, which the next frame may bring.
_FALSE_FIND_WEIGHT = 2.0


def learn_ranker(
    early: Trials,
    late: Trials,
    level: Trials,
    finds: tuple[Array, Array],
    prior: ShapePrior,
    reference: Array,
) -> Ranker:
    """Fit the ranking. ``early`` and ``late`` hold the starts of each face that ``level`` holds."""
    faces = len(level.weight)
    every = joined([early, late, level])
    errors = every.errors(every.measured).clip(1e-3, _WORST)
    first = Ridge(10).fit(every.appearance, np.log(errors), every.weight)

    by_face = late.errors(late.measured).clip(1e-3, _WORST).reshape(faces, -1)
    best = (
        by_face.argsort(1)[:, :FINALISTS] + by_face.shape[1] * np.arange(faces)[:, None]
    ).ravel()
    second = Ridge(10).fit(late.appearance[best], np.log(by_face.ravel()[best]), late.weight[best])

    appearance = np.exp(first.predict(late.appearance))
    shape = prior.deviation(normalised(late.measured, reference)[0])

    def picked_error(weight: float) -> float:
        picks = (appearance + weight * shape).reshape(faces, -1).argmin(1)
        return float(by_face[np.arange(faces), picks].mean())

    sure = (errors < _PROPER) | (errors > _FAILED)
    found, is_face = finds
    score = _logistic(
        np.concatenate([every.appearance[sure], found.reshape(-1, every.appearance.shape[1])]),
        np.concatenate([errors[sure] < _PROPER, is_face]),
        np.concatenate([0.2 * every.weight[sure], np.where(is_face, 1, _FALSE_FIND_WEIGHT)]),
    )
    return Ranker(
        np.stack([first.coef_, second.coef_, score.coef_[0]], 1),
        np.array([first.intercept_, second.intercept_, score.intercept_[0]]),
        np.array(min(_SHAPE_WEIGHTS, key=picked_error)),
        prior,
    )


def learn_calibration(
    level: Trials, shapes: Array, ranker: Ranker, reference: Array
) -> Calibration:
    """Fit the chance that each point of the refined ``shapes`` is near enough to its label."""
    ranks = ranker.rank(Measurement(*level[:3]), reference)
    features = confidence_features(shapes, level.factors, ranks.appearance)
    near = np.abs(shapes - level.truth) < TOLERANCE * markup.eye_distance(level.truth)[:, None]
    rows, points = np.nonzero(level.labelled)
    inputs = np.c_[features[rows, points], np.eye(markup.POINTS, dtype=np.float32)[points]]
    model = _logistic(inputs, near[rows, points], level.weight[rows])
    weights, bias = np.split(model.coef_[0], [features.shape[-1]])
    return Calibration(weights, bias + model.intercept_[0])


def _logistic(inputs: Array, outcomes: Array, weights: Array) -> LogisticRegression:
    """A logistic regression. One average row of each outcome keeps it defined on little data."""
    inputs = np.concatenate([inputs, np.tile(inputs.sum(0) / max(len(inputs), 1), (2, 1))])
    model = LogisticRegression(C=0.1, solver="newton-cholesky")
    return model.fit(inputs.astype(float), np.r_[outcomes, False, True], np.r_[weights, 1, 1])
