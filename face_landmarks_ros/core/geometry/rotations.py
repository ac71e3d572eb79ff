"""Head angles, in AFLW2000-3D's convention, as rotations in the camera's optical frame."""

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array

# The REP-155 axes of a face that is square to the camera, as columns.
FACE_AXES = np.array([[0.0, 1, 0], [0, 0, -1], [-1, 0, 0]])
_SIGNS = np.array([-1, 1, 1])


def from_vector(vector: Array) -> Array:
    """The rotation about a vector by its length in radians."""
    return cv2.Rodrigues(vector)[0]


def to_quaternion(rotation: Array) -> Array:
    """A rotation as x, y, z, w."""
    vector = cv2.Rodrigues(rotation)[0].ravel()
    angle = np.linalg.norm(vector)
    return np.append(vector * np.sinc(angle / (2 * np.pi)) / 2, np.cos(angle / 2))


def from_angles(angles: Array) -> Array:
    """The rotation that takes a frontal head to a pitch, yaw and roll in degrees."""
    about_x, about_y, about_z = map(from_vector, np.diag(np.radians(angles * _SIGNS)))
    rotation: Array = about_x @ about_y @ about_z
    return rotation


def to_angles(rotation: Array) -> Array:
    """The inverse of ``from_angles``, with the yaw within 90 degrees."""
    about_x = np.arctan2(-rotation[1, 2], rotation[2, 2])
    about_y = np.arcsin(np.clip(rotation[0, 2], -1, 1))
    about_z = np.arctan2(-rotation[0, 1], rotation[0, 0])
    angles: Array = np.degrees([about_x, about_y, about_z]) * _SIGNS
    return angles
