from collections import Counter
from typing import NamedTuple

import pytest
import torch

from face_landmarks_ros.training.networks.feeding import echoed_batches
from face_landmarks_ros.training.recipe import Schedule


class Batch(NamedTuple):
    number: torch.Tensor


def numbers(steps, echoes):
    def make(rng, _):
        return Batch(torch.tensor(rng.integers(2**60)))

    batches = echoed_batches(make, steps, Schedule(450, echoes=echoes), 0, torch.device("cpu"))
    return [batch.number.item() for batch in batches]


@pytest.mark.parametrize("echoes", [1, 3])
def test_a_batch_is_echoed_as_often_as_asked_and_never_at_once(echoes):
    drawn = numbers(range(450), echoes)
    assert len(drawn) == 450
    assert max(Counter(drawn).values()) == echoes
    assert all(len(set(drawn[first : first + 30])) == 30 for first in range(420))


def test_a_resumed_run_gets_the_batches_of_a_whole_one():
    assert numbers(range(200), 3)[101:] == numbers(range(101, 200), 3)
