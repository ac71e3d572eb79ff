"""A shape that was measured in one ROI, before it is known to be a face or whose."""

from dataclasses import dataclass

import numpy as np

from face_landmarks_ros.core.alignment.cascade import Measurement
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
    appearance: float  # Psi, by the first level
    close_appearance: float  # and by the second
    deviation: float  # Theta
    score: float
    candidates: tuple[Candidate, ...] = ()

    @property
    def misalignment(self) -> float:
        """How far the ROI is from the shape's aligned one, in half-sides."""
        (centre, axis), (new_centre, new_axis) = self.roi.tolist(), self.aligned_roi.tolist()
        return float((abs(new_centre - centre) + abs(new_axis - axis)) / abs(axis))


def distinct(fits: list[Fit]) -> list[Fit]:
    """Non-maximum suppression: the fits from the best down, without those on a better one."""
    if len(fits) < 2:
        return fits
    fits = sorted(fits, key=lambda fit: fit.appearance)
    # Two fits of one face can differ in outline, and so in ROI, but they share its features.
    places = np.array([fit.aligned_roi for fit in fits])
    places[:, 0] = np.array([fit.shape for fit in fits]).mean(1)
    same = regions.same_place(places, places).tolist()
    kept: list[int] = []
    for index, row in enumerate(same):
        if not any(row[other] for other in kept):
            kept.append(index)
    return [fits[index] for index in kept]
