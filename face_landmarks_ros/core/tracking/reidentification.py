"""Re-identification: an embedding of a face's texture, which tells the people in a scene apart.

It is made to hold for seconds under one light. It does not recognise anyone.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, as_xy, lengths
from face_landmarks_ros.core.geometry.pixels import halved, to_crop_pixels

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


def _unit(vectors: Array) -> Array:
    scaled: Array = vectors / (lengths(vectors)[..., None] + 1e-6)
    return scaled
