"""Square ROIs on an image, and boxes.

An ROI is two complex numbers, ``(centre, axis)``. The ROI's own coordinates run from
-1 to 1 over its crop, and its point ``z`` is the image's point ``centre + axis * z``. So
``abs(axis)`` is half the side, and the angle of ``axis`` is the clockwise roll.
"""

import numpy as np

from face_landmarks_ros.core.arrays import Array, as_flat, as_xy, lengths
from face_landmarks_ros.core.geometry.markup import POINTS

# An ROI's side over its face's size, which is the longer side of the box round the points.
MARGIN = 1.28
# The size of a face in the coordinates of its own ROI.
FACE_SIZE = 2 / MARGIN

_MEAN = np.full((POINTS, 1), 1 / POINTS, np.complex64)
_CENTRE_AND_SIDES = np.kron([[1, -MARGIN], [1, MARGIN]], np.eye(2) / 2).astype(np.float32)


def make_rois(centres: Array, axes: Array) -> Array:
    """Join ``(...)`` centres and axes into ``(..., 2)`` ROIs."""
    rois = np.empty((*np.shape(axes), 2), np.complex64)
    rois[..., 0], rois[..., 1] = centres, axes
    return rois


def rolled_rois(rois: Array, degrees: Array) -> Array:
    """Each ROI turned about its centre by each of the angles, ROI by ROI."""
    turns = make_rois(np.ones(len(degrees)), np.exp(1j * np.radians(degrees)))
    rolled: Array = (rois[..., None, :] * turns).reshape(-1, 2)
    return rolled


def to_image(shapes: Array, rois: Array) -> Array:
    """Take ``(..., n)`` points from their ``(..., 2)`` ROIs to the image."""
    points: Array = rois[..., :1] + rois[..., 1:] * shapes
    return points


def to_roi(shapes: Array, rois: Array) -> Array:
    """Take ``(..., n)`` points from the image into ``(..., 2)`` ROIs."""
    points: Array = (shapes - rois[..., :1]) / rois[..., 1:]
    return points


def bounding_boxes(shapes: Array) -> Array:
    """The ``(..., 4)`` boxes x0, y0, x1, y1 round ``(..., n)`` points."""
    points = np.sort(as_xy(shapes), axis=-2)  # far quicker than min and max along this axis
    return np.concatenate([points[..., 0, :], points[..., -1, :]], -1)


def box_rois(boxes: Array) -> Array:
    """Upright ROIs for the faces that fill ``(..., 4)`` boxes."""
    rois: Array = boxes.dot(_CENTRE_AND_SIDES).astype(np.float32, copy=False)
    np.maximum(rois[..., 2], rois[..., 3], out=rois[..., 2])
    rois[..., 3] = 0
    return rois.view(np.complex64)


def face_boxes(rois: Array) -> Array:
    """The upright ``(..., 4)`` squares that the faces of ``(..., 2)`` ROIs fill."""
    half = np.abs(rois[..., 1:]) * (FACE_SIZE / 2 * (1 + 1j))
    return bounding_boxes(rois[..., :1] + half * np.array([-1, 1]))


def aligned_rois(shapes: Array, reference: Array) -> Array:
    """The ROIs in which ``(..., 68)`` shapes are upright, centred and of ``FACE_SIZE``.

    The roll is the one that best aligns the upright, zero-mean ``reference`` with a shape.
    Centre and size come from the bounding box, since a fitted scale shrinks as a head turns.
    """
    alignment = _alignment(shapes, reference)
    rois: Array = box_rois(bounding_boxes(shapes / alignment)) * alignment
    return rois


def normalised(shapes: Array, reference: Array) -> tuple[Array, Array]:
    """``(n, 68)`` shapes as ``(n, 136)`` floats without place, size and roll; and that roll.

    The roll is the angle of a complex number.
    """
    centred = shapes - shapes.dot(_MEAN)
    alignment = _alignment(centred, reference)
    flat = as_flat(centred / alignment)
    return flat / (lengths(flat)[:, None] + 1e-20), alignment[:, 0]


def _alignment(shapes: Array, reference: Array) -> Array:
    alignment: Array = shapes.dot(reference.conj())[..., None] + 1e-20
    return alignment


def overlaps(first: Array, second: Array) -> Array:
    """The ``(n, m)`` intersections over union of ``(n, 4)`` and ``(m, 4)`` boxes."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    shared = np.maximum(np.minimum(first[:, None, 2:], second[:, 2:]) - low, 0).prod(-1)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(-1) for boxes in (first, second)]
    ratio: Array = shared / (areas[0][:, None] + areas[1] - shared)
    return ratio


def same_place(first: Array, second: Array) -> Array:
    """For ``(n, m)`` pairs of ROIs, whether they lie too close to show two faces."""
    apart = np.abs(first[:, None, 0] - second[:, 0])
    same: Array = apart < 0.55 * np.maximum(np.abs(first[:, None, 1]), np.abs(second[:, 1]))
    return same
