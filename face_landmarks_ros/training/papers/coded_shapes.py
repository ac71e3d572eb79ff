"""Learning Wu and Ji's shape model on Gaussian-binary codes of the shapes."""

import numpy as np
from sklearn.linear_model import Ridge

from face_landmarks_ros.core.arrays import Array, as_flat
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.shape_model.coded_refinement import CodedRefiner, Coder, frames_of
from face_landmarks_ros.core.shape_model.rbm import BinaryRbm
from face_landmarks_ros.training.estimators.pose_dbm import contrastive_divergence
from face_landmarks_ros.training.estimators.rbm import CodedData, learn_rbm, random_top
from face_landmarks_ros.training.estimators.shape_pairs import Pairs
from face_landmarks_ros.training.estimators.trials import Trials
from face_landmarks_ros.training.recipe import Recipe

_X_UNITS, _Y_UNITS = 300, 100


def learn_coded_refiner(
    pairs: Pairs,
    aligned: Trials,
    reference: Array,
    recipe: Recipe,
    rng: np.random.Generator,
) -> CodedRefiner:
    """Learn from shapes and their frontal forms, measured with the errors of held-out trials."""
    (shapes, frontal), epochs = pairs, recipe.shape_model_epochs
    errors = (aligned.measured - aligned.truth)[rng.integers(len(aligned.truth), size=len(shapes))]
    # Half of the trials are of spoiled pictures, so smaller errors are wanted too.
    measured = shapes + errors * rng.uniform(0.3, 1, (len(shapes), 1))
    frames = frames_of(measured, reference)
    shapes, measured = (regions.to_roi(each, frames) for each in (shapes, measured))
    coder = _learn_coder(shapes, _X_UNITS, rng, epochs)

    y = np.full((len(shapes), _Y_UNITS), np.nan, np.float32)
    if (complete := np.isfinite(frontal).all(1)).sum() > 1:
        fronts = regions.to_roi(frontal[complete], frames_of(frontal[complete], reference))
        y[complete] = _learn_coder(fronts, _Y_UNITS, rng, epochs).encode(fronts)
    data = CodedData(coder.encode(shapes), y, coder.encode(measured))

    # The bottom layer starts as the regression from m to x, which it would take long to reach.
    chances = data.x.clip(0.01, 0.99)
    bottom = Ridge(1.0).fit(data.measured, np.log(chances / (1 - chances)))
    top = random_top(rng, _X_UNITS, _Y_UNITS, recipe.shape_model, 0.01)
    rbm = BinaryRbm(**top, w1=bottom.coef_.T.astype(np.float32))
    rbm.cx[:] += bottom.intercept_
    learn_rbm(rbm, data, rng, epochs, rate=0.0005)
    return CodedRefiner(reference, coder, rbm)


def _learn_coder(shapes: Array, units: int, rng: np.random.Generator, epochs: int) -> Coder:
    flat = as_flat(shapes)
    mean, spread = flat.mean(0), flat.std(0) + 1e-6
    rbm = contrastive_divergence((flat - mean) / spread, units, rng, epochs, rate=0.015)
    return Coder(mean, spread, rbm.w3, rbm.a, rbm.b)
