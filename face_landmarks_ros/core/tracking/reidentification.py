"""A short description of a face's texture, which tells the people in one scene apart.

It is made to hold for seconds under one light. It does not recognise anyone.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, as_xy, lengths
from face_landmarks_ros.core.geometry.pixels import halved, to_crop_pixels


def texture(crop: Array, shape: Array, mesh: Array) -> Array:
    """For each quarter of a face, the pattern of log brightness at the places of its mesh."""
    small = halved(crop)
    places = mesh @ as_xy(to_crop_pixels(shape, len(small)))
    logarithms = np.log(cv2.remap(small, places, None, cv2.INTER_LINEAR) + np.float32(8))
    return unit(logarithms - logarithms.sum(1, keepdims=True) / mesh.shape[1])


@dataclass(frozen=True)
class Embedder:
    """The directions in which people differ most, against how one person's views differ.

    The quarters of the face are described apart, so that covering one spoils only its share.
    """

    mesh: Array  # (quarters, places, 68): the weights that mix each place from a shape's points
    mean: Array  # (quarters, places)
    directions: Array  # (quarters, places, k)

    def signature(self, crop: Array, shape: Array) -> Array:
        """A unit vector. Its product with another is near 1 for one person, near 0 for two."""
        pattern = texture(crop, shape, self.mesh) - self.mean
        # A matrix product of this size would wake BLAS threads, which then spin on every core.
        quarters = np.einsum("qp,qpk->qk", pattern, self.directions)
        signature: Array = unit(quarters).ravel() / len(pattern) ** 0.5
        return signature


def unit(vectors: Array) -> Array:
    """Vectors, along the last axis, scaled to length 1."""
    scaled: Array = vectors / (lengths(vectors)[..., None] + 1e-6)
    return scaled
