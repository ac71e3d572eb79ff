"""Subscribing to a camera in whichever way it publishes."""

from collections.abc import Callable
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from face_landmarks_ros.core.geometry.camera import Camera
from face_landmarks_ros.media.calibration import info_topic, is_rectified, read_camera
from face_landmarks_ros.media.encodings import DERIVED_TOPICS, IMAGE_TYPES

_TYPE_NAMES = dict(zip((Image, CompressedImage), IMAGE_TYPES, strict=True))
LOSS_ADVICE = (
    "make the publisher reliable, use the compressed transport, raise the sysctl "
    "net.core.rmem_max to 4194304 and restart this node, or start the publisher with "
    "this package's config/large_images.xml as its Fast DDS profile"
)
_Way = tuple[str, Any, ReliabilityPolicy]  # topic, message type and reliability


class CameraInput:
    """Matches its subscriptions to the publishers that exist, and keeps only the newest frame.

    A reliable subscriber gets nothing from a best-effort publisher, and a best-effort one loses
    large frames that a reliable publisher would have resent, so neither will do for all cameras.
    ``on_frame`` gets each frame and the number of frames that were passed over before it.
    """

    def __init__(self, node: Node, on_frame: Callable[[Any, int], None]) -> None:
        self._node, self._on_frame = node, on_frame
        self._image = node.resolve_topic_name("image")
        self._compressed = self._unless_remapped("image/compressed", f"{self._image}/compressed")
        self._rectified = is_rectified(self._image)
        self._subscriptions: dict[_Way, Subscription] = {}
        self._last_number: int | None = None
        self._last_sent: int | None = None
        self._latest_info: CameraInfo | None = None
        self._info_topic = self._unless_remapped("camera_info", info_topic(self._image))
        self._info_way: tuple[QoSProfile, Subscription] | None = None

    def refresh(self, transport: str) -> None:
        """Follow the publishers that have come or gone. Call it a few times a second."""
        ways = self._ways(transport)
        for way in self._subscriptions.keys() - ways:
            self._node.destroy_subscription(self._subscriptions.pop(way))
        for way in ways - self._subscriptions.keys():
            self._last_number = None
            topic, kind, reliability = way
            qos = QoSProfile(depth=1, reliability=reliability)
            self._subscriptions[way] = self._subscribe(kind, topic, self._receive, qos)
        self._refresh_info()

    def close(self) -> None:
        """Unsubscribe."""
        for subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)
        if self._info_way:
            self._node.destroy_subscription(self._info_way[1])

    def camera(self, width: int, height: int) -> Camera | None:
        """The calibration for frames of this size, if there is one."""
        info = self._latest_info
        return info and read_camera(info, width, height, rectified=self._rectified)

    def why_silent(self, transport: str) -> str:
        """The likeliest reason that no frames arrive."""
        for topic, kind, reliability in self._subscriptions:
            if reliability == ReliabilityPolicy.BEST_EFFORT:
                return f"{topic} has a best-effort publisher. If it is sending, {LOSS_ADVICE}"
            return f"{topic} has a publisher of {kind.__name__}, but it sends nothing"
        wanted = list(dict.fromkeys(topic for topic, _ in self._options(transport)))
        for topic in wanted:
            for publisher in self._node.get_publishers_info_by_topic(topic):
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

    def _unless_remapped(self, name: str, otherwise: str) -> str:
        resolved: str = self._node.resolve_topic_name(name)
        remapped = resolved != self._node.resolve_topic_name(name, only_expand=True)
        return resolved if remapped else otherwise

    def _options(self, transport: str) -> list[tuple[str, Any]]:
        """The topics and types of a transport. ``image`` itself may be a compressed one."""
        options: list[tuple[str, Any]] = [
            (self._image, Image),
            (self._compressed, CompressedImage),
            (self._image, CompressedImage),
        ]
        return {"auto": options, "raw": options[:1], "compressed": options[1:]}[transport]

    def _ways(self, transport: str) -> set[_Way]:
        """How the first usable topic is published."""
        for topic, kind in self._options(transport):
            ways = {
                (topic, kind, publisher.qos_profile.reliability)
                for publisher in self._node.get_publishers_info_by_topic(topic)
                if publisher.topic_type == _TYPE_NAMES[kind]
            }
            if ways:
                return ways
        return set()

    def _refresh_info(self) -> None:
        offers = [p.qos_profile for p in self._node.get_publishers_info_by_topic(self._info_topic)]
        if not offers:
            return
        # The weakest offer suits all. A calibration that was sent once and latched still arrives.
        qos = QoSProfile(
            depth=1,
            reliability=max(offer.reliability for offer in offers),
            durability=max(offer.durability for offer in offers),
        )
        if self._info_way is None or self._info_way[0] != qos:
            if self._info_way:
                self._node.destroy_subscription(self._info_way[1])
            self._info_way = qos, self._subscribe(CameraInfo, self._info_topic, self._keep, qos)

    def _subscribe(self, kind: Any, topic: str, callback: Any, qos: QoSProfile) -> Subscription:
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self._node.create_subscription(kind, topic, callback, qos, event_callbacks=quiet)

    def _keep(self, info: CameraInfo) -> None:
        self._latest_info = info

    def _receive(self, frame: Any, facts: dict[str, Any]) -> None:
        # With publishers of both kinds, a reliable one's frames come through both subscriptions.
        if facts["source_timestamp"] == self._last_sent and len(self._subscriptions) > 1:
            return
        number = facts["publication_sequence_number"]
        passed = 0 if None in (number, self._last_number) else number - self._last_number - 1
        self._last_sent, self._last_number = facts["source_timestamp"], number
        self._on_frame(frame, max(passed, 0))
