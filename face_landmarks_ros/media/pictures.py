"""Decoding picture files. Pillow is imported on first use, as the camera node does without it."""

import io
import warnings
from typing import Any

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.pixels import MAX_PIXELS, check_size
from face_landmarks_ros.media.bit_depth import to_eight_bits
from face_landmarks_ros.media.headers import check_header

# OpenCV decodes these a sixth faster than Pillow does, and keeps all the bits of 16-bit colour.
_BY_OPENCV = frozenset({"JPEG", "MPO", "PNG", "PPM", "WEBP"})
_BY_PILLOW = frozenset({"AVIF", "BMP", "GIF", "HEIF", "JPEG2000", "TGA", "TIFF", "WEBP"})
_OPENCV_FLAGS = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
_ORIENTATION, _BITS_PER_SAMPLE = 0x0112, 0x0102  # EXIF tags


def decode_picture(data: bytes) -> Array:
    """A file's first picture as uint8 grey or BGR, upright. Its size is checked beforehand."""
    from PIL import Image

    if not data:
        raise InputError("the file is empty")
    check_header(data, MAX_PIXELS)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of odd metadata, and of sizes within our own limit
            with _opened(data) as picture:
                check_size(*picture.size)
                return to_eight_bits(_pixels(picture, data))
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"the image has over {MAX_PIXELS:,} pixels, the limit") from error
    except Exception as error:  # each format's decoder has its own
        raise InputError(f"the image is damaged: {error}") from error


def turn_upright(image: Array, orientation: int) -> Array:
    """Turn and mirror stored pixels as an EXIF orientation, 1 to 8, says."""
    if orientation in (5, 6, 7, 8):
        image = cv2.transpose(image)
    axis = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return image if axis is None else cv2.flip(image, axis)


def _opened(data: bytes) -> Any:
    from PIL import Image, UnidentifiedImageError

    is_avif = data[4:11] == b"ftypavi"
    if data[4:8] == b"ftyp" and data[8:11] in (b"hei", b"hev", b"mif", b"msf"):
        try:
            from pillow_heif import register_heif_opener
        except ImportError as error:
            raise InputError("HEIC pictures need a decoder: pip install pillow-heif") from error
        register_heif_opener()
    try:
        # Unless told, Pillow tries some forty other formats first.
        return Image.open(io.BytesIO(data), formats=["WEBP"] if data[8:12] == b"WEBP" else None)
    except UnidentifiedImageError as error:
        cause = (
            "Pillow is too old: AVIF needs 11.3" if is_avif else "in no format that Pillow reads"
        )
        raise InputError(f"the image is damaged, or {cause}") from error


def _pixels(picture: Any, data: bytes) -> Array:
    from PIL import Image, ImageOps

    kind = picture.format
    if kind == "TIFF" and picture.mode[:3] == "RGB" and 16 in picture.tag_v2[_BITS_PER_SAMPLE]:
        return _decoded_by_opencv(data)  # which always turns a TIFF upright
    if kind in _BY_OPENCV and not (kind == "WEBP" and picture.is_animated):
        try:  # PNG's own getexif would decode the whole picture
            orientation = Image.Image.getexif(picture).get(_ORIENTATION, 1)
        except Exception:  # a viewer shows a picture with spoiled EXIF data as it is stored
            orientation = 1
        return turn_upright(_decoded_by_opencv(data), orientation)
    if kind not in _BY_PILLOW:
        raise InputError(f"{kind} pictures are not read; export it as JPEG or PNG")
    picture.load()
    picture = ImageOps.exif_transpose(picture)
    if picture.mode in ("L", "I", "F") or picture.mode.startswith("I;16"):
        grey = np.array(picture)
        return grey.astype(grey.dtype.newbyteorder("="))
    return cv2.cvtColor(np.asarray(picture.convert("RGB")), cv2.COLOR_RGB2BGR)


def _decoded_by_opencv(data: bytes) -> Array:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), _OPENCV_FLAGS)
    if image is None:
        raise InputError("the image is damaged, and cannot be decoded")
    return image
