"""Reading a camera from a ROS 2 bag, without ROS. Needs the ``bags`` extra."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.media.bit_depth import HeldRange
from face_landmarks_ros.media.calibration import info_topic, is_rectified, read_camera
from face_landmarks_ros.media.encodings import DERIVED_TOPICS, IMAGE_TYPES, read_frame, seconds
from face_landmarks_ros.media.video import DEFAULT_RATE, Moment

_INFO_TYPE = "sensor_msgs/msg/CameraInfo"


class Bag:
    """One image topic of a bag's folder, or of one of its ``.mcap`` or ``.db3`` files."""

    def __init__(self, path: Path, topic: str | None) -> None:
        self._path = path
        with self._opened() as reader:
            counts = {n: t.msgcount for n, t in reader.topics.items() if t.msgtype in IMAGE_TYPES}
            duration = reader.duration * 1e-9
        self._topic = _chosen([name for name, count in counts.items() if count], topic)
        self.count = counts[self._topic]
        self.rate = (self.count - 1) / duration if self.count > 1 and duration else DEFAULT_RATE

    def moments(self, on_error: Callable[[InputError], None], *, colour: bool) -> Iterator[Moment]:
        """The frames as the node would read them, with the calibration that last came before."""
        store, info, number = get_typestore(Stores.ROS2_JAZZY), None, -1
        held = HeldRange()
        for kind, recorded, data in self._messages():
            number += kind != _INFO_TYPE
            try:
                with _damage(f"a {kind} message"):
                    message: Any = store.deserialize_cdr(data, kind)
                if kind == _INFO_TYPE:
                    info = message
                    continue
                image = read_frame(message, held=held)
            except InputError as error:
                on_error(error)
                continue
            try:
                rectified = is_rectified(self._topic)
                camera = info and read_camera(info, *image.shape[1::-1], rectified=rectified)
            except InputError as error:
                on_error(InputError(f"using field_of_view, as camera_info is unusable: {error}"))
                camera = None
            stamp = seconds(message.header) or recorded * 1e-9
            yield Moment(
                number,
                stamp,
                image,
                read_frame(message, colour=True, held=held) if colour else image,
                camera,
            )

    def _messages(self) -> Iterator[tuple[str, int, bytes]]:
        with self._opened() as reader:
            wanted = [
                each
                for each in reader.connections
                if each.topic == self._topic
                or (each.topic, each.msgtype) == (info_topic(self._topic), _INFO_TYPE)
            ]
            for connection, recorded, data in reader.messages(wanted):
                yield connection.msgtype, recorded, data

    @contextmanager
    def _opened(self) -> Iterator[Reader]:
        with _damage("the bag"), Reader(self._path) as reader:
            yield reader


@contextmanager
def _damage(what: str) -> Iterator[None]:
    """Damage surfaces as the errors of any of the storage, compression and message libraries."""
    try:
        yield
    except Exception as error:
        raise InputError(f"{what} cannot be read: {error}") from error


def _chosen(topics: list[str], wanted: str | None) -> str:
    if wanted:
        name = "/" + wanted.strip("/")
        for each in topics:
            if "/" + each.lstrip("/") == name:
                return each
        if f"{name}/compressed" in topics:
            return f"{name}/compressed"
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
