"""Square windows on an image, and boxes.

A window is two complex numbers, ``(centre, axis)``. The window's own coordinates run from
-1 to 1 over its crop, and its point ``z`` is the image's point ``centre + axis * z``. So
``abs(axis)`` is half the side, and the angle of ``axis`` is the clockwise roll.
"""

import numpy as np

from face_landmarks_ros.core.arrays import Array, as_flat, as_xy, lengths
from face_landmarks_ros.core.markup import POINTS

# A window's side over its face's size, which is the longer side of the box round the points.
MARGIN = 1.28
# The size of a face in the coordinates of its own window.
FACE_SIZE = 2 / MARGIN

_MEAN = np.full((POINTS, 1), 1 / POINTS, np.complex64)
_CENTRE_AND_SIDES = np.kron([[1, -MARGIN], [1, MARGIN]], np.eye(2) / 2).astype(np.float32)


def make_windows(centres: Array, axes: Array) -> Array:
    """Join ``(...)`` centres and axes into ``(..., 2)`` windows."""
    windows = np.empty((*np.shape(axes), 2), np.complex64)
    windows[..., 0], windows[..., 1] = centres, axes
    return windows


def rolled_windows(windows: Array, degrees: Array) -> Array:
    """Each window turned about its centre by each of the angles, window by window."""
    turns = make_windows(np.ones(len(degrees)), np.exp(1j * np.radians(degrees)))
    rolled: Array = (windows[..., None, :] * turns).reshape(-1, 2)
    return rolled


def to_image(shapes: Array, windows: Array) -> Array:
    """Take ``(..., n)`` points from their ``(..., 2)`` windows to the image."""
    points: Array = windows[..., :1] + windows[..., 1:] * shapes
    return points


def to_window(shapes: Array, windows: Array) -> Array:
    """Take ``(..., n)`` points from the image into ``(..., 2)`` windows."""
    points: Array = (shapes - windows[..., :1]) / windows[..., 1:]
    return points


def bounding_boxes(shapes: Array) -> Array:
    """The ``(..., 4)`` boxes x0, y0, x1, y1 round ``(..., n)`` points."""
    points = np.sort(as_xy(shapes), axis=-2)  # far quicker than min and max along this axis
    return np.concatenate([points[..., 0, :], points[..., -1, :]], -1)


def box_windows(boxes: Array) -> Array:
    """Upright windows for the faces that fill ``(..., 4)`` boxes."""
    windows: Array = (boxes @ _CENTRE_AND_SIDES).astype(np.float32, copy=False)
    np.maximum(windows[..., 2], windows[..., 3], out=windows[..., 2])
    windows[..., 3] = 0
    return windows.view(np.complex64)


def face_boxes(windows: Array) -> Array:
    """The upright ``(..., 4)`` squares that the faces of ``(..., 2)`` windows fill."""
    half = np.abs(windows[..., 1:]) * (FACE_SIZE / 2 * (1 + 1j))
    return bounding_boxes(windows[..., :1] + half * np.array([-1, 1]))


def level_windows(shapes: Array, reference: Array) -> Array:
    """The windows in which ``(..., 68)`` shapes are upright, centred and of ``FACE_SIZE``.

    The roll is the one that best aligns the upright, zero-mean ``reference`` with a shape.
    Centre and size come from the bounding box, since a fitted scale shrinks as a head turns.
    """
    alignment = _alignment(shapes, reference)
    windows: Array = box_windows(bounding_boxes(shapes / alignment)) * alignment
    return windows


def normalised(shapes: Array, reference: Array) -> tuple[Array, Array]:
    """``(n, 68)`` shapes as ``(n, 136)`` floats without place, size and roll; and that roll.

    The roll is the angle of a complex number.
    """
    centred = shapes - shapes @ _MEAN
    alignment = _alignment(centred, reference)
    flat = as_flat(centred / alignment)
    return flat / (lengths(flat)[:, None] + 1e-20), alignment[:, 0]


def _alignment(shapes: Array, reference: Array) -> Array:
    alignment: Array = (shapes @ reference.conj())[..., None] + 1e-20
    return alignment


def overlaps(first: Array, second: Array) -> Array:
    """The ``(n, m)`` intersections over union of ``(n, 4)`` and ``(m, 4)`` boxes."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    shared = np.maximum(np.minimum(first[:, None, 2:], second[:, 2:]) - low, 0).prod(-1)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(-1) for boxes in (first, second)]
    ratio: Array = shared / (areas[0][:, None] + areas[1] - shared)
    return ratio


def same_place(first: Array, second: Array) -> Array:
    """For ``(n, m)`` pairs of windows, whether they lie too close to show two faces."""
    apart = np.abs(first[:, None, 0] - second[:, 0])
    same: Array = apart < 0.55 * np.maximum(np.abs(first[:, None, 1]), np.abs(second[:, 1]))
    return same
