"""When a stream is searched for new faces, and which proposals are worth another look."""

import math

import numpy as np

from face_landmarks_ros.core.arrays import Array

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
# Seconds for which a place that proved to be no face is left alone, times the probability that
# the present proposal there is false too. So a clear face that steps in front of it is not.
_REJECTED_FOR = 4.0
_NEAR = 0.5  # half-sides within which two proposals are of one thing


class Redetection:
    """A search is due at once, and then once per interval.

    Half of the searches come a frame early, in an order that never repeats. Otherwise they could
    all fall on the dark frames of a flickering light.
    """

    def __init__(self) -> None:
        self._waited = self._since_whole = math.inf
        self._searches = 0
        self._rejected = np.zeros((0, 2), np.complex64)
        self._rejected_at = np.zeros(0)

    def is_due(self, seconds: float, interval: float) -> bool:
        """Whether to search a frame that comes ``seconds`` after the last."""
        self._waited += seconds
        self._since_whole += seconds
        early = self._searches * _GOLDEN_RATIO % 1 < 0.5
        if self._waited + early * seconds < interval:
            return False
        self._waited = 0.0
        self._searches += 1
        return True

    def smallest(self, min_size: float, interval: float, *, in_company: bool) -> float:
        """The smallest face that a search looks for now.

        The smallest octave of sizes takes most of a search's time. So while there is a face to
        attend to, it is left out of every other one.
        """
        if in_company and self._since_whole < 1.5 * interval:
            return 2 * min_size
        self._since_whole = 0.0
        return min_size

    def is_fresh(self, rois: Array, probabilities: Array, now: float) -> Array:
        """Which proposals were not rejected just now. Repeated rejections count for longer."""
        same = np.abs(rois[:, None] - self._rejected).sum(2) < _NEAR * np.abs(rois[:, 1:])
        wait = _REJECTED_FOR * np.minimum((1 - probabilities) * same.sum(1) ** 2, 1)
        fresh: Array = ~(same & (now - self._rejected_at < wait[:, None])).any(1)
        return fresh

    def reject(self, rois: Array, now: float) -> None:
        """Note some proposals that proved to be no faces."""
        kept = now - self._rejected_at < _REJECTED_FOR
        self._rejected = np.concatenate([self._rejected[kept], rois])
        self._rejected_at = np.concatenate([self._rejected_at[kept], np.full(len(rois), now)])
