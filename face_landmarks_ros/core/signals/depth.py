"""A head's true size, and so its true distance, from a depth image."""

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.pixels import Image

_INNER = slice(17, 68)  # the jaw's points lie on the outline, where the background shows
_LEAST_POINTS = 10
_TOLERANCE = 0.012, 0.01  # between the points of one face: metres, and a share of the distance
_LARGEST_HEAD = 1.4  # times the average; what would need a larger one lies behind the face


def checked_depth(depth: object, image: Image) -> Array | None:
    """Return an image's depth, if it has one, as an ``(h, w)`` array; or refuse it."""
    if depth is None:
        return None
    if not isinstance(depth, np.ndarray):
        raise InputError(f"depth must be a NumPy array, not {type(depth).__name__}")
    if depth.dtype.kind != "f" and depth.dtype.str[1:] != "u2":
        raise InputError(f"depth must be uint16 millimetres or float metres, not {depth.dtype}")
    pixels = depth[..., 0] if depth.shape[2:] == (1,) else depth
    height, width = image.shape[:2]
    if (
        pixels.ndim != 2
        or not pixels.size
        or abs(pixels.shape[1] * height / (pixels.shape[0] * width) - 1) > 0.01
    ):
        raise InputError(
            f"depth must be registered to the {width}x{height} image, with its size or its "
            f"proportions, but has the shape {depth.shape}"
        )
    return pixels


def head_scale(
    depth: Array, image_width: int, points: Array, assumed: Array, visibility: Array
) -> float | None:
    """How much larger than the average a head is; None if too few of its points have a depth.

    ``points`` are its ``(68, 2)`` pixels, and ``assumed`` their depths on an average head. The
    face is the furthest surface on which enough points agree, as a hand can only be nearer.
    """
    places = np.floor((points[_INNER] + 0.5) * (depth.shape[1] / image_width)).astype(int)
    used = ((places >= 0) & (places < depth.shape[::-1])).all(1) & (visibility[_INNER] > 0.5)
    metres = depth[places[used, 1], places[used, 0]] * (1 if depth.dtype.kind == "f" else 0.001)
    scales = metres / assumed[_INNER][used]
    scales = np.sort(scales[(scales > 0) & (scales < _LARGEST_HEAD)])  # without holes: 0, NaN, inf
    tolerance = _TOLERANCE[0] / assumed[_INNER].mean() + _TOLERANCE[1]
    agreeing = np.abs(scales[:, None] - scales) < tolerance
    support = agreeing.sum(1)
    (supported,) = np.nonzero(support >= _LEAST_POINTS)
    if not len(supported):
        return None
    centre = (support * agreeing[supported[-1]]).argmax()  # that surface's densest place
    return float(scales[agreeing[centre]].mean())
