"""The pixels round a face's eyes, and the crops of them that the gaze network reads."""

from typing import NamedTuple

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry.pixels import Image, Unconverted, halved, pixels_of, to_grey

CROP_WIDTH, CROP_HEIGHT = 40, 24
_CROP_DISTANCE = 56  # between the eyes, in a crop's pixels
_LONGEST_DISTANCE = 96  # eyes that are further apart would alias in a crop


def eye_centres(shape: Array) -> tuple[complex, complex]:
    """The middles of the right and the left eye's corners, which the lids do not move."""
    right_outer, right_inner, left_inner, left_outer = shape[36:46:3].tolist()
    return (right_outer + right_inner) / 2, (left_inner + left_outer) / 2


def round_eyes(
    image: Image, right: complex, left: complex, margin: float = 0.45
) -> tuple[Image, complex, complex]:
    """A copy of the pixels round two eyes, and the eyes' centres in it.

    The margin is in units of the distance between them.
    """
    reach = margin * abs(left - right) + 1
    x0, x1 = sorted((right.real, left.real))
    y0, y1 = sorted((right.imag, left.imag))
    x, y = max(0, int(x0 - reach)), max(0, int(y0 - reach))
    part = pixels_of(image)[y : max(0, int(y1 + reach) + 1), x : max(0, int(x1 + reach) + 1)].copy()
    copy = Unconverted(part, image.conversion) if isinstance(image, Unconverted) else part
    return copy, right - complex(x, y), left - complex(x, y)


class Eyes(NamedTuple):
    """A small grey picture with pixels of its own, and the centres of two eyes in it."""

    pixels: Array
    right: complex
    left: complex

    @classmethod
    def cut(cls, image: Image, right: complex, left: complex, margin: float = 0.45) -> "Eyes":
        """Copy the eyes out of an image, with a margin in units of the distance between them."""
        part, right, left = round_eyes(image, right, left, margin)
        grey = to_grey(part) if pixels_of(part).size else np.zeros((1, 1), np.uint8)
        while abs(left - right) > _LONGEST_DISTANCE and min(grey.shape) > 1:
            grey, right, left = halved(grey), (right - 0.5 - 0.5j) / 2, (left - 0.5 - 0.5j) / 2
        return cls(grey, right, left)

    def crops(self) -> Array:
        """``(2, 24, 40)`` level crops: the right eye, and the left one mirrored to look like it."""
        step = (self.left - self.right) / _CROP_DISTANCE
        crops = np.empty((2, CROP_HEIGHT, CROP_WIDTH), np.uint8)
        for crop, centre, across in zip(crops, (self.right, self.left), (step, -step), strict=True):
            down = 1j * step
            first = centre - across * (CROP_WIDTH - 1) / 2 - down * (CROP_HEIGHT - 1) / 2
            matrix = [[across.real, down.real, first.real], [across.imag, down.imag, first.imag]]
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            size = (CROP_WIDTH, CROP_HEIGHT)
            cv2.warpAffine(self.pixels, np.array(matrix), size, crop, flags, cv2.BORDER_REPLICATE)
        return crops

    def shrunk(self, distance: float) -> "Eyes":
        """As a camera would see them that has only ``distance`` pixels between the eyes."""
        scale = min(1.0, distance / abs(self.left - self.right))
        pixels = cv2.resize(self.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        right, left = ((at + 0.5 + 0.5j) * scale - 0.5 - 0.5j for at in (self.right, self.left))
        return Eyes(pixels, right, left)
