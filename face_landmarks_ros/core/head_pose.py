"""Head pose and metric points from a shape.

The rotation is regressed from the shape, where the usual search for the best projection has two
answers and flips between them. Distance then follows from the size of an average head.
"""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from face_landmarks_ros.core import markup
from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.camera import Camera
from face_landmarks_ros.core.face import HeadPose
from face_landmarks_ros.core.geometry import normalised
from face_landmarks_ros.core.rotations import FACE_AXES, from_vector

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
        x, y, _ = rays[markup.SELLION].tolist()
        off_axis = math.hypot(x, y) + 1e-12
        angle = math.atan(off_axis) / off_axis
        view = from_vector(np.array([-y * angle, x * angle, 0.0]))
        turned = rays @ view
        seen = as_complex(turned[:, :2] / turned[:, 2:])

        upright, turn = normalised(seen[None], reference)
        hidden = np.tanh(upright[0] @ self.hidden_weights + self.hidden_bias)
        vector = (hidden @ self.output_weights + self.output_bias).astype(float)
        rotation = from_vector(np.array([0.0, 0.0, cmath.phase(turn[0])])) @ from_vector(vector)

        head = self.head @ rotation.T
        outline = as_complex(head[RIGID, :2])
        distance = np.vdot(outline, outline).real / abs(np.vdot(outline, seen[RIGID]))
        points = rays * ((distance + head[:, 2]) / turned[:, 2])[:, None]
        return HeadPose(points[markup.SELLION], view @ rotation @ FACE_AXES, points)
