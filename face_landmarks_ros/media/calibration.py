"""Reading ROS's ``camera_info``, without importing ROS."""

import math
from typing import Any, NamedTuple

import numpy as np

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.camera import Camera

INFO_TYPE = "sensor_msgs/msg/CameraInfo"
_SAME_SHAPE = 0.01  # aspect ratios that differ by less come from rounding a scaled size


class Calibration(NamedTuple):
    """What a ``camera_info`` means for frames of one size."""

    camera: Camera | None = None  # None if it is not calibrated, or unusable
    caveat: str = ""  # what had to be assumed, for the user


def info_topic(image_topic: str) -> str:
    """The topic beside a camera's images that holds its calibration."""
    return image_topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"


def is_rectified(image_topic: str) -> bool:
    """image_proc's convention: these have no distortion, and camera_info's P describes them."""
    return "rect" in image_topic.removesuffix("/compressed").rpartition("/")[2].split("_")


def read_calibration(info: Any, width: int, height: int, *, rectified: bool) -> Calibration:
    """The camera that takes frames of the given size, by a ``CameraInfo`` or ``None``."""
    try:
        camera = info and _sensor_camera(info, rectified=rectified)
        return _scaled(camera, info, width, height) if camera else Calibration()
    except InputError as error:
        return Calibration(None, f"using field_of_view, as camera_info is unusable: {error}")


def _sensor_camera(info: Any, *, rectified: bool) -> Camera | None:
    matrix = np.reshape(info.p, (3, 4)) if rectified and info.p[0] else np.reshape(info.k, (3, 3))
    if not matrix[0, 0]:
        return None
    distortion = () if rectified else tuple(map(float, info.d))
    fisheye = bool(distortion) and info.distortion_model in ("equidistant", "fisheye")
    if any(distortion) and not fisheye:
        known = ("plumb_bob", "rational_polynomial", "")
        if info.distortion_model not in known:
            raise InputError(f"the distortion model {info.distortion_model!r} is not supported")
    (fx, _, cx, *_), (_, fy, cy, *_), _ = matrix.tolist()
    distortion = distortion[:4] if fisheye else distortion if any(distortion) else ()
    return Camera(fx, fy, cx, cy, distortion, fisheye)


def _scaled(camera: Camera, info: Any, width: int, height: int) -> Calibration:
    """The calibration is for the whole sensor, of which a frame may be a scaled or binned part."""
    columns, rows = info.roi.width or info.width or width, info.roi.height or info.height or height
    across, down = width / columns, height / rows
    # A frame is stretched only by unequal binning, or to make a sensor's oblong pixels square.
    stretches = (1, (info.binning_y or 1) / (info.binning_x or 1), camera.fy / camera.fx)
    stretch = min(stretches, key=lambda each: abs(math.log(across / down / each)))
    caveat = ""
    if abs(math.log(across / down / stretch)) > _SAME_SHAPE:
        sizes = f"{columns}x{rows} pixels, and the frames have {width}x{height}"
        if (columns - rows) * (width - height) < 0:
            raise InputError(f"it is for {sizes}, so they may have been turned")
        across = down = max(width, height) / max(columns, rows)
        caveat = (
            f"camera_info is for {sizes}; assuming the same centre, and the same view along the "
            "longer side. Calibrate at this size for true distances"
        )
    scaled = Camera(
        camera.fx * across,
        camera.fy * down,
        (camera.cx - info.roi.x_offset - (columns - 1) / 2) * across + (width - 1) / 2,
        (camera.cy - info.roi.y_offset - (rows - 1) / 2) * down + (height - 1) / 2,
        camera.distortion,
        camera.fisheye,
    )
    return Calibration(scaled, caveat)
