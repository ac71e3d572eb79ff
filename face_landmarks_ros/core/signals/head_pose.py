"""Head pose and metric points from a shape.

The rotation is regressed from the shape, where the usual search for the best projection has two
answers and flips between them. Distance then follows from the size of an average head.
"""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.face import HeadPose
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.geometry.camera import Camera
from face_landmarks_ros.core.geometry.regions import normalised
from face_landmarks_ros.core.geometry.rotations import FACE_AXES, from_vector

# Brows, nose and eyes: the points that the jaw does not move.
RIGID = slice(17, 48)


@dataclass(frozen=True)
class HeadModel:
    """An average head, and a regression with one hidden layer from shapes to rotation vectors."""

    head: Array  # (68, 3) metres, square to the camera, with the rigid points centred
    hidden_weights: Array
    hidden_bias: Array
    output_weights: Array
    output_bias: Array

    def estimate(self, shapes: Array, reference: Array, camera: Camera) -> list[HeadPose]:
        """The poses of the heads that show ``(n, 68)`` shapes in an image."""
        rays = camera.rays(shapes.ravel()).reshape(*shapes.shape, 3)
        # Seen from a camera turned towards the face, perspective is close to a plain scaling.
        views = np.array([_towards(x, y) for x, y, _ in rays[:, markup.SELLION].tolist()])
        turned = rays @ views
        seen = as_complex(turned[..., :2] / turned[..., 2:])

        upright, turns = normalised(seen, reference)
        hidden = np.tanh(upright @ self.hidden_weights + self.hidden_bias)
        vectors = (hidden @ self.output_weights + self.output_bias).astype(float)
        rotations = np.array(list(map(_rolled, vectors, turns.tolist())))

        heads = self.head @ rotations.transpose(0, 2, 1)
        outlines = as_complex(heads[:, RIGID, :2])
        distances = np.array(list(map(_distance, outlines, seen[:, RIGID])))
        points = rays * ((distances[:, None] + heads[..., 2]) / turned[..., 2])[..., None]
        axes = views @ rotations @ FACE_AXES
        return list(map(HeadPose, points[:, markup.SELLION], axes, points))


def _towards(x: float, y: float) -> Array:
    """The least rotation that turns the optical axis to the point (x, y, 1)."""
    off_axis = math.hypot(x, y) + 1e-12
    angle = math.atan(off_axis) / off_axis
    return from_vector(np.array([-y * angle, x * angle, 0.0]))


def _rolled(vector: Array, turn: complex) -> Array:
    rotation: Array = from_vector(np.array([0.0, 0.0, cmath.phase(turn)])) @ from_vector(vector)
    return rotation


def _distance(outline: Array, seen: Array) -> float:
    """How far off a centred outline in metres must be, to look as large as it is seen."""
    return float(np.vdot(outline, outline).real / abs(np.vdot(outline, seen)))
