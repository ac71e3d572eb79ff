"""The record of the starts that were tried on a face."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from face_landmarks_ros.core.alignment.ranking import Ranker
from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.face import Candidate


class Attempt(NamedTuple):
    """What a ``Candidate`` is made from."""

    start: int
    stages: int
    shape: Array  # the cascade's result, in the image
    measured: Array  # in its ROI
    appearance: float


class Candidates(Sequence[Candidate]):
    """Worked out when first read, as a face with one candidate needs no Theta otherwise."""

    def __init__(
        self, ranker: Ranker, reference: Array, attempts: list[Attempt], chosen: int = 0
    ) -> None:
        self._ranker, self._reference = ranker, reference
        self._attempts, self._chosen = attempts, chosen

    def carried(self, shape: Array) -> "Candidates":
        """The chosen one alone, as optical flow has moved it."""
        moved = self._attempts[self._chosen]._replace(shape=shape.copy(), stages=0)
        return Candidates(self._ranker, self._reference, [moved])

    def __len__(self) -> int:
        return len(self._attempts)

    def __getitem__(self, index: Any) -> Any:
        return self._records[index]

    def __repr__(self) -> str:
        return repr(self._records)

    @cached_property
    def _records(self) -> tuple[Candidate, ...]:
        measured = np.array([each.measured for each in self._attempts])
        thetas = self._ranker.deviations(measured, self._reference).tolist()
        weight, records = float(self._ranker.shape_weight), []
        for row, (start, stages, shape, _, psi) in enumerate(self._attempts):
            ranks = psi, thetas[row], psi + weight * thetas[row]
            records.append(Candidate(start, as_xy(shape), *ranks, stages, row == self._chosen))
        return tuple(records)
