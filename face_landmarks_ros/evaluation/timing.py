"""Timing several systems on the same frames."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array

# The systems take turns of this many frames, so that a change in the machine's load meets all.
_TURN = 25


class System(NamedTuple):
    """Something to time. ``start`` gives a function from a frame and stamp to a count of faces."""

    start: Callable[[], Callable[[Array, float], int]]
    rgb: bool = False  # the conversion is left out of its time


def pin_to_one_core() -> None:
    """Keep every thread of this process, and those that it starts, on one core. Needs Linux."""
    core = {max(os.sched_getaffinity(0))}
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), core)


def resident_megabytes(process: int | str = "self") -> float:
    """The memory that a process holds. Needs Linux."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def race(
    systems: dict[str, System], frames: list[Array], rate: float
) -> dict[str, dict[str, float]]:
    """Time each system on each BGR frame. The first frame warms it up and is not counted."""
    runners, memory = {}, {}
    for name, system in systems.items():
        before = resident_megabytes()
        runners[name] = system.start()
        runners[name](_input(system, frames[0]), 0.0)
        memory[name] = resident_megabytes() - before
    rows: dict[str, list[tuple[float, float, int]]] = {name: [] for name in systems}
    for first in range(1, len(frames), _TURN):
        for name, run in runners.items():
            for number, frame in enumerate(frames[first : first + _TURN], first):
                given = _input(systems[name], frame)
                cpu, wall = time.process_time(), time.perf_counter()
                faces = run(given, number / rate)
                rows[name].append((time.perf_counter() - wall, time.process_time() - cpu, faces))
    figures = {}
    for name in systems:
        walls, cpus, counts = np.array(rows[name]).T
        figures[name] = {
            "mean_ms": round(1e3 * walls.mean(), 3),
            "p99_ms": round(1e3 * float(np.percentile(walls, 99)), 3),
            "cpu_ms": round(1e3 * cpus.mean(), 3),
            "faces_per_frame": round(counts.mean(), 2),
            "added_megabytes": round(memory[name]),
        }
    return figures


def _input(system: System, frame: Array) -> Array:
    """A fresh copy, so that every system finds its frame equally near in the cache."""
    return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB) if system.rgb else frame.copy()
