"""Reading a camera from a ROS 1 or ROS 2 bag, without ROS. Needs the ``bags`` extra."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.media import cut_mcap
from face_landmarks_ros.media.bit_depth import HeldRange
from face_landmarks_ros.media.calibration import (
    INFO_TYPE,
    info_topic,
    is_rectified,
    read_calibration,
)
from face_landmarks_ros.media.encodings import DERIVED_TOPICS, IMAGE_TYPES, read_frame, seconds
from face_landmarks_ros.media.video import DEFAULT_RATE, Moment


class Bag:
    """One image topic of a ROS 2 bag's folder, of one of its files, or of a ROS 1 ``.bag``."""

    def __init__(self, path: Path, topic: str | None) -> None:
        self._path = path
        self._is_ros1 = path.suffix.lower() == ".bag" and not path.is_dir()
        self._store = get_typestore(Stores.ROS1_NOETIC if self._is_ros1 else Stores.ROS2_JAZZY)
        # By length first, so that the part numbered 2 comes before 10.
        parts = path.glob("*.mcap") if path.is_dir() else [path]
        self._parts = sorted(parts, key=lambda part: (len(part.name), part.name))
        with _damage("the bag"):
            self._cut = [part.name for part in self._parts if cut_mcap.is_cut_short(part)]
            self._counts, duration = self._contents()
        counts = {name: n for (name, kind), n in self._counts.items() if n and kind in IMAGE_TYPES}
        if self._cut and not counts:
            raise InputError(f"{self._cut[0]} was cut short before its first image")
        self._topic = _chosen(sorted(counts), topic)
        self.count = counts[self._topic]
        self.rate = (self.count - 1) / duration if self.count > 1 and duration else DEFAULT_RATE

    def moments(self, on_error: Callable[[InputError], None], *, colour: bool) -> Iterator[Moment]:
        """The frames as the node would read them.

        Each has the calibration that last came before it, or else the bag's first.
        """
        infos = {(info_topic(self._topic), INFO_TYPE)}
        info, number, held = None, -1, HeldRange()
        if any(self._counts[each] for each in infos):
            with suppress(InputError):  # damage is named below, in its turn
                info = next((self._decoded(k, data) for k, _, data in self._messages(infos)), None)
        rectified = is_rectified(self._topic)
        for kind, recorded, data in self._messages(infos | {(self._topic, k) for k in IMAGE_TYPES}):
            number += kind != INFO_TYPE
            try:
                message = self._decoded(kind, data)
                if kind == INFO_TYPE:
                    info = message
                    continue
                image = read_frame(message, held=held)
            except InputError as error:
                on_error(error)
                continue
            camera, caveat = read_calibration(info, *image.shape[1::-1], rectified=rectified)
            if caveat:
                on_error(InputError(caveat))
            stamp = seconds(message.header) or recorded * 1e-9
            picture = read_frame(message, colour=True, held=held) if colour else image
            yield Moment(number, stamp, image, picture, camera)
        for name in self._cut:
            on_error(InputError(f"{name} was cut short, and has been read up to the cut"))

    def _contents(self) -> tuple[Counter[tuple[str, str]], float]:
        """The number of messages of each topic and type, and the seconds that they span."""
        counts: Counter[tuple[str, str]] = Counter()
        if self._cut:
            times = []
            for topic, kind, recorded, _ in self._scanned():
                counts[topic, kind] += 1
                times += [recorded] * (kind in IMAGE_TYPES)
            return counts, (max(times, default=0) - min(times, default=0)) * 1e-9
        with self._reader() as reader:
            for each in reader.connections:
                counts[_absolute(each.topic), each.msgtype] += each.msgcount
            return counts, reader.duration * 1e-9

    def _messages(self, wanted: set[tuple[str, str]]) -> Iterator[tuple[str, int, bytes]]:
        """The type, time of recording and data of the messages of some topics and types."""
        with _damage("the bag"):
            if self._cut:
                yield from (each[1:] for each in self._scanned() if each[:2] in wanted)
                return
            with self._reader() as reader:
                ours = [c for c in reader.connections if (_absolute(c.topic), c.msgtype) in wanted]
                for connection, recorded, data in reader.messages(ours):
                    yield connection.msgtype, recorded, data

    def _scanned(self) -> Iterator[tuple[str, str, int, bytes]]:
        for part in self._parts:
            for topic, kind, recorded, data in cut_mcap.scan(part):
                yield _absolute(topic), kind, recorded, data

    def _reader(self) -> rosbag1.Reader | rosbag2.Reader:
        return rosbag1.Reader(self._path) if self._is_ros1 else rosbag2.Reader(self._path)

    def _decoded(self, kind: str, data: bytes) -> Any:
        with _damage(f"a {kind} message"):
            if not self._is_ros1:
                return self._store.deserialize_cdr(data, kind)
            message: Any = self._store.deserialize_ros1(data, kind)
        if kind == INFO_TYPE:
            message.d, message.k, message.p = message.D, message.K, message.P
        return message


@contextmanager
def _damage(what: str) -> Iterator[None]:
    """Damage surfaces as the errors of any of the storage, compression and message libraries."""
    try:
        yield
    except Exception as error:
        raise InputError(f"{what} cannot be read: {error}") from error


def _absolute(topic: str) -> str:
    return "/" + topic.strip("/")


def _chosen(topics: list[str], wanted: str | None) -> str:
    if wanted:
        for name in (_absolute(wanted), f"{_absolute(wanted)}/compressed"):
            if name in topics:
                return name
    elif len(cameras := [each for each in topics if _is_camera(each, topics)]) == 1:
        return cameras[0]
    if not topics:
        raise InputError("the bag holds no images")
    raise InputError(f"give --topic one of the bag's image topics: {', '.join(topics)}")


def _is_camera(topic: str, topics: list[str]) -> bool:
    """Whether a topic is neither depth, nor our own output, nor a copy of a raw one."""
    copy = topic.endswith("/compressed") and topic.removesuffix("/compressed") in topics
    depth = any(part == "depth" or part.startswith("aligned_depth") for part in topic.split("/"))
    return not (copy or depth or topic.endswith((*DERIVED_TOPICS, "/compressedDepth")))
