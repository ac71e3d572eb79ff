"""Finding files, and reading pictures and text."""

import re
from pathlib import Path

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.pixels import MAX_PIXELS, check_size
from face_landmarks_ros.media.bit_depth import to_eight_bits
from face_landmarks_ros.media.headers import check_header

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
_MAX_BYTES = 2**30


def find_files(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    """The files at any depth in ``folder`` with one of ``suffixes``; 2 sorts before 10.

    Hidden files and folders, such as the ``._name.jpg`` that macOS leaves, are passed over.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    found = (
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(24), str(path)))


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def read_image(path: Path) -> Array:
    """Read a picture as uint8 grey or BGR, turned upright as its EXIF data says."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path}: over {_MAX_BYTES:,} bytes, too large for a picture")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    try:
        return decode_image(data)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def decode_image(
    data: bytes, *, grey: bool = False, as_stored: bool = False, limit: int = MAX_PIXELS
) -> Array:
    """Decode a picture file to uint8 grey or BGR; ``as_stored`` ignores its EXIF orientation."""
    if not data:
        raise InputError("the file is empty")
    check_header(data, limit)
    flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_ANYCOLOR)
    flags |= cv2.IMREAD_IGNORE_ORIENTATION if as_stored else 0
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error as error:
        raise InputError(f"the image cannot be decoded: {error.err}") from error
    if image is None:
        raise InputError("the image is damaged, or in no format that OpenCV reads")
    check_size(image.shape[1], image.shape[0], limit)
    return to_eight_bits(image)


def write_image(path: Path, image: Array) -> None:
    """Write a picture in the format that its suffix names, making its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imencode(path.suffix, image)[1].tofile(path)
