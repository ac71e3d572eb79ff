"""Reading ROS's ``camera_info``, without importing ROS."""

from typing import Any

import numpy as np

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.camera import Camera


def info_topic(image_topic: str) -> str:
    """The topic beside a camera's images that holds its calibration."""
    return image_topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"


def is_rectified(image_topic: str) -> bool:
    """image_proc's convention: these have no distortion, and camera_info's P describes them."""
    return "rect" in image_topic.removesuffix("/compressed").rpartition("/")[2].split("_")


def read_camera(info: Any, width: int, height: int, *, rectified: bool) -> Camera | None:
    """The camera that takes frames of the given size; None if it is not calibrated."""
    matrix = np.reshape(info.p, (3, 4)) if rectified and info.p[0] else np.reshape(info.k, (3, 3))
    if not matrix[0, 0]:
        return None
    distortion = () if rectified else tuple(map(float, info.d))
    fisheye = bool(distortion) and info.distortion_model in ("equidistant", "fisheye")
    if any(distortion) and not fisheye:
        known = ("plumb_bob", "rational_polynomial", "")
        if info.distortion_model not in known:
            raise InputError(f"the distortion model {info.distortion_model!r} is not supported")
    # The calibration is for the whole sensor, of which a frame may be a scaled or binned part.
    across = width / (info.roi.width or info.width or width)
    down = height / (info.roi.height or info.height or height)
    (fx, _, cx, *_), (_, fy, cy, *_), _ = matrix.tolist()
    return Camera(
        fx * across,
        fy * down,
        (cx - info.roi.x_offset + 0.5) * across - 0.5,
        (cy - info.roi.y_offset + 0.5) * down - 0.5,
        distortion[:4] if fisheye else distortion if any(distortion) else (),
        fisheye,
    )
