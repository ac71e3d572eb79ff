"""Getting every frame out of a video file with PyAV, and noticing where some are lost.

PyAV is imported on first use, as photos and the camera node do without it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from face_landmarks_ros.core.errors import FaceLandmarksError, InputError
from face_landmarks_ros.core.geometry.pixels import MAX_PIXELS

_OLDEST_PYAV = 14
_ASF_HOLE = "incomplete packet"  # logged as no more than a remark
_SLACK = 0.1  # seconds by which a header may overstate the length


@contextmanager
def opened(path: Path, on_fault: Callable[[], None] = lambda: None) -> Iterator[tuple[Any, Any]]:
    """A file's container and video stream. Errors within become ``InputError``."""
    av = pyav()
    # Titles are often in no known encoding, which an older PyAV takes for an error.
    lenient = {"metadata_errors": "ignore"} if _major(av) < 19 else {}
    try:
        # An absolute path is never taken for a URL.
        with _log() as log:
            container = av.open(str(path.absolute()), **lenient)
        with container:
            # These read well into the frames as they open. Others complain of harmless tags.
            if container.format.name in ("asf", "matroska,webm") and _skipped(container, log):
                on_fault()
            videos = [each for each in container.streams.video if each.codec_context]
            if not videos:
                raise InputError("holds no video that can be decoded")
            stream = videos[0]
            stream.codec_context.thread_count = 1  # threads would hide a frame's error
            stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
            yield container, stream
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except av.FFmpegError as error:
        named = isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError)
        cause = error.strerror if named else f"not a video that can be read: {error.strerror}"
        raise InputError(f"{path}: {cause}") from error


def ticks_of(item: Any, container: Any) -> Any:
    """A frame's or packet's time, or ``None``. AVI and ASF store only the times of decoding."""
    return item.dts if container.format.name in ("avi", "asf") else item.pts


def decoded(container: Any, stream: Any, on_fault: Callable[[], None]) -> Iterator[Any]:
    """Every frame that can be decoded, with a call of ``on_fault`` wherever some are lost."""
    av = pyav()
    for packet in _packets(container, stream, on_fault):
        try:
            with _log():  # which an older PyAV would print
                frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            on_fault()
            continue
        for frame in frames:
            if frame.is_corrupt:
                on_fault()
            yield frame


def _packets(container: Any, stream: Any, on_fault: Callable[[], None]) -> Iterator[Any]:
    """The stream's packets, and then the ``None`` that drains a decoder."""
    av, packets, count, end = pyav(), container.demux(stream), 0, 0
    while True:
        with _log() as log:
            try:
                packet = next(packets, None)
            except av.FFmpegError:
                packet = None
                on_fault()
        if _skipped(container, log):
            on_fault()
        if packet is None:
            break
        if packet.is_corrupt:
            on_fault()
        if packet.size:
            count += 1
            end = max(end, (ticks_of(packet, container) or 0) + (packet.duration or 0))
            yield packet
    yield None
    # A cut between two frames shows only against the header, where AVI counts ticks as frames.
    length = stream.frames if container.format.name == "avi" else stream.duration or 0
    if count < stream.frames and float((length - end) * stream.time_base) > _SLACK:
        on_fault()


def _skipped(container: Any, log: list[tuple[int, str, str]]) -> bool:
    """Whether the demuxer met a hole or a cut, which it tells only FFmpeg's log."""
    return any(
        name == container.format.name and (level <= pyav().logging.ERROR or _ASF_HOLE in text)
        for level, name, text in log
    )


@contextmanager
def _log() -> Iterator[list[tuple[int, str, str]]]:
    logging = pyav().logging
    level, skipping = logging.get_level(), logging.get_skip_repeated()
    logging.set_level(logging.INFO)
    logging.set_skip_repeated(False)
    try:
        with logging.Capture() as log:
            yield log
    finally:
        logging.set_level(level)
        logging.set_skip_repeated(skipping)


def pyav() -> Any:
    """The ``av`` module, or an error that says how to get it."""
    try:
        import av
    except ImportError as error:
        raise FaceLandmarksError(f"videos need PyAV: pip install 'av>={_OLDEST_PYAV}'") from error
    if _major(av) < _OLDEST_PYAV:  # older ones overlook some damage
        raise FaceLandmarksError(f"PyAV {av.__version__} is old: pip install 'av>={_OLDEST_PYAV}'")
    return av


def _major(av: Any) -> int:
    return int(av.__version__.partition(".")[0])
