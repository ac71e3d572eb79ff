"""The record of the starts that were tried on a face."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from face_landmarks_ros.core.alignment.fit import Fit
from face_landmarks_ros.core.alignment.ranking import Ranker
from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.face import Candidate


def candidate(ranker: Ranker, fit: Fit, psi: float, theta: float, *, chosen: bool) -> Candidate:
    """What users see of one start."""
    ranking = psi + float(ranker.shape_weight) * theta
    return Candidate(fit.start, as_xy(fit.shape).copy(), psi, theta, ranking, fit.stages, chosen)


class LoneCandidate(Sequence[Candidate]):
    """That of a fit without rivals. It needs no Theta, which is worked out only if it is read."""

    def __init__(self, ranker: Ranker, reference: Array, fit: Fit) -> None:
        self._ranker, self._reference, self._fit = ranker, reference, fit

    def __len__(self) -> int:
        return 1

    def __getitem__(self, index: Any) -> Any:
        return self._records[index]

    def __repr__(self) -> str:
        return repr(self._records)

    @cached_property
    def _records(self) -> tuple[Candidate]:
        ranker, fit = self._ranker, self._fit
        (theta,) = ranker.deviations(fit.measurement.shapes, self._reference).tolist()
        return (candidate(ranker, fit, fit.rating.appearance, theta, chosen=True),)
