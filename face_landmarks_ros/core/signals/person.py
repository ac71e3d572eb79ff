"""What a stream has shown of one person: their resting face, and the size of their head."""

import math
from typing import Literal

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.face import HeadPose
from face_landmarks_ros.core.signals.expression import FROM_POINTS, ExpressionModel, next_rest

_REST_PERIOD = 0.5  # seconds between looks at the face, which cost a little even if nobody reads
_SCALE_MEMORY = 60  # measurements


class Person:
    """Learns from frame to frame. ``rest`` is replaced and never changed, as faces keep it."""

    def __init__(self) -> None:
        self.rest = np.zeros(len(FROM_POINTS))
        self._scale = 1.0  # of their head, against the average
        self._looks = self._measurements = 0
        self._last_look = -math.inf

    def watch(self, model: ExpressionModel, shape: Array, visibility: Array, now: float) -> None:
        """Learn the resting face from a frame at ``now`` seconds, if it is time to."""
        if now - self._last_look >= _REST_PERIOD:
            if self._looks:  # the first frame is read as a photo is
                weights, known = model.weights(shape, visibility), self._looks * _REST_PERIOD
                self.rest = next_rest(self.rest, weights, _REST_PERIOD, known)
            self._looks, self._last_look = self._looks + 1, now

    def placed(self, pose: HeadPose, measured: float | None) -> HeadPose:
        """An average head's pose, for the scale that is measured now or else was before."""
        if measured:
            self._measurements = min(self._measurements + 1, _SCALE_MEMORY)
            self._scale += (measured - self._scale) / self._measurements
        elif not self._measurements:
            return pose
        scale = measured or self._scale
        source: Literal["measured", "remembered"] = "measured" if measured else "remembered"
        return HeadPose(scale * pose.position, pose.rotation, scale * pose.points, source)
