"""The entry point, which turns the user's mistakes into one line and an exit status."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any, TextIO

import cv2

from face_landmarks_ros.cli import benchmark, detect, evaluate, train
from face_landmarks_ros.cli.options import report
from face_landmarks_ros.core.errors import FaceLandmarksError

_EXTRAS = {
    "train": {"torch", "sklearn", "scipy", "onnx", "onnxscript", "yaml"},
    "bags": {"rosbags"},
    "plot": {"matplotlib"},
    "benchmark": {"mediapipe", "dlib", "skimage"},
}


class _OutputError(Exception):
    """Standard output takes no more."""


class _StandardOutput:
    """Passes each write on at once, so that an interruption loses none and a failure is named."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="surrogateescape")  # a file's name may be in any encoding

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            # Python would try the rest again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            raise _OutputError(f"standard output cannot be written: {error.strerror}") from error
        return len(text)

    def flush(self) -> None:
        pass


def make_parser() -> argparse.ArgumentParser:
    """The parser of all the commands."""
    parser = argparse.ArgumentParser(
        prog="face-landmarks", description="68 facial landmarks in photos, videos and ROS bags."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (detect, evaluate, benchmark, train):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0, 1 if any input was unusable, or 2 for wrong usage."""
    options = make_parser().parse_args(arguments)
    cv2.setNumThreads(getattr(options, "threads", 1))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that files are finished
    try:
        with redirect_stdout(_StandardOutput(sys.stdout)):
            status: int = options.run(options)
    except _OutputError as error:
        # A reader such as head has all that it wants, but files that were asked for are missing.
        files = any(getattr(options, name, None) for name in ("draw", "pts", "plot", "output"))
        if isinstance(error.__cause__, BrokenPipeError) and not files:
            return 0
        report(error)
        return 1
    except (FaceLandmarksError, OSError) as error:
        report(error)
        return 1
    except ModuleNotFoundError as error:
        missing = (error.name or "").partition(".")[0]
        extra = next((name for name, modules in _EXTRAS.items() if missing in modules), None)
        if extra is None:
            raise
        report(f"this needs {missing}: in the source folder, run pip install '.[{extra}]'")
        return 1
    except KeyboardInterrupt:
        return 130
    return status
