"""The graphs of a whole fit, bound to one another's arrays.

Handing arrays to ONNX Runtime and back, five times a fit, would add a tenth to the graphs' time.
"""

import threading
from typing import Any

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.graphs import Graph


class BoundGraphs:
    """Fits batches of as many crops as ``crops``, always from the points ``starts``."""

    def __init__(self, graphs: tuple[Graph, ...], crops: Array, starts: Array) -> None:
        """``graphs`` are the feature map, the stages and the local detectors."""
        features, *heads = graphs
        self._crops = crops.copy()
        run, outputs = features.bound(self._crops)
        self._runs, self._maps = [run], dict(zip(features.outputs, outputs, strict=True))
        self._outputs = [starts]
        for head in heads:
            (self._points,) = self._outputs
            run, self._outputs = head.bound(self._maps[head.inputs[0]], self._points)
            self._runs.append(run)

    def __call__(self, crops: Array) -> tuple[dict[str, Array], Array, list[Array]]:
        """The maps and the stages' points until the next call, and the local detectors' outputs."""
        self._crops[:] = crops
        for run in self._runs:
            run()
        return self._maps, self._points, [each.copy() for each in self._outputs]


class PerThread(threading.local):
    """Each thread's bound graphs, by the size of their batch. A copy starts without any."""

    def __init__(self) -> None:
        self.by_count: dict[int, BoundGraphs] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return PerThread, ()
