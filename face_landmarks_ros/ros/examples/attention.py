"""Turns a robot's head, which carries the camera, towards whoever looks at it."""

import math
import sys

from geometry_msgs.msg import Twist
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from face_landmarks_ros.ros.messages import read_heads
from face_landmarks_ros.ros.running import run_node

GAIN = 2.0  # radians a second, for each radian that is left to turn
PATIENCE = 1.0  # seconds for which a person who blinks or looks away is still followed


class AttentionNode(Node):
    """Publishes ``head_velocity``: ``angular.z`` turns to the left, and ``angular.y`` down."""

    def __init__(self) -> None:
        super().__init__("attention_example")
        self._last_contact: dict[int, float] = {}  # by id, in the order in which they began to look
        self._publisher = self.create_publisher(Twist, "head_velocity", 1)
        self.create_subscription(PointCloud2, "face_landmarks/heads", self._on_heads, 1)

    def _on_heads(self, cloud: PointCloud2) -> None:
        now = self.get_clock().now().nanoseconds * 1e-9
        heads = {int(head["face_id"]): head for head in read_heads(cloud)}
        looking = {key: now for key, head in heads.items() if head["eye_contact"] > 0.5}
        self._last_contact = {
            key: last
            for key, last in (self._last_contact | looking).items()
            if key in heads and now - last < PATIENCE
        }
        velocity = Twist()
        if self._last_contact:
            head = heads[next(iter(self._last_contact))]
            velocity.angular.z = -GAIN * math.atan2(head["x"], head["z"])
            velocity.angular.y = GAIN * math.atan2(head["y"], head["z"])
        self._publisher.publish(velocity)


def main() -> int:
    """The ``attention_example`` executable."""
    return run_node(AttentionNode)


if __name__ == "__main__":
    sys.exit(main())
