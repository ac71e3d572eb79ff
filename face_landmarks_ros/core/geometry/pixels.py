"""Checking a caller's image, and cutting grey crops out of it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError

MAX_PIXELS = 2**27  # 134 million: above any phone's photo
_TO_GREY = {3: cv2.COLOR_BGR2GRAY, 4: cv2.COLOR_BGRA2GRAY}
# Bilinear sampling aliases when it steps further than this, in source pixels.
_LONGEST_STEP = 1.5


class Unconverted(NamedTuple):
    """A frame in a camera's own layout, such as RGB or YUYV, turned grey only where it is read."""

    pixels: Array  # (h, w, channels) uint8
    conversion: int  # OpenCV's code; it must act on each pixel alone, unlike Bayer's

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape


# An array is grey, BGR or BGRA.
type Image = Array | Unconverted


def checked_image(image: object) -> Image:
    """Return ``image`` as an ``(h, w)``, ``(h, w, 3)`` or ``(h, w, 4)`` array, or refuse it."""
    if isinstance(image, Unconverted):
        return image
    if not isinstance(image, np.ndarray):
        hint = " (cv2.imread returns None for a file that it cannot read)" if image is None else ""
        raise InputError(f"the image must be a NumPy array, not {type(image).__name__}{hint}")
    if image.dtype != np.uint8:
        raise InputError(f"the image must be uint8 (0 to 255), not {image.dtype}")
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if image.ndim != 2 and (image.ndim != 3 or image.shape[2] not in _TO_GREY):
        raise InputError(
            "the image must have the shape (height, width) for grey, (height, width, 3) for BGR "
            f"or (height, width, 4) for BGRA, not {image.shape}"
        )
    check_size(image.shape[1], image.shape[0])
    return image


def check_size(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    """Refuse an image that is empty or has more than ``limit`` pixels."""
    if width * height == 0:
        raise InputError(f"the image is empty: {width}x{height} pixels")
    if width * height > limit:
        raise InputError(f"the image has {width}x{height} pixels; the limit is {limit:,} in all")


def pixels_of(image: Image) -> Array:
    """An image's array, in whichever layout it has."""
    return image.pixels if isinstance(image, Unconverted) else image


def to_grey(image: Image, part: Array | None = None) -> Array:
    """An image as grey; or a ``part``, which was cut or scaled from its pixels."""
    pixels = pixels_of(image) if part is None else part
    if isinstance(image, Unconverted):
        return cv2.cvtColor(pixels, image.conversion)
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, _TO_GREY[pixels.shape[2]])


def halved(image: Array) -> Array:
    """The means of 2x2 blocks. An odd last row or column is dropped."""
    height, width = image.shape[0] // 2, image.shape[1] // 2
    even = image[: 2 * height, : 2 * width]
    return cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)


def middle(picture: Array) -> Array:
    """The part of an aligned crop that its face fills."""
    edge = len(picture) // 4
    return picture[edge:-edge, edge:-edge]


def contrast(picture: Array) -> float:
    """The standard deviation of the face in an aligned crop."""
    return float(cv2.meanStdDev(middle(picture))[1].item())


def crop(image: Image, roi: Array, size: int, *, grey: bool = True) -> Array:
    """Cut an ROI out of an image, as ``size`` x ``size`` pixels; black beyond the image.

    Only the pixels under the ROI are read. A large face is first averaged in blocks, on a
    grid that is fixed to the image so that a moving ROI adds no noise of its own.
    """
    centre, axis = roi.tolist()
    step = 2 * axis / size
    halvings = max(0, math.ceil(math.log2(abs(step) / _LONGEST_STEP)))
    block = 1 << halvings
    reach = abs(axis.real) + abs(axis.imag) + block
    left, top = (max(0, int(at - reach)) // block * block for at in (centre.real, centre.imag))
    right, bottom = (max(0, int(at + reach) + block + 1) for at in (centre.real, centre.imag))
    region = pixels_of(image)[top:bottom, left:right]
    if min(region.shape[:2]) < block:
        return np.zeros((size, size) if grey else (size, size, *image.shape[2:]), np.uint8)
    if grey:
        region = to_grey(image, region)
    for _ in range(halvings):
        region = halved(region)
    first = centre - step * (size - 1) / 2 * (1 + 1j)
    first = (first - complex(left, top) - (block - 1) / 2 * (1 + 1j)) / block
    step /= block
    matrix = np.array([[step.real, -step.imag, first.real], [step.imag, step.real, first.imag]])
    return cv2.warpAffine(
        region, matrix, (size, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )


def to_crop_pixels(shapes: Array, size: int) -> Array:
    """Take points from an ROI's coordinates to the pixels of its crop."""
    points: Array = shapes * (size / 2) + (size - 1) / 2 * (1 + 1j)
    return points


def from_crop_pixels(points: Array, size: int) -> Array:
    """Take points from the pixels of a crop to its ROI's coordinates."""
    shapes: Array = (points - (size - 1) / 2 * (1 + 1j)) / (size / 2)
    return shapes
