"""Pictures, labels and messages for the tests."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from face_landmarks_ros.core.arrays import as_complex, as_xy
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.evaluation import clips
from face_landmarks_ros.labels.samples import read_samples

ROOT = Path(__file__).resolve().parent.parent


def copy_source(target):
    clutter = shutil.ignore_patterns(".*", "*.egg-info", "build", "install", "log", "*.work")
    return shutil.copytree(ROOT, target, ignore=clutter)


def scene(*placements, size=clips.VGA):
    """A frame with each (sprite, centre, size[, roll]) pasted over the ones before."""
    frame = clips.blank(size)
    for sprite, *placement in placements:
        sprite.paste(frame, *placement)
    return frame


def shape_of(face):
    return as_complex(face.points)


def apart(first, second):
    """The mean distance between two sets of points, in pixels."""
    return np.linalg.norm(np.asarray(first) - second, axis=-1).mean()


def samples(*folders):
    return [each for folder in folders for each in read_samples(folder, pytest.fail)]


def sprite_of(sample):
    image = sample.image
    image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
    return clips.Sprite(image, regions.box_rois(regions.bounding_boxes(sample.truth)))


def pts_text(shape):
    rows = "\n".join(f"{x + 1:.3f} {y + 1:.3f}" for x, y in as_xy(shape))
    return f"version: 1\nn_points: {len(shape)}\n{{\n{rows}\n}}\n"


def write_labelled(path, image, shape):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path.with_suffix(".png")), image)
    path.with_suffix(".pts").write_text(pts_text(shape))


BAYER = [f"bayer_{pattern}" for pattern in ("rggb", "bggr", "gbrg", "grbg")]
ENCODINGS = [
    *(
        f"{name}{bits}"
        for name in ("rgb", "bgr", "rgba", "bgra", "mono", *BAYER)
        for bits in (8, 16)
    ),
    *("8UC1", "8UC3", "16UC1", "uyvy", "yuv422", "yuyv", "yuv422_yuy2", "nv12", "nv21"),
]


def encoded(bgr, encoding, *, bits=16, big_endian=False, padding=0):
    """The fields of an Image message, made from each encoding's definition."""
    height, width = bgr.shape[:2]
    planes = dict(zip("bgr", np.moveaxis(bgr, -1, 0), strict=True))
    planes["a"] = np.full((height, width), 255, np.uint8)
    name = {"8UC1": "mono", "16UC1": "mono", "8UC3": "bgr"}.get(encoding, encoding.rstrip("168"))
    y, u, v = np.split(
        cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420).ravel(), np.array([4, 5]) * height * width // 4
    )
    y, u, v = y.reshape(height, width), u.reshape(height // 2, -1), v.reshape(height // 2, -1)
    if name == "mono":
        pixels = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    elif name in BAYER:
        pixels = np.empty((height, width), np.uint8)
        for (row, column), colour in zip(np.ndindex(2, 2), name[-4:], strict=True):
            pixels[row::2, column::2] = planes[colour][row::2, column::2]
    elif encoding in ("nv12", "nv21"):
        pixels = np.r_[y, np.dstack((u, v) if encoding == "nv12" else (v, u)).reshape(-1, width)]
    elif "y" in encoding:
        colour = np.dstack((u, v)).reshape(-1, width).repeat(2, 0)
        pixels = np.dstack((colour, y) if encoding in ("uyvy", "yuv422") else (y, colour))
    else:
        pixels = np.dstack([planes[channel] for channel in name])
    if "16" in encoding:
        pixels = np.rint(pixels * ((2**bits - 1) / 255)).astype(">u2" if big_endian else "<u2")
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    return SimpleNamespace(
        height=height,
        width=width,
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=rows.shape[1],
        data=rows.tobytes(),
    )
