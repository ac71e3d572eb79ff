"""The executables. Importing a node takes long enough for a Ctrl-C to land in it."""

import os
import signal
import sys
from functools import partial
from importlib import import_module


def run(module: str) -> int:
    """Run the ``main`` of a module in this package."""
    for number in (signal.SIGINT, signal.SIGTERM):
        # There is nothing to undo yet, and an exception would surface as a failed import.
        signal.signal(number, lambda *_: os._exit(0))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin
    status: int = import_module(f"face_landmarks_ros.ros.{module}").main()
    return status


landmarks_node = partial(run, "landmarks_node")
replay_node = partial(run, "replay_node")
expression_example = partial(run, "examples.expression")
attention_example = partial(run, "examples.attention")
identity_example = partial(run, "examples.identity")

if __name__ == "__main__":
    sys.exit(run(sys.argv.pop(1)))
