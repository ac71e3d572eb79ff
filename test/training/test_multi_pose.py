"""The parts of the multiple-pose paper's system."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scenes import shape_of

from face_landmarks_ros.core.arrays import as_complex, as_xy
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.pixels import crop, from_crop_pixels
from face_landmarks_ros.core.geometry.rotations import from_angles
from face_landmarks_ros.training.data.shapes import turn_of
from face_landmarks_ros.training.estimators.generic_head import generic_head
from face_landmarks_ros.training.estimators.pose_dbm import learn_prior
from face_landmarks_ros.training.estimators.ranking import learn_ranker
from face_landmarks_ros.training.estimators.trials import Trials
from face_landmarks_ros.training.papers import hog_cascade, learn_cascade
from face_landmarks_ros.training.papers.hog_cascade import CROP_SIZE


@pytest.fixture
def reference(landmarker):
    return landmarker.models.cascade.starts.reference


def heads(reference, yaws):
    """Shapes of about the size of an ROI's face, each a little unlike the others."""
    rng, head = np.random.default_rng(0), 10 * generic_head(reference)
    seen = np.array([head @ from_angles(np.array([0, yaw, 0])).T for yaw in yaws])
    return as_complex(seen[..., :2] + rng.normal(0, 0.004, (len(seen), 68, 2)))


def plain_hog(image, point, cell):
    """One block round a corner between four pixels, from the definition."""
    down, across = np.gradient(np.sqrt(image.astype(float)))
    left, top = int(point.real + 0.5) - 3 * cell // 2, int(point.imag + 0.5) - 3 * cell // 2
    gradients = (across + 1j * down)[top:, left:][: 3 * cell, : 3 * cell]
    turned = gradients * np.exp(-1j * np.pi / 4 * np.arange(8))[:, None, None]
    votes = np.maximum(turned.real - np.abs(turned.imag), 0)
    block = votes.reshape(8, 3, cell, 3, cell).sum((2, 4)).ravel()
    block = np.minimum(block / np.linalg.norm(block), 0.2)
    return block / np.linalg.norm(block)


@pytest.mark.parametrize("cell", [6, 10])
def test_the_descriptor_agrees_with_the_definition_of_hog(astronaut, cell):
    image = crop(astronaut.image, astronaut.roi, CROP_SIZE)
    points = 2 * np.random.default_rng(0).integers(10, 54, (68, 2)) @ [1, 1j] + 0.5 + 0.5j
    shape = from_crop_pixels(points, CROP_SIZE)
    (maps,) = hog_cascade.HogMaps((cell,))(torch.from_numpy(image)[None])
    ours = hog_cascade.Descriptor(shape, cell)(maps, torch.from_numpy(as_xy(shape))[None])
    plain = [plain_hog(image, point, cell) for point in points[hog_cascade.DESCRIBED]]
    assert ours.reshape(72, -1).T.numpy() == pytest.approx(np.array(plain), abs=1e-3)


@pytest.mark.parametrize("change", [np.exp(0.5j), 1.15 * np.exp(-1j)])
def test_a_stages_step_turns_and_scales_with_the_face(landmarker, astronaut, change):
    torch.manual_seed(0)
    shape, steps = shape_of(landmarker.detect(astronaut.image)[0]), []
    net = hog_cascade.HogNet(regions.to_roi(shape, astronaut.roi), (8,))
    for roi in (astronaut.roi, astronaut.roi * [1, change]):
        (maps,) = net.features(torch.from_numpy(crop(astronaut.image, roi, CROP_SIZE))[None])
        moved = net.stages[0](maps, torch.from_numpy(as_xy(regions.to_roi(shape, roi)))[None])
        steps.append(regions.to_image(as_complex(moved.detach()[0]), roi) - shape)
    assert np.linalg.norm(steps[1] - steps[0]) < 0.5 * np.linalg.norm(steps[0])


def test_five_starts_are_a_frontal_two_turned_and_two_rolled_heads(reference):
    shapes = heads(reference, np.random.default_rng(0).normal(0, 22, 400))
    photos = [SimpleNamespace(shape=shape) for shape in shapes]
    split = SimpleNamespace(training=SimpleNamespace(photos=photos), reference=reference)
    starts = learn_cascade.triangle_starts(split, 5).shapes
    assert starts[[0, 2, 4]] == pytest.approx(markup.mirrored(starts[[0, 1, 3]]), abs=1e-4)
    assert np.abs(np.angle(starts @ reference.conj(), deg=True)).max() > 15
    assert np.abs(turn_of(starts)).max() > 0.15


def test_the_lead_ranks_a_faces_fits_however_hard_the_face():
    torch.manual_seed(0)
    hardness, lead = 3 * torch.randn(500, 1), torch.randn(500, 6)
    # The second feature follows the error from face to face, and is noise within one.
    features = torch.stack([lead + torch.randn(500, 1) * 3, hardness + torch.randn(500, 6)], -1)
    layer = torch.nn.Linear(2, 4).requires_grad_(requires_grad=False)
    learn_cascade._fit_appearance(layer, features.clone(), (hardness + lead)[..., None])
    error, leads = layer(features)[..., :2].unbind(-1)
    assert (leads.argmin(1) == lead.argmin(1)).float().mean() > 0.95
    assert np.corrcoef(error.ravel(), (hardness + lead).ravel())[0, 1] > 0.8


def test_a_turned_head_deviates_less_than_a_slightly_bent_frontal_one(reference):
    rng = np.random.default_rng(0)
    prior = learn_prior(heads(reference, rng.normal(0, 8, 400)), reference, rng, 60)
    shapes = heads(reference, [-40, 40, 0])
    shapes[2, markup.LIPS] += 0.05
    *turned, bent = prior.deviation(regions.normalised(shapes, reference)[0])
    assert max(turned) < bent


def test_lambda_is_fitted_on_the_faces_that_some_start_fits(landmarker, reference):
    """Psi errs a little on ten such faces, and Theta misleads on ninety that no start fits."""
    truth = heads(reference, [0])[0]
    bent = truth + 0.3 * (np.arange(68) % 2)
    shapes = np.array([[bent, truth]] * 10 + [[bent + 0.2, truth + 0.6]] * 90).reshape(-1, 68)
    features = np.tile([[0.0], [100.0]], (100, 1))
    fits = Trials(
        *(shapes, shapes, shapes, shapes, features, shapes),
        *(np.tile(truth, (200, 1)), np.ones((200, 68), bool), np.ones(200)),
    )
    aligned, none = Trials(*(column[::2] for column in fits)), (features[:0], np.zeros(0, bool))
    ranker = learn_ranker(fits, fits, aligned, none, landmarker.models.ranker.prior, reference)
    ratings = ranker.rate(features[:2])
    assert ratings[0].appearance < ratings[1].appearance
    assert ranker.order(ratings, ranker.deviations(shapes[:2], reference), set())[1] == [1, 0]
