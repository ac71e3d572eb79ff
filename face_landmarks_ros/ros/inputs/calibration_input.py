"""Following a camera's ``camera_info``."""

from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo

from face_landmarks_ros.media.calibration import (
    INFO_TYPE,
    Calibration,
    info_topic,
    is_rectified,
    read_calibration,
)
from face_landmarks_ros.ros.inputs.topics import publishers_of, subscribe, unless_remapped
from face_landmarks_ros.ros.inputs.wire import STAMP


class CalibrationInput:
    """Keeps the newest ``camera_info``, and reads it again only when it or the frames change."""

    def __init__(self, node: Node, image_topic: str) -> None:
        self._node = node
        self._topic = unless_remapped(node, "camera_info", info_topic(image_topic))
        self._rectified = is_rectified(image_topic)
        self._subscription: Subscription | None = None
        self._policies: tuple[Any, Any] | None = None
        self._data = b""
        self._read_for: tuple[bytes, int, int] | None = None
        self._calibration = Calibration()

    def for_size(self, width: int, height: int) -> Calibration:
        """The calibration for frames of this size."""
        if (key := (self._data[STAMP.stop :], width, height)) != self._read_for:
            info = deserialize_message(self._data, CameraInfo) if self._data else None
            self._calibration = read_calibration(info, width, height, rectified=self._rectified)
            self._read_for = key
        return self._calibration

    def forget(self) -> None:
        """Drop the calibration. The next ``refresh`` subscribes anew, so a latched one returns."""
        self._data, self._policies = b"", None

    def refresh(self) -> None:
        """Follow the publishers that have come."""
        offers = [each.qos_profile for each in publishers_of(self._node, self._topic, INFO_TYPE)]
        if not offers:
            return
        # The weakest offer suits all. A calibration that was sent once and latched still arrives.
        policies = max(o.reliability for o in offers), max(o.durability for o in offers)
        if policies != self._policies:
            self.close()
            qos = QoSProfile(depth=1, reliability=policies[0], durability=policies[1])
            self._subscription = subscribe(self._node, CameraInfo, self._topic, self._keep, qos)
            self._policies = policies

    def close(self) -> None:
        """Unsubscribe."""
        if self._subscription:
            self._node.destroy_subscription(self._subscription)

    def _keep(self, data: bytes, _: dict[str, Any]) -> None:
        self._data = data
