"""Reading ROS image messages, without importing ROS."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.pixels import Image, Unconverted, check_size, to_grey
from face_landmarks_ros.media.bit_depth import HeldRange
from face_landmarks_ros.media.headers import JPEG, PNG, check_header

MAX_FRAME_PIXELS = 8192 * 4320
IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
DERIVED_TOPICS = ("/debug_image", "/cropped", "/aligned")  # the ends of our own image topics


class _Layout(NamedTuple):
    channels: int
    depth: int = 1  # bytes per value
    to_grey: int | None = None  # None where the tracker takes the pixels as they are
    to_bgr: int | None = None
    planar: bool = False  # half as many rows again hold the colour


def _layouts() -> dict[str, _Layout]:
    layouts = {
        "mono": _Layout(1),
        "bgr": _Layout(3),
        "bgra": _Layout(4, 1, None, cv2.COLOR_BGRA2BGR),
        "rgb": _Layout(3, 1, cv2.COLOR_RGB2GRAY, cv2.COLOR_RGB2BGR),
        "rgba": _Layout(4, 1, cv2.COLOR_RGBA2GRAY, cv2.COLOR_RGBA2BGR),
        # ROS names a pattern by its first two rows, and OpenCV by the middle of its second.
        "bayer_rggb": _Layout(1, 1, cv2.COLOR_BayerBG2GRAY, cv2.COLOR_BayerBG2BGR),
        "bayer_bggr": _Layout(1, 1, cv2.COLOR_BayerRG2GRAY, cv2.COLOR_BayerRG2BGR),
        "bayer_gbrg": _Layout(1, 1, cv2.COLOR_BayerGR2GRAY, cv2.COLOR_BayerGR2BGR),
        "bayer_grbg": _Layout(1, 1, cv2.COLOR_BayerGB2GRAY, cv2.COLOR_BayerGB2BGR),
    }
    known: dict[str, _Layout] = {}
    for depth in (1, 2):
        known |= {
            f"{name}{8 * depth}": each._replace(depth=depth) for name, each in layouts.items()
        }
        for layout in (layouts["mono"], layouts["bgr"], layouts["bgra"]):
            known[f"{8 * depth}uc{layout.channels}"] = layout._replace(depth=depth)
    uyvy = _Layout(2, 1, cv2.COLOR_YUV2GRAY_UYVY, cv2.COLOR_YUV2BGR_UYVY)
    yuyv = _Layout(2, 1, cv2.COLOR_YUV2GRAY_YUY2, cv2.COLOR_YUV2BGR_YUY2)
    return known | {
        "uyvy": uyvy,
        "yuv422": uyvy,
        "yuyv": yuyv,
        "yuv422_yuy2": yuyv,
        "nv12": _Layout(1, 1, None, cv2.COLOR_YUV2BGR_NV12, planar=True),
        "nv21": _Layout(1, 1, None, cv2.COLOR_YUV2BGR_NV21, planar=True),
    }


_LAYOUTS = _layouts()
_DEPTH_LAYOUTS = {"16uc1": _Layout(1, 2), "mono16": _Layout(1, 2), "32fc1": _Layout(1, 4)}


def seconds(header: Any) -> float:
    """A header's stamp."""
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9)


def read_frame(message: Any, *, colour: bool = False, held: HeldRange | None = None) -> Array:
    """The pixels of an ``Image`` or ``CompressedImage``, as grey, BGR or BGRA.

    That is a view of the message's buffer where possible. With ``colour`` the result is BGR,
    unless the frame is grey. ``held`` is the range of the stream's 16-bit values.
    """
    image, conversion = _pixels(message, held or HeldRange(), colour=colour)
    return image if conversion is None else cv2.cvtColor(image, conversion)


def view_frame(message: Any, held: HeldRange) -> Image:
    """A frame for the tracker, which converts only the RGB or YUV pixels that it reads."""
    image, conversion = _pixels(message, held, colour=False)
    if conversion is None:
        return image
    is_bayer = image.ndim == 2  # a pixel's grey then depends on its neighbours
    return cv2.cvtColor(image, conversion) if is_bayer else Unconverted(image, conversion)


def view_depth(message: Any) -> Array:
    """A depth image's uint16 millimetres or float32 metres."""
    layout = _DEPTH_LAYOUTS.get(message.encoding.lower())
    if layout is None:
        raise InputError(f"its encoding is {message.encoding!r}, and must be 16UC1 or 32FC1")
    return _view(message, np.frombuffer(message.data, np.uint8), layout)


def _pixels(message: Any, held: HeldRange, *, colour: bool) -> tuple[Array, int | None]:
    """A message's 8-bit pixels, and the OpenCV conversion that they still need."""
    data = np.frombuffer(message.data, np.uint8)
    if hasattr(message, "format"):
        return held.to_eight_bits(_decoded(message, data, colour=colour)), None
    layout = _LAYOUTS.get(message.encoding.lower())
    if layout is None:
        raise InputError(
            f"unknown encoding {message.encoding!r}; use an 8 or 16-bit mono, RGB, BGR or Bayer "
            "one, or YUV 4:2:2, NV12 or NV21"
        )
    image = held.to_eight_bits(_view(message, data, layout))
    if colour:
        return image, layout.to_bgr
    return image[: message.height], layout.to_grey


def _decoded(message: Any, data: Array, *, colour: bool) -> Array:
    encoded = data.tobytes()
    if not encoded.startswith((JPEG, PNG)):
        raise InputError(f"the data of format {message.format!r} is neither JPEG nor PNG")
    check_header(encoded, MAX_FRAME_PIXELS)
    # A JPEG holds its grey ready. The PNG decoder would round it differently from a raw frame's.
    as_grey = encoded.startswith(JPEG) and not colour
    channels = cv2.IMREAD_GRAYSCALE if as_grey else cv2.IMREAD_ANYCOLOR
    image = cv2.imdecode(data, channels | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION)
    if image is None:
        raise InputError("the image is damaged, and cannot be decoded")
    return image if colour else to_grey(image)


def _view(message: Any, data: Array, layout: _Layout) -> Array:
    width, height, encoding = message.width, message.height, message.encoding
    check_size(width, height, MAX_FRAME_PIXELS)
    if (layout.channels == 2 and width % 2) or (layout.planar and (width % 2 or height % 2)):
        raise InputError(f"{encoding} shares colour between pixels, so cannot be {width}x{height}")
    if encoding.startswith("bayer") and min(width, height) < 3:
        raise InputError(f"{width}x{height} pixels are too few for a Bayer pattern")
    rows = height * 3 // 2 if layout.planar else height
    pixel = layout.channels * layout.depth
    step = message.step or width * pixel
    if layout.planar and step * height == len(data) == width * rows:
        step = width  # some drivers count the colour plane in the step
    if step < width * pixel:
        raise InputError(f"the step of {step} bytes is too short for {width} {encoding} pixels")
    needed = step * (rows - 1) + width * pixel
    if len(data) < needed:
        raise InputError(
            f"the buffer is short: {len(data)} bytes, where {width}x{height} {encoding} with a "
            f"step of {step} needs {needed}"
        )
    kind = "f4" if layout.depth == 4 else f"u{layout.depth}"
    stored = np.dtype((">" if message.is_bigendian else "<") + kind)
    shape, strides = (rows, width, layout.channels), (step, pixel, layout.depth)
    image: Array = np.ndarray(shape, stored, data, strides=strides)
    if layout.depth == 2:
        image = np.require(image, np.uint16, ["ALIGNED"])
    return image[..., 0] if layout.channels == 1 else image
