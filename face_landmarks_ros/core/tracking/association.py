"""The Associate step: which fit belongs to which track."""

from face_landmarks_ros.core.alignment.fit import Fit
from face_landmarks_ros.core.model_folder import Limits
from face_landmarks_ros.core.tracking.motion import USUAL_PERIOD, within_reach
from face_landmarks_ros.core.tracking.track import Observation, Track

# What a similarity of 1 is worth, against the negative log-likelihood of the motion.
_APPEARANCE_WEIGHT = 20.0


def associate(
    limits: Limits, tracks: list[Track], fits: list[Fit], now: float, period: float
) -> dict[Track, Observation]:
    """Pair tracks with fits, each only once: the cheapest first, if they cost under 0.

    A pair's cost is how far the face has moved, less how much more alike it looks than a stranger.
    With a long ``period`` between frames even one person looks different, so less is asked.
    """
    stranger = float(limits.stranger) * min(1.0, USUAL_PERIOD / period) ** 0.35
    motions, rois = [track.motion for track in tracks], [fit.aligned_roi for fit in fits]
    pairs = []
    for row, column, square in within_reach(motions, rois, now):
        observation = tracks[row].observe(fits[column], limits)
        cost = square / 2 - _APPEARANCE_WEIGHT * (observation.similarity - stranger)
        # A known person comes before any tentative track, which may be that person in disguise.
        pairs.append((tracks[row].id is None, cost, row, column, observation))
    matches, taken = dict[Track, Observation](), set[int]()
    for _, cost, row, column, observation in sorted(pairs):
        if cost < 0 and tracks[row] not in matches and column not in taken:
            matches[tracks[row]] = observation
            taken.add(column)
    return matches
