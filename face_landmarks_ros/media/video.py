"""Reading and writing videos."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.camera import Camera

VIDEO_SUFFIXES = frozenset({
    ".3gp", ".avi", ".flv", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts",
    ".ogv", ".webm", ".wmv",
})  # fmt: skip
DEFAULT_RATE = 30.0


class Moment(NamedTuple):
    """One frame of a recording."""

    number: int
    stamp: float
    image: Array  # as the tracker takes it
    colour: Array  # to draw on
    camera: Camera | None = None


class Video:
    """The BGR frames of a video file, or of the webcam with the given number."""

    def __init__(self, source: Path | int) -> None:
        self._source = source
        if isinstance(source, Path) and not source.exists():
            raise InputError(f"{source}: No such file or directory")
        # An absolute path is never taken for a URL or a pipeline.
        opened = source if isinstance(source, int) else str(source.absolute())
        self._capture = cv2.VideoCapture(opened)
        if not self._capture.isOpened():
            raise InputError(f"{source}: not a video or camera that OpenCV can open")
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.rate = rate if math.isfinite(rate) and rate > 0 else DEFAULT_RATE
        self.count = max(0, int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)))  # roughly
        self.stamp = 0.0  # the last frame's time, which need not follow from the rate

    def moments(self) -> Iterator[Moment]:
        """The frames with their numbers and times."""
        return (Moment(number, self.stamp, frame, frame) for number, frame in enumerate(self))

    def __iter__(self) -> Iterator[Array]:
        try:
            read, frame = self._capture.read()
            if not read:
                raise InputError(f"{self._source}: the video has no frame that can be read")
            while read:
                self.stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                yield frame
                read, frame = self._capture.read()
            if isinstance(self._source, int):
                raise InputError(f"camera {self._source} has stopped sending frames")
            # A container knows its length only roughly, and its sound may go on for longer.
            length = self.count / self.rate
            if 0 < self.stamp + 1 / self.rate < 0.8 * length - 1:
                raise InputError(
                    f"{self._source}: the video is damaged: it ends at {self.stamp:.1f} s of "
                    f"{length:.1f} s"
                )
        finally:
            self._capture.release()


class VideoWriter:
    """Writes BGR frames to an MP4 file, all at the size of the first."""

    def __init__(self, path: Path, rate: float) -> None:
        self._path, self._rate = path, rate
        self._writer = cv2.VideoWriter()
        self._size = (0, 0)

    def write(self, frame: Array) -> None:
        """Add a frame."""
        size = (frame.shape[1], frame.shape[0])
        if not self._writer.isOpened():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._size, codec = size, int.from_bytes(b"mp4v", "little")
            if not self._writer.open(str(self._path.absolute()), codec, round(self._rate, 2), size):
                raise InputError(f"{self._path}: cannot write a video there")
        self._writer.write(frame if size == self._size else cv2.resize(frame, self._size))

    def close(self) -> None:
        """Finish the file."""
        self._writer.release()
