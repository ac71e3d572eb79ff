"""Which batch each training step gets, and the processes that make batches ahead."""

import gc
import os
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader

from face_landmarks_ros.training.recipe import Schedule

MakeBatch = Callable[[np.random.Generator, int], Any]
Relabel = Callable[[Any], Any] | None  # what is done to a new batch on the device

_MAX_WORKERS = 16
_WORTH_A_WORKER = 500  # steps
_LAG = 40  # new batches between two uses of one


def echoed_batches(
    make: MakeBatch,
    steps: range,
    schedule: Schedule,
    seed: int,
    device: torch.device,
    relabel: Relabel = None,
) -> Iterator[Any]:
    """Each step's batch, which depends on the seed and the step alone.

    This is data echoing: every new batch is followed by older ones, until each has been used
    ``schedule.echoes`` times.
    """
    if not steps:
        return
    echoes, back = schedule.echoes, (schedule.echoes - 1) * _LAG
    numbers = range(steps[0] // echoes, steps[-1] // echoes + back + 1)
    cores = os.cpu_count() or 1
    spare = int(cores > torch.get_num_threads() and len(steps) >= _WORTH_A_WORKER)
    workers = spare if device.type == "cpu" else min(_MAX_WORKERS, cores)

    def numbered(number: Any) -> Any:
        return make(np.random.default_rng([seed, number]), schedule.batch)

    loader: DataLoader[int] = DataLoader(
        numbers,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=numbered,
        num_workers=workers,
        worker_init_fn=_give_way,
        pin_memory=device.type == "cuda",
        multiprocessing_context="fork" if workers else None,
    )
    new: Iterator[Any] = (
        batch._make(each.to(device, non_blocking=True) for each in batch) for batch in loader
    )
    new = map(relabel, new) if relabel else new
    recent = deque((next(new) for _ in range(back)), back + 1)
    for step in steps:
        if step == steps[0] or step % echoes == 0:
            recent.append(next(new))
        yield recent[-1 - step % echoes * _LAG]


def _give_way(_: int) -> None:
    """Keep a worker from slowing the process that it feeds, and from freeing its GPU memory."""
    gc.freeze()
    cv2.setNumThreads(0)
    os.nice(5)
