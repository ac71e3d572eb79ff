"""What is known of one person in a stream."""

import math
from typing import NamedTuple

from face_landmarks_ros.core.alignment.fit import Fit
from face_landmarks_ros.core.alignment.fitter import Refined
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.shape_model.chains import Chains
from face_landmarks_ros.core.tracking.motion import Motion
from face_landmarks_ros.core.tracking.reidentification import Embedder, texture
from face_landmarks_ros.core.tracking.shape_filter import ShapeFilter

# A stream gives the detector thousands of chances to err, so a doubtful face must last these
# seconds to be confirmed.
TENTATIVE = 0.12
_USUAL_LOOK = 0.5  # seconds over which the texture is averaged


class Observation(NamedTuple):
    """A fit, with what tells whose it is."""

    fit: Fit
    texture: Array

    @classmethod
    def of(cls, fit: Fit, embedder: Embedder) -> "Observation":
        return cls(fit, texture(fit.crop, fit.measurement.shapes[0], embedder.mesh))


class Track:
    """One person's face. It is tentative until it has an id, and lost while it is not seen."""

    def __init__(self, observation: Observation, now: float) -> None:
        self.id: int | None = None
        self.born = now
        self.lost_since: float | None = None
        self.last = observation
        self.usual_texture = observation.texture
        self.motion = Motion(observation.fit.roi, now)
        self.shape = ShapeFilter(observation.fit.measurement)
        self.measurement = observation.fit.measurement  # the last, joined with the memory
        self.chains = Chains()
        self._seconds = 0.0  # between the last two observations

    def is_alive(self, now: float, memory: float) -> bool:
        """Whether the face is still worth looking for. A tentative one has only a short time."""
        lost_for = now - (self.lost_since or now)
        if self.id is None:
            return max(lost_for, self.motion.seen - self.born) < TENTATIVE
        return lost_for <= memory

    def update(self, observation: Observation, hidden: Array | None, now: float) -> None:
        """Take an observation of this person, in which some points may be hidden."""
        self._seconds = now - self.motion.seen
        self.last, self.lost_since = observation, None
        self.motion.update(observation.fit.aligned_roi, now)
        self.measurement = self.shape.update(observation.fit.measurement, hidden, self._seconds)
        if hidden is None:
            change = observation.texture - self.usual_texture
            self.usual_texture = self.usual_texture + change * -math.expm1(
                -self._seconds / _USUAL_LOOK
            )

    def smoothed(self, result: Refined, strength: float) -> Refined:
        """This frame's result, steadied by the earlier ones."""
        half_side = abs(self.motion.axis)
        shape = self.shape.smoothed(result.shape, half_side, self._seconds, strength)
        return Refined(result.fit, shape, result.confidence, result.visibility)
