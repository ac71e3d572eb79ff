"""Checking a JPEG or PNG file before it is decoded.

OpenCV allocates whatever size a header claims, and some versions fill the rest of a JPEG that
was cut short with grey.
"""

import struct

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.pixels import check_size

PNG = b"\x89PNG\r\n\x1a\n"
JPEG = b"\xff\xd8"
_START_OF_FRAME = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_START_OF_SCAN = 0xDA
_END_OF_IMAGE = b"\xff\xd9"


def check_header(data: bytes, limit: int) -> None:
    """Refuse a PNG or JPEG that is cut short or declares more than ``limit`` pixels."""
    try:
        if data.startswith(PNG):
            width, height = struct.unpack_from(">II", data, 16)
            check_size(width, height, limit)
        elif data.startswith(JPEG):
            _check_jpeg(data, limit)
    except InputError:
        raise
    except (struct.error, ValueError) as error:
        raise InputError("the image is damaged: its data is cut short") from error


def _check_jpeg(data: bytes, limit: int) -> None:
    at, marker = len(JPEG), 0
    while marker != _START_OF_SCAN:
        at = data.index(b"\xff", at)
        marker, length = struct.unpack_from(">BH", data, at + 1)
        if marker in _START_OF_FRAME:
            height, width = struct.unpack_from(">HH", data, at + 5)
            check_size(width, height, limit)
        at += 1 if marker in (0, 0xFF) else 2 + length
    data.rindex(_END_OF_IMAGE, at)
