"""A shape that was measured in one ROI, before it is known to be a face or whose."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from face_landmarks_ros.core.alignment.cascade import Measurement
from face_landmarks_ros.core.alignment.ranking import Rating
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.face import Candidate
from face_landmarks_ros.core.geometry import regions


@dataclass(eq=False, slots=True)
class Fit:
    """One start's result. Of the starts that were tried on a face, the winner goes on."""

    start: int
    stages: int  # how many of the cascade's have run
    roi: Array
    crop: Array
    measurement: Measurement  # one row, in the ROI's coordinates
    shape: Array  # (68,) the cascade's result, in the image
    aligned_roi: Array  # of the measured shape
    rating: Rating
    candidates: tuple[Candidate, ...] = ()  # all that were tried, once it has beaten others

    @property
    def score(self) -> float:
        """The probability that this is a face, and fitted properly."""
        return self.rating.score

    @property
    def misalignment(self) -> float:
        """How far the ROI is from the shape's aligned one, in half-sides."""
        (centre, axis), (new_centre, new_axis) = self.roi.tolist(), self.aligned_roi.tolist()
        return float((abs(new_centre - centre) + abs(new_axis - axis)) / abs(axis))


def distinct(fits: list[Fit], kept: Sequence[Fit] = ()) -> list[Fit]:
    """Non-maximum suppression: the fits from the best down that lie on no better or kept one."""
    if not fits or len(fits) + len(kept) < 2:
        return fits
    ranked = [*kept, *sorted(fits, key=lambda fit: fit.rating.appearance)]
    # Two fits of one face can differ in outline, and so in ROI, but they share its features.
    places = np.array([(fit.shape.sum() / len(fit.shape), fit.aligned_roi[1]) for fit in ranked])
    same, rows = regions.same_place(places, places).tolist(), list(range(len(kept)))
    for row in range(len(kept), len(ranked)):
        if not any(same[row][other] for other in rows):
            rows.append(row)
    return [ranked[row] for row in rows[len(kept) :]]
