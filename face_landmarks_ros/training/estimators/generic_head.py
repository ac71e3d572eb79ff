"""Head poses for data that has no 3D points: its own frontal shape, at the depths of an adult's."""

import numpy as np

from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.signals.head_pose import RIGID

# Metres between an average adult's outer eye corners.
EYE_DISTANCE = 0.09
# Rough millimetres in front of the outer eye corners, for the points of the right half.
_AHEAD = {
    0: -55, 1: -53, 2: -51, 3: -46, 4: -36, 5: -22, 6: -8, 7: 4, 8: 8,
    17: 2, 18: 11, 19: 17, 20: 20, 21: 21,
    27: 20, 28: 27, 29: 35, 30: 39, 31: 21, 32: 25, 33: 27,
    36: 0, 37: 7, 38: 8, 39: 5, 40: 7, 41: 5,
    48: 9, 49: 19, 50: 26, 51: 27, 57: 24, 58: 23, 59: 18,
    60: 10, 61: 22, 62: 24, 66: 23, 67: 22,
}  # fmt: skip
# The jaw's points follow the outline, not the skull, and the lower lip moves.
_STEADY = np.r_[RIGID, 48:55, 8]


def generic_head(frontal: Array) -> Array:
    """``(68, 3)`` metres in the camera's optical frame, from an upright frontal shape."""
    depths = np.zeros(markup.POINTS)
    points = np.array(list(_AHEAD))
    depths[points] = depths[markup.MIRROR[points]] = np.array(list(_AHEAD.values())) / -1000
    head = np.c_[as_xy(frontal) * EYE_DISTANCE / markup.eye_distance(frontal), depths]
    centred: Array = head - head[RIGID].mean(0)
    return centred


def fitted_rotation(head: Array, shape: Array) -> Array:
    """The rotation under which a head, seen from afar, best covers a shape."""
    solid, seen = (each[_STEADY] - each[_STEADY].mean(0) for each in (head, as_xy(shape)))
    rotation, scale = np.eye(3), 0.0
    for _ in range(30):  # the depths that are not seen are taken from the last estimate
        filled = np.c_[seen, scale * solid @ rotation[2]]
        left, spreads, right = np.linalg.svd(filled.T @ solid)
        rotation = left * [1, 1, np.linalg.det(left @ right)] @ right
        scale = spreads.sum() / (solid * solid).sum()
    return rotation
