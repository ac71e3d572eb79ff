"""Heads fitted to shapes, the pairs that they give, and the code of those."""

import numpy as np
import pytest

from face_landmarks_ros.core.arrays import as_complex
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.rotations import from_angles
from face_landmarks_ros.labels.signals import read_blendshapes
from face_landmarks_ros.training.data.augment import Augmenter
from face_landmarks_ros.training.data.dataset import Photo
from face_landmarks_ros.training.data.heads import fit_heads
from face_landmarks_ros.training.data.shapes import aligned_shapes, turn_of
from face_landmarks_ros.training.estimators.coder import learn_coder
from face_landmarks_ros.training.estimators.shape_pairs import shape_pairs

YAWS = np.linspace(-50, 50, 41)


@pytest.fixture(scope="module")
def model(labelled):
    return read_blendshapes(labelled / "head_model.npz")


@pytest.fixture(scope="module")
def reference(landmarker):
    return landmarker.models.cascade.starts.reference


@pytest.fixture(scope="module")
def people(model):
    """Heads, and their shapes at ``YAWS``."""
    weights = np.random.default_rng(0).normal(size=(len(YAWS), len(model.identities)))
    heads = model.neutral + np.tensordot(weights, model.identities, 1)
    turned = [
        head @ from_angles(np.array([0, yaw, 0])).T for head, yaw in zip(heads, YAWS, strict=True)
    ]
    return heads, as_complex(np.array(turned)[..., :2])


def test_a_fitted_head_gives_the_turn_and_the_frontal_shape(model, people, reference):
    heads, shapes = people
    fit = fit_heads(aligned_shapes(shapes, reference), model)

    def apart(first, second):
        return np.abs(aligned_shapes(first, reference) - aligned_shapes(second, reference)).mean()

    frontal = as_complex(heads[..., :2])
    assert np.degrees(fit.angles[:, 1]) == pytest.approx(YAWS, abs=1)
    assert apart(fit.seen(fit.heads, fit.angles), shapes) < 1e-4
    assert apart(fit.seen(fit.heads, 0 * fit.angles), frontal) < 0.03 * apart(shapes, frontal)


def test_only_a_head_model_gives_every_shape_a_frontal_one(model, people, reference):
    photos = [Photo(None, shape, None, None, 1.0, 0, "") for shape in people[1]]
    with_model, without = (
        shape_pairs(photos, each, reference, Augmenter(np.random.default_rng(0), []))
        for each in (model, None)
    )
    assert np.isnan(without.frontal).all()
    assert len(with_model.posed) > 1.8 * len(without.posed)
    assert turn_of(with_model.frontal).std() < 0.2 * turn_of(with_model.posed).std()


def test_the_code_keeps_a_shape(people, reference):
    shapes = regions.normalised(people[1], reference)[0].view(np.complex64)
    coder = learn_coder(shapes, 300)
    codes = coder.encode(shapes)
    assert codes.shape == (len(shapes), 300)
    assert np.abs(coder.decode(codes) - shapes).mean() < 0.02 * shapes.std(0).mean()
