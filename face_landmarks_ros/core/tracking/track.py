"""What is known of one person in a stream."""

from typing import NamedTuple

from face_landmarks_ros.core.alignment.fit import Fit
from face_landmarks_ros.core.alignment.fitter import Refined
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.model_folder import Limits, Models
from face_landmarks_ros.core.shape_model.chains import Chains
from face_landmarks_ros.core.signals.person import Person
from face_landmarks_ros.core.tracking.motion import Motion
from face_landmarks_ros.core.tracking.reidentification import Appearance
from face_landmarks_ros.core.tracking.shape_filter import ShapeFilter, likely_moves

# A stream gives the detector thousands of chances to err, so a doubtful face must last these
# seconds to be confirmed.
_TENTATIVE = 0.19
_CLEAR = 0.6  # the mean confidence from which a face is not doubtful


class Observation(NamedTuple):
    """A fit as one track sees it."""

    fit: Fit
    hidden: Array | None  # (68,) what the track has seen clearly and this fit does not show
    similarity: float
    texture: Array | None  # None if the face looks unchanged


class Track:
    """One person's face. It is tentative until it has an id, and lost while it is not seen."""

    def __init__(self, models: Models, fit: Fit, now: float) -> None:
        self.id: int | None = None
        self.born = now
        self.ambiguous = False  # whether it began where a lost person could be
        self.lost_since: float | None = None
        self.fit = fit
        self.appearance = Appearance(models.embedder, fit)
        self.motion = Motion(fit.roi, now)
        self.shape = ShapeFilter(fit.measurement, likely_moves(models))
        self.measurement = fit.measurement  # the last, joined with the memory
        self.chains = Chains()
        self.refined: Refined | None = None  # the last fit's result, which flow starts from
        self.fitted, self.anchor = now, fit.roi  # its time, and the ROI that was kept then
        self.person = Person()
        self._seconds = 0.0  # between the last two observations

    def is_alive(self, now: float, memory: float) -> bool:
        """Whether the face is still worth looking for. A tentative one has only a short time."""
        lost_for = now - (self.lost_since or now)
        if self.id is None:
            return max(lost_for, self.motion.seen - self.born) < _TENTATIVE
        return lost_for <= memory

    def is_confirmed(self, confidence: Array, min_score: float) -> bool:
        """A new face must be clear or have lasted; and both, if it may be a lost person's."""
        signs = confidence.mean() >= _CLEAR, self.motion.seen - self.born >= _TENTATIVE
        return (all if self.ambiguous else any)(signs) and self.fit.score >= min_score

    def observe(self, fit: Fit, limits: Limits) -> Observation:
        """Compare a fit with what is known of this person."""
        hidden = self.shape.hidden(fit.measurement, float(limits.hidden))
        return Observation(fit, hidden, *self.appearance.compare(fit, hidden))

    def update(self, observation: Observation, now: float) -> None:
        """Take an observation of this person."""
        fit, hidden, _, texture = observation
        self.move(fit, now)
        self.fitted, self.anchor = now, self.motion.predicted_roi(now)
        self.measurement = self.shape.update(self.fit.measurement, hidden, self._seconds)
        if texture is not None:
            self.appearance.update(self.fit, texture, self._seconds, clear=hidden is None)

    def move(self, fit: Fit, now: float) -> None:
        """Take the place of a fit, which may be an earlier one that flow has carried."""
        self.fit, self.lost_since, self._seconds = fit, None, now - self.motion.seen
        self.motion.update(fit.aligned_roi, now)

    def smoothed(self, result: Refined, strength: float) -> Refined:
        """This frame's result, steadied by the earlier ones. Its arrays are the caller's."""
        half_side = abs(self.motion.axis)
        shape = self.shape.smoothed(result.shape, half_side, self._seconds, strength)
        return Refined(result.fit, shape, result.confidence.copy(), result.visibility.copy())
