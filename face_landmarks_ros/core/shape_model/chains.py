"""Inference in the RBM by Gibbs chains, which a track keeps from frame to frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import default_rng  # now, so that the first face does not wait for it

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.shape_model.rbm import State, ThreeWay

_BURN_IN = 3  # the sweeps that new chains make before the one that counts
_NOISES = 32  # sweeps after which the noise repeats


@dataclass(slots=True)
class Chains:
    """One face's chains. They are new while they have no state."""

    state: State | None = None
    sweeps: int = 0


class Sampler:
    """Algorithm 2 of Wu and Ji. Its noise is drawn once, so an image always gives one result.

    Half of the chains get the other half's noise negated. So it cancels in the mean of a Gaussian
    x, and sampling adds no jitter.
    """

    def __init__(self, rbm: ThreeWay[Any], chains: int) -> None:
        halves = rbm.noise(default_rng(0), _NOISES, 1, chains // 2)
        self._noises = list(map(State, *(np.concatenate([half, -half], 2) for half in halves)))
        self._rbm, self._first = rbm, rbm.first_state(self._noises[-1])
        self._mean = np.full(chains, 1 / chains, np.float32)

    def infer(self, evidence: Any, chains: list[Chains]) -> Array:
        """The ``(faces, k)`` mean of x given the evidence, after a sweep of each face's chains."""
        states = [each.state or self._first for each in chains]
        state = State(*map(np.concatenate, zip(*states, strict=True))) if states[1:] else states[0]
        done = min(each.sweeps for each in chains)
        for sweep in range(done, max(done, _BURN_IN) + 1):
            state, means = self._rbm.sweep(state, evidence, self._noises[sweep % _NOISES])
        for row, each in enumerate(chains):
            each.state = State(*[units[row : row + 1] for units in state])
            each.sweeps += sweep + 1 - done
        mean: Array = self._mean @ means
        return mean
