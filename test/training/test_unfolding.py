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
from face_landmarks_ros.training.networks import landmark_net
from face_landmarks_ros.training.networks.detector_net import DetectorNet
from face_landmarks_ros.training.networks.landmark_net import LandmarkNet, Level, convolution
from face_landmarks_ros.training.networks.weights import read_origin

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
    ORIGIN.initialise("detector", net, torch.from_numpy(patches))
    (expected,) = ORIGIN.models.detector.graph(patches)
    got = net.train()(torch.from_numpy(patches)).detach().numpy()
    assert np.linalg.norm(got - expected) < 0.05 * np.linalg.norm(expected)


def test_the_cascade_goes_on_from_what_its_graphs_compute(crops, monkeypatch):
    net, cascade = LandmarkNet(), ORIGIN.models.cascade
    monkeypatch.setattr(landmark_net, "CHANNELS", 8)
    net.stages = nn.ModuleList(
        landmark_net.Stage(stage.reach, width=12, per_point=1) for stage in net.stages
    )
    net.local, maps = landmark_net.LocalDetectors(width=8, per_point=1), net.features
    maps.stem, maps.down_fine = convolution(1, 8, stride=2), Level(8, 8, 1)
    maps.down_middle, maps.down_coarse = Level(8, 16, 1), Level(16, 16, 0)
    maps.up_middle, maps.to_middle = convolution(16, 16, kernel=1), convolution(16, 8)
    maps.up_fine, maps.to_fine = convolution(8, 8, kernel=1), convolution(8, 8)
    maps.to_coarse = convolution(16, 8, kernel=1)
    ORIGIN.initialise("landmarks", net, torch.from_numpy(crops))

    features = net.train().features(torch.from_numpy(crops))
    shapes = torch.from_numpy(as_xy(cascade.starts.shapes[:1].repeat(len(crops), 0)))
    for stage, each in zip(net.stages, features, strict=True):
        shapes = stage(each, shapes)
    got = net.local(features[-1], shapes)[0].detach().numpy()
    expected = cascade.measure(cascade.maps(crops), cascade.regress_frontal(cascade.maps(crops)))
    assert np.abs(got - as_xy(expected[0].shapes)).mean() < 0.003


def test_networks_of_other_sizes_are_refused(crops):
    with pytest.raises(ModelError, match="not of the recipe's kind"):
        ORIGIN.initialise("landmarks", LandmarkNet(), torch.from_numpy(crops))
