"""Head pose and metric points from a shape.

The rotation is regressed from the shape, where the usual search for the best projection has two
answers and flips between them. Distance then follows from the size of an average head.
"""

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

    def estimate(self, shape: Array, reference: Array, camera: Camera) -> HeadPose:
        """The pose of the head that shows a ``(68,)`` shape in an image."""
        rays = camera.rays(shape)
        # Seen from a camera turned towards the face, perspective is close to a plain scaling.
        view = _towards(*rays[markup.SELLION, :2].tolist())
        turned = rays.dot(view)
        depths = turned[:, 2]
        seen = as_complex(turned[:, :2] / turned[:, 2:])

        (upright,), (turn,) = normalised(seen[None], reference)
        hidden = np.tanh(upright.dot(self.hidden_weights) + self.hidden_bias)
        vector = hidden.dot(self.output_weights) + self.output_bias
        rotation = _roll(complex(turn)).dot(from_vector(vector.astype(float)))

        head = self.head.dot(rotation.T)
        outline = as_complex(head[RIGID, :2])  # it is centred, and in metres
        distance = np.vdot(outline, outline).real / abs(np.vdot(outline, seen[RIGID]))
        points = rays * ((distance + head[:, 2]) / depths)[:, None]
        return HeadPose(points[markup.SELLION], view.dot(rotation).dot(FACE_AXES), points)


def _towards(x: float, y: float) -> Array:
    """The least rotation that turns the optical axis to the point (x, y, 1)."""
    z = 1 / math.hypot(x, y, 1)
    x, y, k = x * z, y * z, 1 / (1 + z)
    return np.array([[1 - k * x * x, -k * x * y, x], [-k * x * y, 1 - k * y * y, y], [-x, -y, z]])


def _roll(turn: complex) -> Array:
    """The rotation about the optical axis by a complex number's angle."""
    cos, sin = turn.real / abs(turn), turn.imag / abs(turn)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
