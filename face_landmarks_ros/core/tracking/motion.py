"""Where a tracked face is expected, and how unsure that is."""

import math

import numpy as np

from face_landmarks_ros.core.arrays import Array

# Seconds between the frames of an ordinary camera.
USUAL_PERIOD = 1 / 30
_GATE = 3.0  # standard deviations from its predicted place, beyond which a face is not a track's
# Seconds over which the velocity is averaged, and for which a face is taken to keep it.
_INERTIA, _COASTING = 0.08, 0.2
# The standard deviation of a predicted place in half-sides of its ROI, and its growth a second.
_SPREAD, _SPREAD_RATE = 0.5, 3.0
# An ROI stays where it is until its face has moved by this many half-sides, since a crop that
# followed every tremor of the points would add to it.
_DEAD_BAND = 0.03


class Motion:
    """A constant-velocity filter on a face's aligned ROI."""

    def __init__(self, roi: Array, now: float) -> None:
        self.centre, self.axis = roi.tolist()
        self.seen = now
        self._velocity = 0j  # pixels a second

    def predicted(self, now: float) -> tuple[complex, complex, float]:
        """The ROI's centre and axis, and the standard deviation of the centre in pixels."""
        unseen = now - self.seen
        shift = self._velocity * min(unseen, _COASTING)
        spread = abs(self.axis) * (_SPREAD + _SPREAD_RATE * unseen) + abs(shift)
        return self.centre + shift, self.axis, spread

    def predicted_roi(self, now: float) -> Array:
        """The ROI in which the face is expected."""
        return np.array(self.predicted(now)[:2], np.complex64)

    def update(self, roi: Array, now: float) -> None:
        """Take the ROI in which the face was seen."""
        centre, axis = roi.tolist()
        if abs(centre - self.centre) + abs(axis - self.axis) < _DEAD_BAND * abs(axis):
            centre, axis = self.centre, self.axis
        seconds = now - self.seen
        gain = 1 - math.exp(-seconds / _INERTIA)
        self._velocity += gain * ((centre - self.centre) / max(seconds, 0.01) - self._velocity)
        self.centre, self.axis, self.seen = centre, axis, now

    def rescale(self, scale: float) -> None:
        """Follow a change of the frames' size."""
        self.centre, self.axis, self._velocity = self.centre * scale, self.axis * scale, 0j


def within_reach(
    motions: list[Motion], rois: list[Array], now: float
) -> list[tuple[int, int, float]]:
    """The indices of each motion and ROI that may be one face's, and their distance squared.

    That is the Mahalanobis distance from the prediction, in place and size.
    """
    pairs, places = [], [roi.tolist() for roi in rois]
    for row, motion in enumerate(motions):
        centre, axis, spread = motion.predicted(now)
        for column, (its_centre, its_axis) in enumerate(places):
            if (shift := abs(its_centre - centre)) < _GATE * spread:
                growth = 3 * (abs(its_axis) - abs(axis))
                pairs.append((row, column, (shift**2 + growth**2) / spread**2))
    return pairs
