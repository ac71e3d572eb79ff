"""The 68-point iBUG mark-up. Right and left are the subject's own."""

import numpy as np

from face_landmarks_ros.core.arrays import Array

POINTS = 68

JAW = slice(0, 17)
RIGHT_BROW = slice(17, 22)
LEFT_BROW = slice(22, 27)
NOSE_BRIDGE = slice(27, 31)
NOSE_BASE = slice(31, 36)
RIGHT_EYE = slice(36, 42)
LEFT_EYE = slice(42, 48)
OUTER_LIPS = slice(48, 60)
INNER_LIPS = slice(60, 68)
LIPS = slice(48, 68)
CHIN = slice(7, 10)

EYES = (RIGHT_EYE, LEFT_EYE)
OPEN_CONTOURS = (JAW, RIGHT_BROW, LEFT_BROW, NOSE_BRIDGE, NOSE_BASE)
CLOSED_CONTOURS = (RIGHT_EYE, LEFT_EYE, OUTER_LIPS, INNER_LIPS)

SELLION = 27
NOSE_TIP = 30

# For each point, the one that takes its place in a mirror.
MIRROR = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40,
    54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1,
]  # fmt: skip


def _part_means() -> Array:
    """The matrix that averages over each part of the face that can move on its own."""
    parts = (JAW, RIGHT_BROW, LEFT_BROW, slice(27, 36), LIPS)
    means = np.zeros((POINTS, POINTS), np.float32)
    for part in (*parts, RIGHT_EYE, LEFT_EYE):
        means[part, part] = 1 / (part.stop - part.start)
    return means


PART_MEANS = _part_means()


def mirrored(shapes: Array) -> Array:
    """Reflect ``(..., 68)`` shapes in the line x = 0, keeping the points' meanings."""
    reflected: Array = -np.conj(shapes[..., MIRROR])
    return reflected


def eye_distance(shapes: Array) -> Array:
    """The distance between the outer eye corners of ``(..., 68)`` shapes."""
    distance: Array = np.abs(shapes[..., 45] - shapes[..., 36])
    return distance


def eye_openings(shapes: Array) -> Array:
    """The gap between the lids over the eye's width, ``(..., 2)``: the right eye, then the left."""
    eyes = shapes[..., 36:48].reshape(*shapes.shape[:-1], 2, 6)
    gaps = np.abs(eyes[..., 1:3] - eyes[..., :3:-1]).mean(-1)
    openings: Array = gaps / (np.abs(eyes[..., 3] - eyes[..., 0]) + 1e-9)
    return openings


def pupils(shapes: Array) -> Array:
    """The centres of the right and the left eye, ``(..., 2)``."""
    return np.stack([shapes[..., RIGHT_EYE].mean(-1), shapes[..., LEFT_EYE].mean(-1)], -1)
