"""The results."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.geometry.regions import bounding_boxes
from face_landmarks_ros.core.geometry.rotations import FACE_AXES, to_angles, to_quaternion

if TYPE_CHECKING:
    from face_landmarks_ros.core.signals.reading import Reading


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
    """A head in the camera's optical frame: x right, y down, z ahead, in metres."""

    position: Array  # (3,) the sellion, at the top of the nose
    rotation: Array  # (3, 3); its columns point out of the face, to its left, and to the scalp
    points: Array  # (68, 3)
    # From an average head's size, from a depth image, or from the size that earlier ones showed.
    distance_source: Literal["assumed", "measured", "remembered"] = "assumed"

    @property
    def angles(self) -> Array:
        """Pitch, yaw and roll in degrees; all zero when the face is square to the camera.

        They are positive for looking up, turning to the image's left and leaning clockwise.
        """
        return to_angles(self.rotation @ FACE_AXES.T)

    @property
    def quaternion(self) -> Array:
        """The rotation as x, y, z, w."""
        return to_quaternion(self.rotation)


@dataclass(frozen=True, eq=False)
class Face:
    """One face in one image. Expression and gaze are None if the models lack them."""

    id: int  # stays with a person in a stream; in a photo it is the place in the list
    points: Array  # (68, 2) x, y in iBUG order; (0, 0) is the centre of the top-left pixel
    confidence: Array  # (68,) the probability that a point is right to 8% of eye distance
    score: float  # 0 to 1: the probability that this is a face, and fitted properly
    pose: HeadPose | None  # None only from version-1 models that had no 3D points
    candidates: Sequence[Candidate]
    visibility: Array  # (68,) the probability that a point is seen: not covered or turned away
    _reading: "Reading | None" = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, object]:
        """The candidates are worked out, so that no model goes with them."""
        return vars(self) | {"candidates": tuple(self.candidates)}

    @property
    def box(self) -> Array:
        """The box x0, y0, x1, y1 round the points."""
        return bounding_boxes(as_complex(self.points))

    @property
    def expression(self) -> dict[str, float] | None:
        """Blendshape weights from 0 to 1, by ARKit's names; NaN where their points are hidden."""
        return self._reading.expression if self._reading else _missing()

    @property
    def gaze(self) -> Array | None:
        """Where the person looks, as a unit vector in the camera's optical frame."""
        return self._reading.gaze.direction if self._reading else _missing()

    @property
    def gaze_from_eyes(self) -> bool | None:
        """False where the eyes are too small, shut or hidden, and the gaze is the head's own."""
        return self._reading.gaze.from_eyes if self._reading else _missing()

    @property
    def eye_contact(self) -> float | None:
        """The probability that the person looks at the camera."""
        return self._reading.gaze.eye_contact if self._reading else _missing()


@cache
def _missing() -> Any:
    """None, with a warning the first time."""
    logging.getLogger("face_landmarks_ros").warning(
        "the model folder has no models for expression and gaze, so those outputs are empty; "
        "train it with 'signals' in the recipe, or with --from shipped"
    )
