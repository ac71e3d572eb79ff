"""Reports each blink and smile in ``~/expressions``, as text such as ``3 smiles``."""

import sys

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from face_landmarks_ros.ros.messages import read_expressions
from face_landmarks_ros.ros.running import run_node

EVENTS = {"blinks": "eyeBlink", "smiles": "mouthSmile"}
BEGINS, ENDS = 0.5, 0.4  # apart, so that a weight near 0.5 is reported once


class ExpressionNode(Node):
    """Publishes on ``expression_events`` when one begins."""

    def __init__(self) -> None:
        super().__init__("expression_example")
        self._going_on: set[str] = set()
        self._publisher = self.create_publisher(String, "expression_events", 10)
        self.create_subscription(PointCloud2, "face_landmarks/expressions", self._on_faces, 10)

    def _on_faces(self, cloud: PointCloud2) -> None:
        going_on = set()
        for face in read_expressions(cloud):
            for verb, name in EVENTS.items():
                event = f"{face['face_id']} {verb}"
                weight = (face[name + "Left"] + face[name + "Right"]) / 2  # NaN while hidden
                if weight > (ENDS if event in self._going_on else BEGINS):
                    going_on.add(event)
        for event in sorted(going_on - self._going_on):
            self._publisher.publish(String(data=event))
        self._going_on = going_on


def main() -> int:
    """The ``expression_example`` executable."""
    return run_node(ExpressionNode)


if __name__ == "__main__":
    sys.exit(main())
