"""A short description of a face's texture, which tells the people in one scene apart.

It is made to hold for seconds under one light. It does not recognise anyone.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.pixels import halved, to_crop_pixels


def texture(crop: Array, shape: Array, mesh: Array) -> Array:
    """Log brightness, less its mean, at the places that ``mesh`` mixes from a shape's points."""
    small = halved(crop)
    places = mesh @ as_xy(to_crop_pixels(shape, len(small)))
    values = cv2.remap(small, places[None], None, cv2.INTER_LINEAR)
    logarithms = np.log(values[0] + np.float32(8))
    centred: Array = logarithms - logarithms.sum() / len(logarithms)
    return centred


@dataclass(frozen=True)
class Likeness:
    """The directions in which people differ most, against how one person's views differ."""

    mesh: Array  # (places, 68)
    mean: Array  # (places,)
    directions: Array  # (places, k)

    def signature(self, crop: Array, shape: Array) -> Array:
        """A unit vector. Its product with another is near 1 for one person, near 0 for two."""
        return unit((unit(texture(crop, shape, self.mesh)) - self.mean) @ self.directions)


def unit(vector: Array) -> Array:
    """A vector scaled to length 1."""
    scaled: Array = vector / (float(vector @ vector) + 1e-12) ** 0.5
    return scaled
