"""The discriminative shape model of Wu and Ji: a factored three-way RBM on x, y, h1 and h2.

``BinaryRbm`` is the paper's. ``Rbm`` keeps x continuous, since a binary code of x loses too much.
So equation 2 gains a quadratic term, and its measurement term weighs each point by its precision::

    -E = sum_f (x Wx)_f (y Wy)_f (h1 Wh)_f + x W2 h2 + x cx + y cy + h1 b1 + h2 b2
         - sum_i precision_i x_i^2 / 2 - |m - A x|^2 / 2

Here m and A are the measured shape and the shape basis, both whitened point by point (see
``refinement``). Arrays of units are ``(faces, chains, units)``; see ``chains``.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, sigmoid
from face_landmarks_ros.core.geometry.markup import POINTS


class State(NamedTuple):
    """Values of all the units, or the noise that one sweep turns into such values."""

    x: Array
    y: Array
    h1: Array
    h2: Array


@dataclass(frozen=True)
class ThreeWay[Given](ABC):
    """The top two layers: the parameters, named as in the paper, and their conditionals."""

    wx: Array
    wy: Array
    wh: Array
    w2: Array
    cx: Array
    cy: Array
    b1: Array
    b2: Array

    @abstractmethod
    def sample_x(self, top_down: Array, evidence: Given, noise: Array) -> tuple[Array, Array]:
        """A sample of x given all else, and what to average over the chains for x's mean."""

    @abstractmethod
    def _x_noise(self, rng: np.random.Generator, leading: tuple[int, ...]) -> Array: ...

    def top_down(self, y: Array, h1: Array, h2: Array) -> Array:
        """The terms of equation 6 that do not hold m."""
        drive: Array = ((y @ self.wy) * (h1 @ self.wh)) @ self.wx.T + h2 @ self.w2.T + self.cx
        return drive

    def y_logits(self, x: Array, h1: Array) -> Array:
        """Equation 7, before the sigmoid."""
        logits: Array = ((x @ self.wx) * (h1 @ self.wh)) @ self.wy.T + self.cy
        return logits

    def h1_logits(self, x: Array, y: Array) -> Array:
        """Equation 8, before the sigmoid."""
        logits: Array = ((x @ self.wx) * (y @ self.wy)) @ self.wh.T + self.b1
        return logits

    def h2_logits(self, x: Array) -> Array:
        """Equation 9, before the sigmoid."""
        logits: Array = x @ self.w2 + self.b2
        return logits

    def noise(self, rng: np.random.Generator, *leading: int) -> State:
        """The randomness of a sweep. A unit is on when its logit exceeds a logistic variate."""
        sizes = (len(self.cy), len(self.b1), len(self.b2))
        return State(
            self._x_noise(rng, leading),
            *(rng.logistic(size=(*leading, size)).astype(np.float32) for size in sizes),
        )

    def sweep(self, state: State, evidence: Given, noise: State) -> tuple[State, Array]:
        """One Gibbs sweep of algorithm 2: x, then y, then h1 and h2. See ``sample_x``."""
        x, mean = self.sample_x(self.top_down(state.y, state.h1, state.h2), evidence, noise.x)
        y = (self.y_logits(x, state.h1) > noise.y).astype(np.float32)
        h1 = (self.h1_logits(x, y) > noise.h1).astype(np.float32)
        return State(x, y, h1, (self.h2_logits(x) > noise.h2).astype(np.float32)), mean

    def first_state(self, noise: State) -> State:
        """Random units to start chains from, drawn from the biases alone."""
        pairs = ((self.cy, noise.y), (self.b1, noise.h1), (self.b2, noise.h2))
        return State(
            noise.x[..., : len(self.cx)],
            *((bias > each).astype(np.float32) for bias, each in pairs),
        )


class Evidence(NamedTuple):
    """What the measurements fix of a continuous P(x | y, h1, h2, m)."""

    basis: Array  # (faces, 136, k): A
    measured: Array  # (faces, 1, 136): m
    precision: Array  # (faces, k, k): x's, given all else


@dataclass(frozen=True)
class Rbm(ThreeWay[Evidence]):
    """The model with a Gaussian x."""

    precision: Array

    def evidence(self, basis: Array, measured: Array) -> Evidence:
        """Prepare ``(faces, 136, k)`` whitened bases A and ``(faces, 136)`` measurements m."""
        precision = basis.transpose(0, 2, 1) @ basis
        precision.reshape(len(basis), -1)[:, :: len(self.precision) + 1] += self.precision
        return Evidence(basis, measured[:, None], precision)

    def sample_x(self, top_down: Array, evidence: Evidence, noise: Array) -> tuple[Array, Array]:
        """In place of equation 6: the least energy, once each quadratic term has had unit noise."""
        own, of_m = noise[..., : len(self.precision)], noise[..., len(self.precision) :]
        pull = (
            top_down + own * np.sqrt(self.precision) + (evidence.measured + of_m) @ evidence.basis
        )
        # NumPy 1's own solver wakes BLAS threads, which then spin on every core.
        pairs = zip(evidence.precision, pull, strict=True)
        x = np.array([cv2.solve(a, b.T, flags=cv2.DECOMP_CHOLESKY)[1].T for a, b in pairs])
        return x, x

    def _x_noise(self, rng: np.random.Generator, leading: tuple[int, ...]) -> Array:
        return rng.standard_normal((*leading, len(self.cx) + 2 * POINTS), np.float32)


@dataclass(frozen=True)
class BinaryRbm(ThreeWay[Array]):
    """The model with a binary x, which is equation 2 as it stands."""

    w1: Array

    def evidence(self, measured: Array) -> Array:
        """The bottom-up term of equation 6, for ``(faces, units)`` codes m."""
        bottom_up: Array = (measured @ self.w1)[:, None]
        return bottom_up

    def sample_x(self, top_down: Array, evidence: Array, noise: Array) -> tuple[Array, Array]:
        """Equation 6."""
        logits = top_down + evidence
        return (logits > noise).astype(np.float32), sigmoid(logits)

    def _x_noise(self, rng: np.random.Generator, leading: tuple[int, ...]) -> Array:
        return rng.logistic(size=(*leading, len(self.cx))).astype(np.float32)
