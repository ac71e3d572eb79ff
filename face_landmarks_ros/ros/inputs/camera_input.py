"""Subscribing to a camera in whichever way it publishes."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CompressedImage, Image

from face_landmarks_ros.media.encodings import DERIVED_TOPICS, IMAGE_TYPES
from face_landmarks_ros.ros.inputs.calibration_input import CalibrationInput
from face_landmarks_ros.ros.inputs.topics import publishers_of, subscribe, unless_remapped
from face_landmarks_ros.ros.inputs.wire import STAMP

LOSS_ADVICE = (
    "make the publisher reliable, use the compressed transport, raise the sysctl "
    "net.core.rmem_max to 4194304 and restart this node, or start the publisher with "
    "this package's config/large_images.xml as its Fast DDS profile"
)
_PATIENCE = 2.0  # seconds of silence on one transport before the next is tried as well


class Arrival(NamedTuple):
    """A frame that has come."""

    data: bytes  # the serialised message
    compressed: bool
    passed_over: int  # the frames that were sent since the last one, and not seen
    lost: int  # those of them that the node was free to take


@dataclass(eq=False)
class _Source:
    """A topic on which the camera may publish."""

    topic: str
    compressed: bool
    subscriptions: dict[ReliabilityPolicy, Subscription] = field(default_factory=dict)
    publishers: set[bytes] = field(default_factory=set)  # those last seen
    subscribed: float = -math.inf  # on the monotonic clock, like the next
    heard: float = -math.inf
    number: int | None = None  # of the last frame, as its publisher counts them
    sent: int = 0  # that frame's time of sending, in nanoseconds


class CameraInput:
    """Matches its subscriptions to the publishers that exist, and keeps only the newest frame.

    A reliable subscriber gets nothing from a best-effort publisher, and a best-effort one loses
    large frames that a reliable publisher would have resent, so neither will do for all cameras.
    """

    def __init__(self, node: Node, on_frame: Callable[[Arrival], None]) -> None:
        self._node, self._on_frame = node, on_frame
        image = node.resolve_topic_name("image")
        beside = unless_remapped(node, "image/compressed", f"{image}/compressed")
        # In order of preference. 'image' itself may be a compressed topic.
        self._sources = [_Source(image, False), _Source(beside, True), _Source(image, True)]
        self._last: tuple[object, object] = (None, None)  # a frame, and the way by which it came
        self._busy = 0.0  # the seconds that it took
        self.calibration = CalibrationInput(node, image)

    def refresh(self, transport: str) -> None:
        """Follow the publishers that have come or gone, and the transports that have stopped."""
        now, satisfied, taken = time.monotonic(), False, set()
        wanted: dict[_Source, set[ReliabilityPolicy]] = {each: set() for each in self._sources}
        for source in self._allowed(transport):
            if satisfied or source.topic in taken:
                continue
            offers = publishers_of(self._node, source.topic, IMAGE_TYPES[source.compressed])
            if not offers:
                continue
            publishers = {bytes(offer.endpoint_gid) for offer in offers}
            if source.publishers and publishers - source.publishers:
                self.calibration.forget()  # the camera has restarted, and may be another
            source.publishers = publishers
            wanted[source] = {offer.qos_profile.reliability for offer in offers}
            if not source.subscriptions:
                source.subscribed = now
            satisfied = now - max(source.heard, source.subscribed) < _PATIENCE
            taken.add(source.topic)
        self.calibration.refresh()
        self._subscribe(wanted)

    def close(self) -> None:
        """Unsubscribe."""
        self._subscribe({source: set() for source in self._sources})
        self.calibration.close()

    def rivalry(self) -> str:
        """A complaint, if several cameras share a topic that is read."""
        for source in self._sources:
            if source.subscriptions and len(source.publishers) > 1:
                return (
                    f"{source.topic} has {len(source.publishers)} publishers, whose frames are "
                    "taken for one camera's; give each camera a topic and a node of its own"
                )
        return ""

    def why_silent(self, transport: str) -> str:
        """The likeliest reason that no frames arrive."""
        for source in self._sources:
            if ReliabilityPolicy.BEST_EFFORT in source.subscriptions:
                return (
                    f"{source.topic} has a best-effort publisher. If it is sending, {LOSS_ADVICE}"
                )
            if source.subscriptions:
                kind = "CompressedImage" if source.compressed else "Image"
                return f"{source.topic} has a publisher of {kind}, but it sends nothing"
        wanted = list(dict.fromkeys(source.topic for source in self._allowed(transport)))
        for topic in wanted:
            for publisher in self._node.get_publishers_info_by_topic(topic):
                if publisher.topic_type in IMAGE_TYPES:
                    return f"{topic} carries {publisher.topic_type}; set transport to auto"
                return f"{topic} carries {publisher.topic_type}, which is not an image"
        others = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if set(types) & set(IMAGE_TYPES)
            and self._node.count_publishers(name)
            and not name.endswith(DERIVED_TOPICS)
        ]
        hint = f"; remap 'image' to one of {', '.join(others)}" if others else ""
        return f"nothing publishes {' or '.join(wanted)}{hint}"

    def _allowed(self, transport: str) -> list[_Source]:
        sources = self._sources
        return {"auto": sources, "raw": sources[:1], "compressed": sources[1:]}[transport]

    def _subscribe(self, wanted: dict[_Source, set[ReliabilityPolicy]]) -> None:
        for source, reliabilities in wanted.items():
            for reliability in source.subscriptions.keys() - reliabilities:
                self._node.destroy_subscription(source.subscriptions.pop(reliability))
                source.heard = -math.inf
        for source, reliabilities in wanted.items():
            for reliability in reliabilities - source.subscriptions.keys():
                source.number = None
                source.subscriptions[reliability] = subscribe(
                    self._node,
                    CompressedImage if source.compressed else Image,
                    source.topic,
                    partial(self._receive, source, reliability),
                    QoSProfile(depth=1, reliability=reliability),
                )

    def _receive(
        self, source: _Source, reliability: ReliabilityPolicy, data: bytes, facts: dict[str, Any]
    ) -> None:
        now = source.heard = time.monotonic()
        number, sent = facts["publication_sequence_number"], facts["source_timestamp"]
        passed = lost = 0
        if number is not None and source.number is not None and len(source.publishers) == 1:
            if number < source.number:  # a restart, which the next refresh has yet to see
                self.calibration.forget()
            if (passed := max(number - source.number - 1, 0)) and sent > source.sent:
                period = (sent - source.sent) * 1e-9 / (passed + 1)
                lost = max(passed - int(self._busy / period), 0)
        source.number, source.sent = number, sent

        # A frame comes twice by two transports, or from a reliable publisher beside another kind.
        frame, way = data[STAMP] if any(data[STAMP]) else sent, (source, reliability)
        better = self._sources[: self._sources.index(source)]
        if (frame == self._last[0] and way != self._last[1]) or any(
            now - each.heard < _PATIENCE for each in better
        ):
            return
        self._last = frame, way
        self._on_frame(Arrival(data, source.compressed, passed, lost))
        self._busy = time.monotonic() - now
