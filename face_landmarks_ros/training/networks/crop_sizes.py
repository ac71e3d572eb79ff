"""One landmark network for crops of two sizes, which differ only in normalisation statistics."""

import copy
from collections.abc import Sequence

import numpy as np
from torch import nn
from torch.optim.swa_utils import update_bn

from face_landmarks_ros.training.networks.feeding import MakeBatch
from face_landmarks_ros.training.recipe import Schedule

_MOST_BATCHES = 32  # for the statistics


def alternating(makers: Sequence[MakeBatch]) -> MakeBatch:
    """Takes each batch from one of the makers, at random."""
    return lambda rng, count: makers[int(rng.integers(len(makers)))](rng, count)


def normalised_for(
    features: nn.Module, batches: MakeBatch, schedule: Schedule, seed: int
) -> nn.Module:
    """A copy of a feature map with the statistics of these batches' crops."""
    features, rng = copy.deepcopy(features), np.random.default_rng(seed)
    count = min(_MOST_BATCHES, schedule.steps)
    update_bn((batches(rng, schedule.batch) for _ in range(count)), features)
    return features
