"""The weights of a version-1 folder, read back into networks as tiny as its own."""

import numpy as np
import pytest
import torch
from scenes import ROOT
from torch import nn

from face_landmarks_ros import ModelError
from face_landmarks_ros.core.arrays import as_xy
from face_landmarks_ros.core.detection.detector import log_brightness
from face_landmarks_ros.core.geometry.pixels import crop
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.training.networks.detector_net import DetectorNet
from face_landmarks_ros.training.networks.landmark_net import student_net
from face_landmarks_ros.training.networks.layers import Level, convolution
from face_landmarks_ros.training.networks.unfolding import unfold
from face_landmarks_ros.training.networks.weights import packed_weights, read_origin
from face_landmarks_ros.training.recipe import Design

ORIGIN = read_origin(ROOT / "test/core/version_1")


@pytest.fixture
def crops(astronaut):
    turns = np.exp(1j * np.linspace(-0.3, 0.3, 16))
    return np.array([crop(astronaut.image, astronaut.roi * [1, turn], 96) for turn in turns])


def test_the_detector_goes_on_from_what_its_graph_computes(crops):
    net, patches = DetectorNet(), np.array([log_brightness(each) for each in crops])
    net.stem, net.head = convolution(1, 12, kernel=7, stride=4), nn.Conv2d(12, 4, 1)
    net.near, net.far = Level(12, 12, 1), Level(12, 12, 1)
    net.up, net.merge = convolution(12, 12, kernel=1), convolution(12, 12)
    unfold(net, ORIGIN.files, torch.from_numpy(patches))
    (expected,) = Graph(ORIGIN.files["detector.onnx"])(patches)
    got = net.train()(torch.from_numpy(patches)).detach().numpy()
    assert np.linalg.norm(got - expected) < 0.05 * np.linalg.norm(expected)


def test_the_cascade_goes_on_from_what_its_graphs_compute(crops, landmarker):
    net = student_net(Design(96, 0, 8, (8, 16, 16), (1, 1, 0), 12, 1, 8, 1))
    unfold(net, ORIGIN.files, torch.from_numpy(crops))
    expected = as_xy(landmarker.models.cascade.starts.shapes[:1].repeat(len(crops), 0))
    got = torch.from_numpy(expected)
    ours = net.train().features(torch.from_numpy(crops))
    theirs = Graph(ORIGIN.files["features.onnx"])(crops)
    for index, stage in enumerate(net.stages):
        got = stage(ours[index], got)
        (expected,) = Graph(ORIGIN.files[f"stage_{index + 1}.onnx"])(theirs[index], expected)
    got = net.local(ours[-1], got)[0].detach().numpy()
    expected = Graph(ORIGIN.files["local.onnx"])(theirs[-1], expected)[0]
    assert np.abs(got - expected).mean() < 0.003


def test_networks_of_other_sizes_are_refused(crops):
    with pytest.raises(ModelError, match="not of the recipe's kind"):
        ORIGIN.landmarks(lambda _: torch.from_numpy(crops))


def test_the_weights_of_version_2_keep_their_design_and_their_results(crops):
    net, detector = student_net(ORIGIN.design).eval(), DetectorNet(depth=1)
    maps, shapes = net.features(torch.from_numpy(crops))[-1], torch.rand(len(crops), 68, 2)
    expected = net.local(maps, shapes)[1].detach().numpy()
    local = net.local  # as it was before it told visibility
    local.own_root.data = local.own_root[..., :3]
    for each in local.shared_root.parameters():
        each.data = each.unflatten(0, (68, 4))[:, :3].flatten(0, 1)
    states = {"landmarks": net.state_dict(), "detector": detector.state_dict()}
    origin = ORIGIN._replace(files={"weights.npz": packed_weights(states)})
    loaded = origin.landmarks(None)
    assert (loaded.crop_size, len(origin.detector(None).far.residuals)) == (96, 1)
    got = loaded.local(maps, shapes)[1].detach().numpy()
    assert got == pytest.approx(expected, rel=0.01, abs=0.05)
