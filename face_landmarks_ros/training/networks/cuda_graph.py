"""A training step as a CUDA graph.

The networks are so small that launching their kernels one by one takes longer than running them.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_WARM_UP = 3  # steps, in which the libraries choose their kernels and the optimisers make state


def replayed(step: Callable[[Any], Tensor]) -> Callable[[Any], Tensor]:
    """The step, with one recording for each size of picture."""
    recordings = defaultdict[torch.Size, _Recording](lambda: _Recording(step))
    return lambda batch: recordings[batch[0].shape](batch)


class _Recording:
    """Runs a step plainly at first, then records it once and replays it on each new batch."""

    def __init__(self, step: Callable[[Any], Tensor]) -> None:
        self._step, self._calls = step, 0
        self._graph, self._stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
        torch.backends.cudnn.benchmark = True
        torch.backends.cuda.matmul.allow_tf32 = True

    def __call__(self, batch: Any) -> Tensor:
        self._calls += 1
        if self._calls <= _WARM_UP:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                loss = self._step(batch)
            torch.cuda.synchronize()
            return loss
        if self._calls == _WARM_UP + 1:
            self._batch = batch._make(each.clone() for each in batch)
            # The loader's thread goes on pinning memory meanwhile.
            with torch.cuda.graph(self._graph, None, self._stream, "thread_local"):
                self._loss = self._step(self._batch)
        for recorded, new in zip(self._batch, batch, strict=True):
            recorded.copy_(new)
        self._graph.replay()
        return self._loss.clone()
