"""A face's expression and gaze, worked out when they are first read."""

import math
from dataclasses import dataclass
from functools import cached_property

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.face import HeadPose
from face_landmarks_ros.core.geometry.pixels import Image
from face_landmarks_ros.core.signals.expression import FROM_POINTS, ExpressionModel, beyond_rest
from face_landmarks_ros.core.signals.eyes import Eyes, eye_centres, round_eyes
from face_landmarks_ros.core.signals.gaze import FROM_GAZE, Gaze, GazeModel, look_weights

BLENDSHAPES = FROM_POINTS + FROM_GAZE


@dataclass(frozen=True)
class SignalModels:
    """The part of a model folder that reads expression and gaze."""

    expression: ExpressionModel
    gaze: GazeModel


class Reading:
    """Copies the little that it needs, so its results are the same however late it is read."""

    def __init__(
        self,
        models: SignalModels,
        image: Image,
        shape: Array,
        visibility: Array,
        pose: HeadPose,
        rest: Array,
    ) -> None:
        self._models, self._pose, self._rest = models, pose, rest
        self._shape, self._visibility = shape.copy(), visibility.copy()
        self._eyes = round_eyes(image, *eye_centres(shape))

    def __getstate__(self) -> dict[str, object]:
        """The results stand in for the models and the pixels."""
        return {"gaze": self.gaze, "expression": self.expression}

    @cached_property
    def gaze(self) -> Gaze:
        return self._models.gaze.estimate(Eyes.cut(*self._eyes), self._pose, self._weights[:2])

    @cached_property
    def expression(self) -> dict[str, float]:
        weights = self.gaze.blinks.tolist() + self._weights[2:].tolist()
        return dict(zip(BLENDSHAPES, weights + look_weights(self.gaze, self._pose), strict=True))

    @cached_property
    def _weights(self) -> Array:
        """Those ``FROM_POINTS``, which begin with the blinks."""
        position, upwards = self._pose.position, self._pose.rotation[:, 2]
        nod = math.asin(0.999 * upwards.dot(position) / math.hypot(*position))
        weights = self._models.expression.weights(self._shape, self._visibility, nod)
        return beyond_rest(weights, self._rest)
