"""Inferring a shape from the local detectors' measurements."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from face_landmarks_ros.core.alignment.cascade import Measurement
from face_landmarks_ros.core.arrays import Array, as_flat, as_xy
from face_landmarks_ros.core.shape_model.chains import Chains, Sampler
from face_landmarks_ros.core.shape_model.rbm import Rbm

# The measurements hold x so tightly that more change nothing on held-out faces.
_CHAINS = 8
_VAGUE = 300  # the precision of a point that counts half towards the detail


@dataclass(frozen=True)
class Refiner:
    """The RBM, and the linear map from its x to shapes in an aligned ROI.

    x holds only the main axes of shapes, as the cost of inference grows with the cube of their
    number. Along the next ones, a fixed share of the measurement is kept as detail. Each point
    may also depart from that shape on its own, and so moves back to its measurement if it is sure.
    """

    mean: Array  # (68,) complex
    basis: Array  # (68, 2, k)
    detail: Array  # (136, j): those axes, each times the root of its share
    trust: Array  # scales the detectors' precision factors, as their errors are not independent
    freedom: Array  # the variance of a point's own departure
    rbm: Rbm

    def whitened(self, shapes: Array, factors: Array) -> tuple[Array, Array]:
        """A and m: the basis and the measured shapes, times each point's precision factor."""
        whiten = (factors @ self._triangle).reshape(*shapes.shape, 2, 2)
        basis = (whiten @ self.basis).reshape(len(shapes), -1, self.basis.shape[-1])
        measured = whiten @ as_xy(shapes - self.mean)[..., None]
        return basis, measured.reshape(len(shapes), -1)

    def refine(self, measurement: Measurement, chains: list[Chains] | None = None) -> Array:
        """The expected shapes, given the measurements."""
        evidence = self.rbm.evidence(*self.whitened(measurement.shapes, measurement.factors))
        x = self._sampler.infer(evidence, chains or [Chains() for _ in measurement.shapes])
        coarse = self.mean + x.dot(self.basis.reshape(-1, x.shape[1]).T).view(np.complex64)
        precision = measurement.factors[..., 0] * measurement.factors[..., 2]
        rest = (measurement.shapes - coarse) * (precision / (precision + _VAGUE))
        details = as_flat(rest).dot(self.detail).dot(self.detail.T).view(np.complex64)
        sureness = self.freedom * precision
        shapes: Array = (coarse + details + sureness * measurement.shapes) / (1 + sureness)
        return shapes

    @cached_property
    def _triangle(self) -> Array:
        """Spreads a root (a, b, c) over the matrix [[a, b], [0, c]], times the trust."""
        spread: Array = np.eye(4, dtype=np.float32)[[0, 1, 3]] * self.trust
        return spread

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.rbm, _CHAINS)
