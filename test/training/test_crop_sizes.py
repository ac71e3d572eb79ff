"""One landmark network for two sizes of crop, from its batches to its graphs."""

import numpy as np
import pytest
import torch

from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.model_folder import SHIPPED
from face_landmarks_ros.training.data.dataset import load_data
from face_landmarks_ros.training.export.graphs import export_landmarks
from face_landmarks_ros.training.export.quantise import stored_in_16_bits
from face_landmarks_ros.training.networks.landmark_loss import LandmarkLoss
from face_landmarks_ros.training.networks.trainer import Networks
from face_landmarks_ros.training.networks.weights import read_origin
from face_landmarks_ros.training.recipe import parse_recipe

RECIPE = {
    "faces": [{"folder": "faces"}],
    "backgrounds": ["backgrounds"],
    "design": {"crop_size": 48, "large_crop_size": 80},
    "landmarks": {"steps": 12, "batch": 4},
    "detector": {"steps": 6, "batch": 4},
}


@pytest.fixture(scope="module")
def taught(labelled, tmp_path_factory):
    """A briefly trained network, and the sizes of the crops in each of its steps."""
    recipe, work = parse_recipe(RECIPE, "the test"), tmp_path_factory.mktemp("work")
    sizes, forward = [], LandmarkLoss.forward

    def watched(loss, batch):
        sizes.append(batch.crops.shape[-1])
        return forward(loss, batch)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LandmarkLoss, "forward", watched)
        return Networks(load_data(recipe, labelled, work), recipe, work).landmarks(), sizes


@pytest.fixture(scope="module")
def files(taught):
    return export_landmarks(taught[0])


def test_the_network_learns_from_both_sizes(taught):
    assert set(taught[1]) == {48, 80}


def test_each_size_has_the_same_weights_and_its_own_statistics(taught):
    points, _ = taught
    usual, large = (points.net.features, points.crops), points.large
    assert all(map(torch.equal, usual[0].parameters(), large[0].parameters()))
    for (own, crops), (other, _) in ((usual, large), (large, usual)):
        with torch.no_grad():  # the first map comes straight from a normalisation
            means = [each(torch.from_numpy(crops))[0].mean((0, 2, 3)) for each in (own, other)]
            near, far = ((mean - own.to_coarse[1].bias).abs().mean() for mean in means)
        assert near < far / 2


def test_the_same_stages_read_the_maps_of_both_sizes(taught, files):
    points, stage = taught[0], Graph(files["stage_1.onnx"])
    shapes = np.zeros((2, 68, 2), np.float32)
    for name, crops in (("features", points.crops), ("features_large", points.large.crops)):
        maps = Graph(files[f"{name}.onnx"])(crops[:2])[0]
        expected = points.net.stages[0](*map(torch.from_numpy, (maps, shapes))).detach().numpy()
        assert maps.shape[-1] == crops.shape[-1] // 16
        assert stage(maps, shapes)[0] == pytest.approx(expected, abs=1e-4)


def test_no_steps_keep_the_shipped_large_map_whatever_the_data(labelled, tmp_path, landmarker):
    origin = read_origin(SHIPPED)
    kept = {"design": origin.training["recipe"]["design"], "landmarks": {"steps": 0}}
    recipe = parse_recipe(RECIPE | kept | {"detector": {"steps": 0}}, "the test")
    split = load_data(recipe, labelled, tmp_path)
    features, crops = Networks(split, recipe, tmp_path, origin).landmarks().large
    shipped = landmarker.models.cascade.large.features(crops[:16])[0]
    ours = features(torch.from_numpy(crops[:16]))[0].detach().numpy()
    assert np.linalg.norm(ours - shipped) < 0.1 * np.linalg.norm(shipped)  # which has 8 bits


def test_16_bits_halve_a_stage_and_leave_its_points(files):
    whole, rng = files["stage_1.onnx"], np.random.default_rng(0)
    halved = stored_in_16_bits(whole)
    inputs = rng.random((2, 32, 3, 3), np.float32), rng.random((2, 68, 2), np.float32)
    assert len(halved) < 0.52 * len(whole)
    assert Graph(halved)(*inputs)[0] == pytest.approx(Graph(whole)(*inputs)[0], abs=1e-4)
