"""Making the RBM's training data: x and y from pairs of shapes, and m from trials."""

import itertools
from dataclasses import replace

import numpy as np

from face_landmarks_ros.core.alignment.cascade import Measurement
from face_landmarks_ros.core.arrays import Array, as_flat
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.shape_model.coded_refinement import CodedRefiner
from face_landmarks_ros.core.shape_model.rbm import Rbm
from face_landmarks_ros.core.shape_model.refinement import Refiner
from face_landmarks_ros.training.data.augment import Augmenter
from face_landmarks_ros.training.data.dataset import Photo
from face_landmarks_ros.training.data.shapes import aligned_shapes, principal_axes
from face_landmarks_ros.training.data.warps import close_lids
from face_landmarks_ros.training.estimators.coder import frontal_codes
from face_landmarks_ros.training.estimators.rbm import RbmData, learn_rbm, random_top
from face_landmarks_ros.training.estimators.shape_pairs import Pairs
from face_landmarks_ros.training.estimators.trials import Trials
from face_landmarks_ros.training.papers.coded_shapes import learn_coded_refiner
from face_landmarks_ros.training.recipe import Recipe

_X = 32
# Detail is kept up to the first of these axes, and half of it at the second.
_DETAILS, _HALF_KEPT = 80, 50
_TRUSTS = (0.5, 1.0, 1.4, 2.0, 2.8)
# Less freedom ties with these on all held-out faces, and does worse on the first labellers'.
_FREEDOMS = (3e-4, 1e-3)
_BASES = 48
# Photos hardly show winks, so a model of them would tie the lids together. Each lid is therefore
# moved at random, by about this many times its opening.
_LID_FREEDOM = 1.3


def learn_refiner(
    photos: list[Photo],
    pairs: Pairs,
    aligned: Trials,
    share: Array,
    reference: Array,
    augment: Augmenter,
    recipe: Recipe,
) -> Refiner | CodedRefiner | None:
    """Learn shapes from the pairs, and how far to trust measurements from held-out trials."""
    rng, kind = augment.rng, recipe.shape_model.x
    if kind == "none":
        return None
    if kind == "binary":
        return learn_coded_refiner(pairs, aligned, reference, recipe, rng)
    shapes = pairs.posed.copy()
    for shape in shapes if recipe.landmarks else ():  # only those networks are taught winks
        for eye in markup.EYES:
            close_lids(shape[eye], rng.normal(0, _LID_FREEDOM))
    mean, axes, spreads = principal_axes(as_flat(shapes), _DETAILS)
    detail = axes[:, _X:] / np.sqrt(1 + (spreads[_HALF_KEPT] / spreads[_X:]) ** 4)
    axes, spreads = axes[:, :_X], spreads[:_X]
    # What x cannot express is filled in as the first labellers, unmirrored, would have it.
    own = aligned_shapes(
        np.array([photo.shape for photo in photos if not photo.labellers]), reference
    )
    bias = as_flat(own).mean(0) - mean
    mean = mean + bias - axes @ (bias @ axes)
    x = (as_flat(shapes) - mean) @ axes / spreads
    y = frontal_codes(pairs.frontal, recipe.shape_model.y)
    rbm = Rbm(
        **random_top(rng, _X, y.shape[1], recipe.shape_model), precision=np.ones(_X, np.float32)
    )
    basis = (axes * spreads).reshape(markup.POINTS, 2, _X)
    one = np.ones(1, np.float32)
    refiner = _tuned(
        Refiner(mean.view(np.complex64), basis, detail, one, 0 * one, rbm), aligned, share
    )

    # The networks have memorised these photos, so their measurements of them are too good. Each
    # shape gets errors as uncertain as an unseen face's, or more so, which teaches the whole
    # distribution of shapes and not only its fine detail.
    factors = aligned.factors[rng.integers(len(aligned.factors), size=_BASES)]
    looser = 10 ** rng.uniform(-1.5, 0, (_BASES, 1, 1)).astype(np.float32)
    bases, _ = refiner.whitened(shapes[:1].repeat(_BASES, 0), factors * looser)
    index = rng.integers(_BASES, size=len(x))
    measured = rng.standard_normal((len(x), 2 * markup.POINTS), np.float32)
    for number, whitened in enumerate(bases):
        measured[index == number] += x[index == number] @ whitened.T
    learn_rbm(rbm, RbmData(x, y, measured, index, bases), rng, recipe.shape_model_epochs)
    return _tuned(refiner, aligned, share)


def refined(refiner: Refiner | CodedRefiner, measurement: Measurement) -> Array:
    """The shapes after one round of refinement."""
    batches = (slice(first, first + 256) for first in range(0, len(measurement.shapes), 256))
    return np.concatenate(
        [refiner.refine(Measurement(*(each[rows] for each in measurement))) for rows in batches]
    )


def _tuned(refiner: Refiner, trials: Trials, share: Array) -> Refiner:
    measurement = trials.measurement(share)
    pairs = np.array(list(itertools.product(_TRUSTS, _FREEDOMS)), np.float32)[..., None]
    options = (replace(refiner, trust=trust, freedom=freedom) for trust, freedom in pairs)
    return min(options, key=lambda each: trials.errors(refined(each, measurement)) @ trials.weight)
