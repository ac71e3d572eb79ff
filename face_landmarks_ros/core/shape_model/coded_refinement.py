"""Wu and Ji's own refinement: shapes are coded by a Gaussian-binary RBM, and x is that code."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from face_landmarks_ros.core.alignment.cascade import Measurement
from face_landmarks_ros.core.arrays import Array, as_flat, sigmoid
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.shape_model.chains import Chains, Sampler
from face_landmarks_ros.core.shape_model.rbm import BinaryRbm

_CHAINS = 32


@dataclass(frozen=True)
class Coder:
    """A Gaussian-binary RBM on shapes whose coordinates are scaled to unit variance."""

    mean: Array  # (136,)
    spread: Array  # (136,)
    weights: Array  # (136, units)
    visible_bias: Array
    hidden_bias: Array

    def encode(self, shapes: Array) -> Array:
        """The probabilities of the hidden units for ``(n, 68)`` shapes."""
        return sigmoid(self.logits(shapes))

    def logits(self, shapes: Array) -> Array:
        """Those probabilities, before the sigmoid."""
        visible = (as_flat(shapes) - self.mean) / self.spread
        logits: Array = visible @ self.weights + self.hidden_bias
        return logits

    def decode(self, codes: Array) -> Array:
        """The expected shapes for values of the hidden units."""
        flat = (codes @ self.weights.T + self.visible_bias) * self.spread + self.mean
        shapes: Array = flat.astype(np.float32).view(np.complex64)
        return shapes


def frames_of(shapes: Array, reference: Array) -> Array:
    """The ROIs in which shapes lie closest to the zero-mean ``reference``."""
    axes = shapes @ reference.conj() / np.vdot(reference, reference)
    return regions.make_rois(shapes.mean(1), axes + 1e-9)


@dataclass(frozen=True)
class CodedRefiner:
    """Infers the code of a shape from the code of its measurement. All points count alike."""

    reference: Array
    coder: Coder
    rbm: BinaryRbm

    def refine(self, measurement: Measurement, chains: list[Chains] | None = None) -> Array:
        """The expected shapes, given the measurements."""
        frames = frames_of(measurement.shapes, self.reference)
        measured = self.coder.encode(regions.to_roi(measurement.shapes, frames))
        codes = self._sampler.infer(
            self.rbm.evidence(measured), chains or [Chains() for _ in frames]
        )
        return regions.to_image(self.coder.decode(codes), frames)

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.rbm, _CHAINS)
