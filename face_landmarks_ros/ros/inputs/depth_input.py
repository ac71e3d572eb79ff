"""Following a registered depth image, and matching it to frames by their stamps."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription
from sensor_msgs.msg import Image

from face_landmarks_ros.media.encodings import IMAGE_TYPES, seconds
from face_landmarks_ros.ros.inputs.topics import publishers_of, subscribe
from face_landmarks_ros.ros.inputs.wire import parse_image

# In seconds: stamps of one moment, stamps near enough to use, and silence that ends the waiting.
_SAME, _NEAR, _SILENCE = 0.015, 0.05, 0.5
_KEPT = 8  # images, for a camera whose colour comes later than its depth


class DepthInput:
    """Subscribes while ``depth`` has a publisher. Otherwise no frame ever waits."""

    def __init__(self, node: Node) -> None:
        self._node, self._topic = node, node.resolve_topic_name("depth")
        self._subscription: Subscription | None = None
        self._images: deque[tuple[float, Any]] = deque(maxlen=_KEPT)
        self._heard = -math.inf
        self._waiting: tuple[float, Callable[[Any], None]] | None = None

    def match(self, stamp: float, process: Callable[[Any], None]) -> None:
        """Call ``process`` with the depth message of a stamp, or with None.

        If that is still to come, the call waits for it, but not beyond the next one or a ``flush``.
        """
        self.flush()
        self._waiting = stamp, process
        if time.monotonic() - self._heard > _SILENCE:
            self._images.clear()
        if not self._images or self._images[-1][0] > stamp - _SAME:
            self.flush()

    def flush(self) -> None:
        """Let a waiting frame go on, with the nearest depth that there is."""
        if self._waiting:
            (stamp, process), self._waiting = self._waiting, None
            near = [each for each in reversed(self._images) if abs(each[0] - stamp) < _NEAR]
            process(min(near, key=lambda each: abs(each[0] - stamp))[1] if near else None)

    def refresh(self) -> None:
        """Follow the publishers that have come. The weakest offer suits all."""
        offers = publishers_of(self._node, self._topic, IMAGE_TYPES[False])
        wanted = max((offer.qos_profile.reliability for offer in offers), default=None)
        if wanted != (self._subscription and self._subscription.qos_profile.reliability):
            self.close()
            if wanted is not None:
                qos = QoSProfile(depth=1, reliability=wanted)
                self._subscription = subscribe(self._node, Image, self._topic, self._keep, qos)

    def close(self) -> None:
        """Unsubscribe."""
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = None

    def _keep(self, data: bytes, _: dict[str, Any]) -> None:
        message = parse_image(data, compressed=False)
        self._images.append((seconds(message.header), message))
        self._heard = time.monotonic()
        if self._waiting and self._images[-1][0] > self._waiting[0] - _SAME:
            self.flush()
