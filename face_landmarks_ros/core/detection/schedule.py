"""When a stream is searched for new faces."""

import math

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class Schedule:
    """Is due at once, and then once per interval.

    Half of the searches come a frame early, in an order that never repeats. Otherwise they could
    all fall on the dark frames of a flickering light.
    """

    def __init__(self) -> None:
        self._waited = math.inf
        self._searches = 0

    def is_due(self, seconds: float, interval: float) -> bool:
        """Whether to search a frame that comes ``seconds`` after the last."""
        self._waited += seconds
        early = self._searches * _GOLDEN_RATIO % 1 < 0.5
        if self._waited + early * seconds < interval:
            return False
        self._waited = 0.0
        self._searches += 1
        return True
