"""Learning Wu and Ji's shape model on Gaussian-binary codes of the shapes."""

import numpy as np
from sklearn.linear_model import Ridge

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.shape_model.coded_refinement import CodedRefiner, frames_of
from face_landmarks_ros.core.shape_model.rbm import BinaryRbm
from face_landmarks_ros.training.data.shapes import with_mirrors
from face_landmarks_ros.training.estimators.coder import frontal_codes, learn_coder
from face_landmarks_ros.training.estimators.rbm import CodedData, learn_rbm, random_top
from face_landmarks_ros.training.estimators.shape_pairs import Pairs
from face_landmarks_ros.training.estimators.trials import Trials
from face_landmarks_ros.training.recipe import Recipe

_X_UNITS = 400
_RATE = 0.0005
_FOUND = 0.8  # the share of trials whose errors are used; no shape model mends the worst
# A trial's errors hang together, as all its points were sought round one shape. A model of those
# alone would pull the shape towards the mean anew in every round. So they are mixed, in these
# proportions, with errors that each point draws from another trial.
_TOGETHER, _APART = 0.6, 0.8


def learn_coded_refiner(
    pairs: Pairs, aligned: Trials, reference: Array, recipe: Recipe, rng: np.random.Generator
) -> CodedRefiner:
    """Learn from shapes and their frontal forms, measured with the errors of held-out trials."""
    sizes = recipe.shape_model
    measured = pairs.posed + _errors(aligned, len(pairs.posed), rng)
    frames = frames_of(measured, reference)
    shapes, measured = (regions.to_roi(each, frames) for each in (pairs.posed, measured))
    coder = learn_coder(shapes, _X_UNITS)
    y = frontal_codes(pairs.frontal, sizes.y)
    data = CodedData(coder.encode(shapes), y, coder.encode(measured))

    # The bottom layer starts as the regression from m to x, which it would take long to reach.
    bottom = Ridge(1.0).fit(data.measured, coder.logits(shapes))
    top = random_top(rng, _X_UNITS, sizes.y, sizes, 0.01)
    rbm = BinaryRbm(**top, w1=bottom.coef_.T.astype(np.float32))
    rbm.cx[:] += bottom.intercept_
    learn_rbm(rbm, data, rng, recipe.shape_model_epochs, _RATE)
    return CodedRefiner(reference, coder, rbm)


def _errors(trials: Trials, count: int, rng: np.random.Generator) -> Array:
    """``(count, 68)`` errors like the local detectors'."""
    sizes = trials.errors(trials.measured)
    chances = np.tile((trials.weight + 1e-6) * (sizes <= np.quantile(sizes, _FOUND)), 2)
    errors = with_mirrors(trials.measured - trials.truth)
    rows = rng.choice(len(errors), (count, 1 + markup.POINTS), p=chances / chances.sum())
    together = errors[rows[:, 0]] * rng.normal(0, _TOGETHER, (count, 1))
    mixed: Array = together + _APART * errors[rows[:, 1:], np.arange(markup.POINTS)]
    return mixed.astype(np.complex64)
