"""What is remembered of each person, and which fit belongs to whom."""

import math
from dataclasses import dataclass

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.fitting import Fit
from face_landmarks_ros.core.likeness import unit
from face_landmarks_ros.core.smoothing import smoothed

# The least product of signatures to go on with a face, and to take one up again after a gap.
_STILL_ALIKE = 0.35
_ALIKE_AGAIN = 0.45
_GAP = 0.25  # seconds
# A fit with a lower mean confidence is partly hidden or blurred, so its texture proves little.
_CLEAR = 0.75
# In half-sides of a window: how far a face may be from its expected place, and how much further
# with each second unseen.
_REACH = 1.5
_REACH_PER_SECOND = 6.0


@dataclass
class Track:
    """One person's face, in view or recently so."""

    id: int
    shape: Array  # smoothed
    window: Array
    seen: float
    last_signature: Array
    usual_signature: Array
    velocity: complex = 0j  # pixels a second
    visible: bool = True

    def expected_window(self, now: float) -> Array:
        """Where the face should be, had it kept its speed for up to half a second."""
        window = self.window.copy()
        window[0] += self.velocity * min(now - self.seen, 0.5)
        return window

    def update(self, fit: Fit, signature: Array, now: float, smoothing: float) -> None:
        """Take a new fit of this person."""
        seconds = now - self.seen
        centre, axis = fit.window.tolist()
        velocity = (centre - complex(self.window[0])) / max(seconds, 0.01)
        self.velocity += (velocity - self.velocity) * (1 - math.exp(-seconds / 0.08))
        self.shape = smoothed(self.shape, fit.shape, abs(axis), seconds, smoothing)
        self.window, self.seen, self.last_signature = fit.window, now, signature
        if _is_clear(fit):
            weight = 1 - math.exp(-min(seconds, 0.1) / 0.5)
            self.usual_signature = unit(self.usual_signature * (1 - weight) + signature * weight)

    def affinity(self, fit: Fit, signature: Array, now: float) -> float:
        """Positive if the fit can be this person, and the higher the surer."""
        centre, axis = fit.window.tolist()
        last_centre, last_axis = self.window.tolist()
        expected = complex(self.expected_window(now)[0])
        distance = min(abs(centre - expected), abs(centre - last_centre)) / abs(last_axis)
        unseen = now - self.seen
        reach = _REACH + _REACH_PER_SECOND * unseen
        if distance > reach or abs(math.log(abs(axis / last_axis))) > 0.5 + unseen:
            return 0.0
        alike = float(max(signature @ self.last_signature, signature @ self.usual_signature))
        followed = self.visible and unseen < _GAP and distance < 0.5
        if followed and not _is_clear(fit):
            alike = max(alike, _STILL_ALIKE)
        if alike < (_STILL_ALIKE if followed else _ALIKE_AGAIN):
            return 0.0
        return float(alike + 0.2 * (1 - distance / reach) + 0.1 * followed)


def _is_clear(fit: Fit) -> bool:
    return bool(fit.confidence.sum() > _CLEAR * len(fit.confidence))


def assign(
    tracks: list[Track], fits: list[Fit], signatures: list[Array], now: float
) -> dict[int, Track]:
    """Pair fits, by their index, with tracks: the surest pairs first, and each at most once."""
    pairs = [
        (tracks[column].affinity(fits[row], signatures[row], now), row, column)
        for row, column in _near(tracks, fits, now)
    ]
    owners: dict[int, Track] = {}
    taken = set()
    for affinity, row, column in sorted(pairs, reverse=True):
        if affinity > 0 and row not in owners and column not in taken:
            owners[row] = tracks[column]
            taken.add(column)
    return owners


def _near(tracks: list[Track], fits: list[Fit], now: float) -> list[tuple[int, int]]:
    """The pairs worth a closer look, so that a crowd does not cost the square of its size."""
    if len(tracks) * len(fits) <= 4:
        return [(row, column) for row in range(len(fits)) for column in range(len(tracks))]
    windows = np.array([track.window for track in tracks])
    unseen, speeds = np.array([(now - track.seen, abs(track.velocity)) for track in tracks]).T
    reach = np.abs(windows[:, 1]) * (_REACH + _REACH_PER_SECOND * unseen) + speeds * unseen
    centres = np.array([fit.window[0] for fit in fits])
    rows, columns = np.nonzero(np.abs(centres[:, None] - windows[:, 0]) <= reach)
    return list(zip(rows.tolist(), columns.tolist(), strict=True))
