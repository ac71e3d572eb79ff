"""Scaling 16-bit pixels, of which a camera often uses only 10 or 12 bits, to 8 bits."""

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError

_FALL = 0.99  # a frame, while a stream uses under a quarter of its range


class HeldRange:
    """The range of one stream's 16-bit values, which changes without a jump in brightness.

    It starts as the even number of bits that the first frame uses. It then widens just enough
    for a brighter frame, and narrows slowly once the frames have become dark. A frame that it
    would leave almost black, as when a camera is set to fewer bits, starts it afresh.
    """

    def __init__(self) -> None:
        self._white = 0.0

    def to_eight_bits(self, image: Array) -> Array:
        """The stream's next frame as uint8. One that is uint8 already is returned as it is."""
        if image.dtype == np.uint8:
            return image
        if image.dtype != np.uint16:
            raise InputError(f"the image holds {image.dtype} values, not 8 or 16-bit ones")
        peak = max(_peak(image), 255)
        bits = peak.bit_length()
        held = self._white if 0 < self._white < 16 * peak else (1 << (bits + bits % 2)) - 1
        self._white = max(peak, held * _FALL if held > 4 * peak else held)
        return cv2.convertScaleAbs(image, alpha=255 / self._white)


def to_eight_bits(image: Array) -> Array:
    """A single uint8 or uint16 picture as uint8, scaled by the bits that it really uses."""
    return HeldRange().to_eight_bits(image)


def _peak(image: Array) -> int:
    """The brightest value that fills a small patch, as hot pixels, rows and columns do not."""
    step = min(8, 1 + min(image.shape[:2]) // 128)
    samples = np.ascontiguousarray(image[::step, ::step])
    return int(
        cv2.erode(samples, np.ones((2, 2), np.uint8), borderType=cv2.BORDER_REFLECT_101).max()
    )
