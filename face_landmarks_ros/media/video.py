"""Reading and writing video files."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.camera import Camera
from face_landmarks_ros.core.geometry.pixels import Image, check_size
from face_landmarks_ros.media.decoding import decoded, opened, pyav, ticks_of
from face_landmarks_ros.media.files import VIDEO_SUFFIXES, replacing
from face_landmarks_ros.media.pictures import turn_upright

DEFAULT_RATE = 30.0
_MAX_RATE = 1000  # from here on, a declared rate is really the tick of the container's clock
_TICK = Fraction(1, 90_000)  # of the videos that we write
_LEAST_STEP = 1e-4  # seconds
_LONGEST_PAUSE = 10.0  # seconds; a longer one is taken for a jump of the clock


class Moment(NamedTuple):
    """One frame of a recording."""

    number: int
    stamp: float
    image: Image  # as the tracker takes it
    colour: Array  # to draw on
    camera: Camera | None = None


def is_video(path: Path) -> bool:
    """Whether a file is to be played: it has a video's suffix, or is an animated GIF."""
    if path.suffix.lower() == ".gif":
        with suppress(InputError):
            return len(list(islice(Video(path), 2))) > 1
    return path.suffix.lower() in VIDEO_SUFFIXES


class Video:
    """The BGR frames of a video file, as a player shows them. It can be played many times.

    A damaged file gives every frame that can be decoded, and then raises ``InputError``.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        with opened(path) as (container, stream):
            rates = [float(each) for each in (stream.guessed_rate, stream.average_rate) if each]
            if container.format.name in ("h264", "hevc"):  # their average is only a default
                rates = rates[:1]
            self.rate = min([each for each in rates if each < _MAX_RATE], default=DEFAULT_RATE)
            length = stream.duration * stream.time_base if stream.duration else 0
            self.count = round(self.rate * (length or (container.duration or 0) / 1e6))  # roughly

    def __iter__(self) -> Iterator[Array]:
        return (moment.colour for moment in self.moments())

    def moments(self) -> Iterator[Moment]:
        """The frames with their numbers, and with stamps that rise from 0."""
        faults: list[float] = []  # the stamp of the last frame before each
        number, clock = 0, _Clock(1 / self.rate)

        def on_fault() -> None:
            faults.append(clock.stamp)

        with opened(self._path, on_fault) as (container, stream):
            for frame in decoded(container, stream, on_fault):
                if not number:
                    shown = _Display(stream, frame)
                ticks = ticks_of(frame, container)
                stamp = clock.advance(None if ticks is None else float(ticks * stream.time_base))
                image = shown(frame)
                yield Moment(number, stamp, image, image)
                number += 1
        if not number:
            raise InputError(f"{self._path}: the video has no frame that can be read")
        if faults:
            first, last = (f"{stamp:.1f} s" for stamp in (faults[0], faults[-1]))
            where = (
                f"near {first}" if faults[-1] - faults[0] < 0.5 else f"between {first} and {last}"
            )
            raise InputError(
                f"{self._path}: the video is damaged or cut short {where}; "
                f"{number} frames could be read"
            )


class _Clock:
    """Turns times that may be missing, repeat or jump into stamps that rise from 0."""

    def __init__(self, period: float) -> None:
        self.stamp = 0.0
        self._period, self._started = period, False
        self._origin: float | None = None

    def advance(self, time: float | None, longest: float = float("inf")) -> float:
        stamp = self.stamp + self._period * self._started
        if time is not None:
            if self._origin is None or not -0.5 < time - self._origin - self.stamp < longest:
                self._origin = time - stamp
            stamp = max(time - self._origin, self.stamp + _LEAST_STEP * self._started)
        self.stamp, self._started = stamp, True
        return stamp


class _Display:
    """Gives a stream's frames square pixels, and turns and mirrors them as its header says."""

    def __init__(self, stream: Any, first: Any) -> None:
        self._converter = pyav().video.reformatter.VideoReformatter()
        self._aspect = stream.sample_aspect_ratio or 1
        self._orientation = 1
        if matrix := first.side_data.get("DISPLAYMATRIX"):
            # A stored (x, y) is shown at (a x + c y, b x + d y).
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
            turned = abs(b) > abs(a)
            mirrored, upside_down = (c < 0, b < 0) if turned else (a < 0, d < 0)
            self._orientation = 4 * turned + ((1, 4), (2, 3))[mirrored][upside_down]

    def __call__(self, frame: Any) -> Array:
        size = round(frame.width * self._aspect), frame.height
        check_size(*size)
        image = self._converter.reformat(frame, format="bgr24").to_ndarray()
        if size[0] != frame.width:
            image = cv2.resize(image, size)
        return turn_upright(np.ascontiguousarray(image), self._orientation)


class VideoWriter:
    """Writes grey or BGR frames as H.264 that a browser plays, all at the size of the first.

    The file appears when it is closed. After an error it does not, and what was there stays; but
    as a context manager the writer finishes the file on Ctrl-C.
    """

    def __init__(self, path: Path, rate: float) -> None:
        self._path, self._rate = path, rate
        self._clock = _Clock(1 / rate)
        self._open = ExitStack()
        self._stream: Any = None

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, *exception: Any) -> None:
        if isinstance(exception[1], Exception):
            with suppress(InputError):
                self._open.__exit__(*exception)
        self.close()

    def write(self, frame: Array, stamp: float | None = None) -> None:
        """Add a frame: at ``stamp`` seconds on any clock, or else one period after the last."""
        image = cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame
        try:
            if self._stream is None:
                self._size = image.shape[1], image.shape[0]
                self._stream = self._open.enter_context(self._encoder())
            if image.shape[1::-1] != self._size:
                image = cv2.resize(image, self._size)
            # Colour is stored for blocks of 2x2 pixels, so an odd side gains a pixel.
            below, right = self._size[1] % 2, self._size[0] % 2
            image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)
            planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
            picture = pyav().VideoFrame.from_ndarray(planes, format="yuv420p")
            picture.pts = round(self._clock.advance(stamp, _LONGEST_PAUSE) / _TICK)
            picture.time_base = _TICK
            self._stream.container.mux(self._stream.encode(picture))
        except Exception:
            self._open.__exit__(*sys.exc_info())
            raise

    def close(self) -> None:
        """Finish the file."""
        self._open.close()

    @contextmanager
    def _encoder(self) -> Iterator[Any]:
        av = pyav()
        # With no latency, an interruption can lose no frame but the last.
        options = {"preset": "veryfast", "tune": "zerolatency", "crf": "20", "threads": "1"}
        options |= {"colorspace": "smpte170m", "color_range": "tv"}  # as OpenCV converts
        with replacing(self._path) as partial:
            try:
                with av.open(str(partial), "w", "mp4", options={"movflags": "faststart"}) as file:
                    rate = Fraction(self._rate).limit_denominator(10_000)
                    stream = file.add_stream("libx264", rate, options=options)
                    codec = stream.codec_context
                    codec.width, codec.height = (side + side % 2 for side in self._size)
                    codec.pix_fmt, codec.time_base = "yuv420p", _TICK
                    yield stream
                    file.mux(stream.encode(None))
            except av.FFmpegError as error:
                raise OSError(error.errno, error.strerror) from error
