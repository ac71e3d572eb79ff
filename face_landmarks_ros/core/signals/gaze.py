"""Where a person looks, from their eyes and their head's pose.

Angles are pairs in radians, to the right and upwards, from the line between the face and the lens.
Right is the way from the person's right eye to their left, so the pair rolls with the head.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.face import HeadPose
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.signals.eyes import Eyes

# The eye's corners lie ahead of the eyeball's centre, so a turn of the head shifts the iris between
# them by about this share of what a turn of the gaze does. The network estimates the rest.
HEAD_SHARE = 0.5
_EYEBALL_RADIUS, _PUPIL_ABOVE_CORNERS = 0.012, 0.001  # metres
# The eyes are read from this many pixels apart, and up to this turn of the head from the lens.
_LEAST_DISTANCE, _MOST_TURN = 16, math.radians(55)

# Blendshapes of the eyes' turn in the head. They reach 1 a little beyond the most that eyes can.
FROM_GAZE = tuple(
    f"eyeLook{way}{side}" for side in ("Right", "Left") for way in ("In", "Out", "Up", "Down")
)
_FULL_TURN = math.radians(60)


class Gaze(NamedTuple):
    """Where one face looks."""

    direction: Array  # (3,) in the camera's optical frame
    from_eyes: bool
    eye_contact: float
    blinks: Array  # (2,) the right and the left eye's


@dataclass(frozen=True)
class ContactCurve:
    """The probability of eye contact, as a logistic function of the distance from some angles."""

    centre: Array
    intercept: Array
    slope: Array

    def __call__(self, angles: Array) -> float:
        logit = float(self.intercept) + float(self.slope) * math.hypot(*angles - self.centre)
        return 0.5 + 0.5 * math.tanh(logit / 2)


@dataclass(frozen=True)
class EyeContact:
    """The curves for a gaze that was read from the eyes, and for a head's direction."""

    by_eyes: ContactCurve
    by_head: ContactCurve


@dataclass(frozen=True)
class GazeModel:
    """The eye network, and what its angles say of eye contact."""

    graph: Graph
    contact: EyeContact

    def estimate(self, eyes: Eyes, pose: HeadPose, blinks: Array) -> Gaze:
        """One face's gaze, given the ``blinks`` that its points show; NaN for a hidden eye."""
        frame = lens_frame(pose)
        head = to_angles(frame.dot(pose.rotation[:, 0]))
        if is_readable(eyes, head):
            outputs = read_eyes(self.graph, eyes)
            # The points and the pixels miss different shut eyes, so either may tell of one.
            blinks = 1 - (1 - blinks) * (1 - outputs[:, 3])
            if (usable := blinks < 0.5).any():
                angles = gaze_angles(outputs, head, usable)
                contact = self.contact.by_eyes(angles)
                return Gaze(to_direction(angles).dot(frame), True, contact, blinks)
        awake = 1 - float(np.nan_to_num(blinks).min())
        return Gaze(pose.rotation[:, 0].copy(), False, awake * self.contact.by_head(head), blinks)


def is_readable(eyes: Eyes, head: Array) -> bool:
    """Whether eyes are large enough, and turned towards the lens enough, for the network."""
    return abs(eyes.left - eyes.right) >= _LEAST_DISTANCE and math.hypot(*head) < _MOST_TURN


def read_eyes(graph: Graph, eyes: Eyes) -> Array:
    """For the right and the left eye: two angles, their weight, and how shut it is from 0 to 1."""
    outputs: Array = graph(eyes.crops()[None])[0][0]
    return outputs


def gaze_angles(outputs: Array, head: Array, usable: Array | bool = True) -> Array:
    """The gaze from the head's angles, and from those of the right and left eye that are usable."""
    weights = outputs[:, 2] * usable
    angles: Array = weights.dot(outputs[:, :2]) / weights.sum() + HEAD_SHARE * head
    return angles


def lens_frame(pose: HeadPose) -> Array:
    """The frame of the angles, as rows: along the eyes, down the face, and away from the lens."""
    away = pose.position / math.hypot(*pose.position)
    along = pose.points[45] - pose.points[36]
    along -= along.dot(away) * away
    (a, b, c), (x, y, z) = away.tolist(), (along / (math.hypot(*along) + 1e-12)).tolist()
    return np.array([[x, y, z], [b * z - c * y, c * x - a * z, a * y - b * x], [a, b, c]])


def to_angles(direction: Array) -> Array:
    """The angles of a vector in that frame."""
    x, y, z = direction.tolist()
    return np.array([math.atan2(x, -z), math.atan2(-y, math.hypot(x, z))])


def to_direction(angles: Array) -> Array:
    """The unit vector that has some angles."""
    right, up = angles.tolist()
    level = math.cos(up)
    return np.array([math.sin(right) * level, -math.sin(up), -math.cos(right) * level])


def look_weights(gaze: Gaze, pose: HeadPose) -> list[float]:
    """The weights ``FROM_GAZE``; NaN for an eye that was not read."""
    out, left, up = gaze.direction.dot(pose.rotation).tolist()
    left, up = math.atan2(left, out), math.atan2(up, math.hypot(out, left))
    return [
        min(max(turn / _FULL_TURN, 0.0), 1.0) if gaze.from_eyes and blink < 0.5 else math.nan
        for inwards, blink in zip((left, -left), gaze.blinks.tolist(), strict=True)
        for turn in (inwards, -inwards, up, -up)
    ]


def pupil_points(pose: HeadPose, direction: Array) -> Array:
    """The right and the left pupil, ``(2, 3)`` in metres, for a direction of gaze."""
    out, _, up = pose.rotation.T
    middles = pose.points[36:46:3].reshape(2, 2, 3).mean(1) + _PUPIL_ABOVE_CORNERS * up
    pupils: Array = middles + _EYEBALL_RADIUS * (direction - HEAD_SHARE * out)
    return pupils
