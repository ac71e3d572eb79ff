"""Wu and Ji's local detectors: the DBM's joint learning, and the search for a start."""

import numpy as np
import torch

from face_landmarks_ros.core.arrays import as_complex, as_xy
from face_landmarks_ros.core.geometry.pixels import from_crop_pixels
from face_landmarks_ros.training.papers import patch_dbm, patch_net


def test_joint_learning_teaches_both_layers_the_patterns():
    torch.manual_seed(0)
    below, *layers = (patch_dbm.Layer(16, 16) for _ in range(3))
    data = (torch.rand(2, 16) < 0.5).float()[torch.arange(200) % 2] - below.centre

    def contrasts():
        """How differently each layer answers the two patterns."""
        first = layers[0](data[:2])
        return np.array([each.diff(dim=0).norm().item() for each in (first, layers[1](first))])

    before = contrasts()
    patch_dbm.learn_layers(data, below, layers, 2000)
    assert (contrasts() > 1.5 * before).all()


def test_the_start_is_the_pose_that_the_responses_show_though_some_are_missing(landmarker):
    frontal, turned = landmarker.models.cascade.starts.shapes[[0, 3]]
    rng, search = np.random.default_rng(0), patch_net.StartSearch()
    amounts = rng.normal(0, [0.7, 0.1, 0.1, 0.1, 0.1], (search.moves.shape[1], 5))
    moves = amounts @ [turned - frontal, frontal, 1j * frontal, frontal**0, 1j * frontal**0]
    search.moves[:] = torch.from_numpy(as_xy(moves)).transpose(0, 1)

    truth, steps = 0.8 * turned + 0.2 * frontal + 0.1j, 4 * np.arange(67) + 12
    places = from_crop_pixels(steps + 1j * steps[:, None], patch_net.CROP_SIZE)
    maps = 5 - 100 * np.abs(places - truth[:, None, None])
    maps[::4] = -20
    start = search(torch.tensor(maps[None]).float(), torch.from_numpy(as_xy(frontal[None])))
    assert np.abs(as_complex(start[0]) - truth).mean() < 0.1 * np.abs(frontal - truth).mean()
