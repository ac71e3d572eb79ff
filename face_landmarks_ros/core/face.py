"""The results."""

from dataclasses import dataclass

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.geometry.regions import bounding_boxes
from face_landmarks_ros.core.geometry.rotations import FACE_AXES, to_angles


@dataclass(frozen=True, eq=False)
class Candidate:
    """The cascade's result from one starting pose. Deviations are shares of the face's size."""

    start: int
    points: Array  # (68, 2)
    appearance: float  # Psi: the error that the image round the points suggests
    shape: float  # Theta: the distance from the shape's reconstruction
    ranking: float  # Psi + lambda * Theta; the lowest wins
    stages: int  # fewer for a candidate that was dropped early
    chosen: bool


@dataclass(frozen=True, eq=False)
class HeadPose:
    """A head of average size in the camera's optical frame: x right, y down, z ahead, in metres."""

    position: Array  # (3,) the sellion, at the top of the nose
    rotation: Array  # (3, 3); its columns point out of the face, to its left, and to the scalp
    points: Array  # (68, 3)

    @property
    def angles(self) -> Array:
        """Pitch, yaw and roll in degrees; all zero when the face is square to the camera.

        They are positive for looking up, turning to the image's left and leaning clockwise.
        """
        return to_angles(self.rotation @ FACE_AXES.T)

    @property
    def quaternion(self) -> Array:
        """The rotation as x, y, z, w."""
        vector = cv2.Rodrigues(self.rotation)[0].ravel()
        angle = np.linalg.norm(vector)
        return np.append(vector * np.sinc(angle / (2 * np.pi)) / 2, np.cos(angle / 2))


@dataclass(frozen=True, eq=False)
class Face:
    """One face in one image."""

    id: int  # stays with a person in a stream; in a photo it is the place in the list
    points: Array  # (68, 2) x, y in iBUG order; (0, 0) is the centre of the top-left pixel
    confidence: (
        Array  # (68,) the probability that a point is within 8% of eye distance of the truth
    )
    score: float  # 0 to 1: the probability that this is a face, and fitted properly
    pose: HeadPose | None  # None only from version-1 models that had no 3D points
    candidates: tuple[Candidate, ...]
    visibility: Array  # (68,) the probability that a point is seen: not covered or turned away

    @property
    def box(self) -> Array:
        """The box x0, y0, x1, y1 round the points."""
        return bounding_boxes(as_complex(self.points))
