"""The Associate step: which observation belongs to which track."""

from typing import NamedTuple

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.model_folder import Models
from face_landmarks_ros.core.tracking.motion import USUAL_PERIOD, within_reach
from face_landmarks_ros.core.tracking.track import Observation, Track

# What a similarity of 1 is worth, against the negative log-likelihood of the motion.
_APPEARANCE_WEIGHT = 20.0


class Match(NamedTuple):
    """An observation that may be of a track's person."""

    track: Track
    observation: Observation
    hidden: Array | None  # (68,) what the track has seen clearly and this does not show
    cost: float


def associate(
    models: Models, tracks: list[Track], observations: list[Observation], now: float, period: float
) -> list[Match]:
    """Pair tracks with observations, each only once: the cheapest first, if they cost under 0.

    A pair's cost is how far the face has moved, less how much more alike it looks than a stranger.
    With a long ``period`` between frames even one person looks different, so less is asked.
    """
    stranger = float(models.limits.stranger) * min(1.0, USUAL_PERIOD / period) ** 0.3
    motions, rois = [t.motion for t in tracks], [each.fit.aligned_roi for each in observations]
    pairs = []
    for row, column, square in within_reach(motions, rois, now):
        track, new = tracks[row], observations[column]
        hidden = track.shape.hidden(new.fit.measurement, float(models.limits.hidden))
        known = [track.last.texture, track.usual_texture]
        similarity = models.embedder.similarity(new.texture, known, models.embedder.weights(hidden))
        cost = square / 2 - _APPEARANCE_WEIGHT * (similarity - stranger)
        pairs.append(Match(track, new, hidden, cost))
    # A known person comes before any tentative track, which may be that person in disguise.
    pairs.sort(key=lambda pair: (pair.track.id is None, pair.cost))
    matches, taken = [], set[object]()
    for pair in pairs:
        if pair.cost < 0 and taken.isdisjoint(both := (pair.track, pair.observation.fit)):
            matches.append(pair)
            taken.update(both)
    return matches
