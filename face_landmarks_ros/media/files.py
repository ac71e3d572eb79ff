"""Finding files, and reading and writing them whole."""

import logging
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.media.pictures import decode_picture

IMAGE_SUFFIXES = frozenset({
    ".apng", ".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".j2k", ".jfif", ".jp2", ".jpe",
    ".jpeg", ".jpg", ".mpo", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff",
    ".webp",
})  # fmt: skip
VIDEO_SUFFIXES = frozenset({
    ".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".dv", ".f4v", ".flv", ".h264", ".h265",
    ".hevc", ".ivf", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4",
    ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".qt", ".ts", ".vob", ".webm", ".wmv", ".y4m",
})  # fmt: skip
# Many of the raw formats would pass for TIFF files, and give only their thumbnails.
_UNREAD_SUFFIXES = frozenset({
    ".arw", ".cr2", ".cr3", ".dcm", ".dng", ".exr", ".hdr", ".jxl", ".nef", ".orf", ".pef", ".psd",
    ".raf", ".raw", ".rw2", ".srw", ".xcf",
})  # fmt: skip
# A folder of pictures is searched for all these, so that read_image names what it cannot read.
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | _UNREAD_SUFFIXES
_MAX_BYTES = 2**30
_LOG = logging.getLogger(__name__)


def find_files(
    folder: Path,
    suffixes: frozenset[str],
    on_error: Callable[[InputError], None] = _LOG.warning,
) -> list[Path]:
    """The files at any depth in ``folder`` with one of ``suffixes``; 2 sorts before 10.

    Links are followed, but each folder is searched once, under its own name if it has one here.
    A subfolder that cannot be listed and a link to nothing go to ``on_error``. Hidden files and
    folders, such as the ``._name.jpg`` that macOS leaves, are passed over.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    found, waiting, seen = [], deque([folder]), set(folder.resolve().parents)
    while waiting:
        if (real := (current := waiting.popleft()).resolve()) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(current), key=lambda entry: entry.name)
        except OSError as error:
            on_error(InputError(f"{current}: {error.strerror}"))
            continue
        for entry in (each for each in entries if not each.name.startswith(".")):
            path = current / entry.name
            if entry.is_dir(follow_symlinks=False):
                waiting.appendleft(path)
            elif entry.is_symlink() and os.path.isdir(path):
                waiting.append(path)
            elif path.suffix.lower() in suffixes:
                found.append(path)
            elif entry.is_symlink() and not os.path.exists(path):
                on_error(InputError(f"{path}: a link to {path.readlink()}, which is not there"))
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
        if (suffix := path.suffix.lower()) in VIDEO_SUFFIXES:
            raise InputError("a video, where only pictures are read")
        if suffix in _UNREAD_SUFFIXES:
            raise InputError(f"{suffix} pictures are not read; export it as JPEG or PNG")
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"over {_MAX_BYTES:,} bytes, too large for a picture")
        return decode_picture(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file to write, which becomes ``path`` once it is whole. Makes the folder too.

    If the writing fails, what was at ``path`` stays, and the error names it.
    """
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".partial-{os.urandom(6).hex()}{path.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_char_device() or target.is_fifo():  # such as /dev/null, which must stay
            yield path
        else:
            yield partial
            partial.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_file(path: Path, data: bytes) -> None:
    """Write all of a file, or leave what was there."""
    with replacing(path) as partial:
        partial.write_bytes(data)


def write_image(path: Path, image: Array) -> None:
    """Write a picture in the format that its suffix names."""
    encoded, data = cv2.imencode(path.suffix, image)
    if not encoded:
        raise InputError(f"{path}: cannot hold {image.shape[1]}x{image.shape[0]} pixels")
    write_file(path, data.tobytes())
