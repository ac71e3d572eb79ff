"""Step 6: inferring a shape from the local detectors' measurements."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.cascade import Measurement
from face_landmarks_ros.core.rbm import Rbm, State

# The measurements hold x so tightly that more of either changes nothing on held-out faces.
CHAINS = 8
SWEEPS = 1


@dataclass(frozen=True)
class Refiner:
    """The RBM, and the linear map from its x to shapes in a level window."""

    mean: Array  # (68,) complex
    basis: Array  # (68, 2, k)
    trust: Array  # scales the detectors' precision roots, as their errors are not independent
    rbm: Rbm

    def whitened(self, shapes: Array, roots: Array) -> tuple[Array, Array]:
        """A and m: the basis and the measured shapes, times each point's precision root."""
        whiten = np.zeros((*shapes.shape, 2, 2), np.float32)
        whiten.reshape(*shapes.shape, 4)[..., [0, 1, 3]] = roots * self.trust
        basis = (whiten @ self.basis).reshape(len(shapes), -1, self.basis.shape[-1])
        measured = whiten @ as_xy(shapes - self.mean)[..., None]
        return basis, measured.reshape(len(shapes), -1)

    def shapes(self, x: Array) -> Array:
        """The ``(n, 68)`` shapes that values of x stand for."""
        offsets = x.astype(np.float32) @ self.basis.reshape(-1, x.shape[1]).T
        shapes: Array = self.mean + offsets.view(np.complex64)
        return shapes

    def refine(self, measurement: Measurement) -> Array:
        """The expected shapes, given the measurements."""
        evidence = self.rbm.evidence(*self.whitened(measurement.shapes, measurement.roots))
        return self.shapes(self.rbm.infer(evidence, *self._chains))

    @cached_property
    def _chains(self) -> tuple[State, list[State]]:
        """The same noise serves every face, so an image always gives the same result.

        Half of the chains get the other half's noise negated, which cancels most of its effect.
        """
        rng = np.random.default_rng(0)
        halves = [self.rbm.noise(rng, CHAINS // 2) for _ in range(SWEEPS + 1)]
        noises = [State(*(np.concatenate([each, -each]) for each in half)) for half in halves]
        return self.rbm.first_state(noises[0]), noises[1:]
