"""Re-identification: an embedding of a face's texture, which tells the people in a scene apart.

It is made to hold for seconds under one light. It does not recognise anyone.
"""

import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from face_landmarks_ros.core.alignment.fit import Fit
from face_landmarks_ros.core.arrays import Array, as_xy, lengths
from face_landmarks_ros.core.geometry.pixels import contrast, halved, middle, to_crop_pixels

# Crops whose middles differ by less than this share of their contrast show one person. No two
# held-out people come under 0.55.
_UNCHANGED = 0.4
_USUAL_LOOK = 0.5  # seconds over which a person's texture is averaged
_EARLIER_LOOKS = 8  # that are kept, one for each such time, as a head may turn back to them
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 8)


def texture(crop: Array, shape: Array, mesh: Array) -> Array:
    """The ``(quarters, places)`` log brightness of a face at the places of a mesh."""
    small = halved(crop)
    places = mesh @ as_xy(to_crop_pixels(shape, len(small)))
    return cv2.LUT(cv2.remap(small, places, None, cv2.INTER_LINEAR), _LOGARITHMS)


def patterns(textures: Array, weights: Array) -> Array:
    """``(quarters, n, places)`` textures without their brightness and contrast."""
    means = textures @ (weights / weights.sum(1, keepdims=True))[..., None]
    return _unit((textures - means) * weights[:, None])


@dataclass(frozen=True)
class Embedder:
    """The directions in which people differ most, against how one person's views differ.

    The quarters of the face are embedded apart, so that a change in one spoils only its share.
    """

    mesh: Array  # (quarters, places, 68): the weights that mix each place from a shape's points
    mean: Array  # (quarters, places): the mean pattern
    directions: Array  # (quarters, places, k)

    def texture(self, fit: Fit) -> Array:
        return texture(fit.crop, fit.measurement.shapes[0], self.mesh)

    def weights(self, hidden: Array | None) -> Array:
        """How much each place counts while some points are hidden."""
        if hidden is None:
            return self._ones
        covered = np.einsum("qpn,n->qp", self.mesh, hidden)  # BLAS would wake its threads
        weights: Array = (1 - 2 * covered).clip(0.01, 1)
        return weights

    def similarity(self, new: Array, known: list[Array], weights: Array) -> float:
        """Near 1 if a texture shows the person of some ``known`` ones, and near 0 if a stranger."""
        rows = patterns(np.array([self.mean, new, *known]).transpose(1, 0, 2), weights)
        embeddings = _unit((rows[:, 1:] - rows[:, :1] * self._mean_length) @ self.directions)
        cosines = (embeddings[:, 1:] @ embeddings[:, 0, :, None]).max((1, 2), initial=0)
        # The less is seen, the more alike strangers seem, which the last factor makes up for.
        shares = weights.sum(1) / weights.size
        seen = float(shares.sum())
        return math.sqrt((cosines * cosines).dot(shares) / seen) * math.pow(seen, 0.125)

    @cached_property
    def _mean_length(self) -> Array:
        return lengths(self.mean)[:, None, None]

    @cached_property
    def _ones(self) -> Array:
        return np.ones_like(self.mean)


class Appearance:
    """How a person last looked, how they usually look, and how they looked a while ago."""

    def __init__(self, embedder: Embedder, fit: Fit) -> None:
        self._embedder = embedder
        self._usual = embedder.texture(fit)
        self._earlier, self._waited = deque[Array](maxlen=_EARLIER_LOOKS), 0.0
        self._keep(fit, self._usual)

    def compare(self, fit: Fit, hidden: Array | None) -> tuple[float, Array | None]:
        """A fit's similarity and texture. An unchanged crop, as most are, needs no texture."""
        if cv2.norm(middle(fit.crop), self._middle) < self._tolerance:
            return 1.0, None
        new, weights = self._embedder.texture(fit), self._embedder.weights(hidden)
        known = [self._last, self._usual, *self._earlier]
        return self._embedder.similarity(new, known, weights), new

    def update(self, fit: Fit, new: Array, seconds: float, *, clear: bool) -> None:
        """Take a new texture, which stands for some seconds. Only a ``clear`` one is usual."""
        self._keep(fit, new)
        if clear:
            self._usual = self._usual - (new - self._usual) * math.expm1(-seconds / _USUAL_LOOK)
        self._waited += seconds
        if self._waited >= _USUAL_LOOK:
            self._earlier.append(new)
            self._waited = 0.0

    def _keep(self, fit: Fit, new: Array) -> None:
        self._last, self._middle = new, middle(fit.crop)
        self._tolerance = _UNCHANGED * contrast(fit.crop) * len(self._middle)


def _unit(vectors: Array) -> Array:
    scaled: Array = vectors / (lengths(vectors)[..., None] + 1e-6)
    return scaled
