"""Reads blinks, smiles and mouth opening from ``~/landmarks``, and publishes them as JSON."""

import json
import sys

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.ros.messages import read_landmarks
from face_landmarks_ros.ros.running import run_node


def expression(points: Array, confidence: Array) -> dict[str, bool | float | None]:
    """Judge one face by ratios of distances. A part whose points are unsure gives None."""

    def distance(first: int, second: int) -> float:
        return float(np.linalg.norm(points[first] - points[second]))

    def closed(eye: int) -> bool | None:
        opening = (distance(eye + 1, eye + 5) + distance(eye + 2, eye + 4)) / 2
        return opening < 0.16 * distance(eye, eye + 3) if sure(eye, eye + 6) else None

    def sure(start: int, stop: int) -> bool:
        return bool(confidence[start:stop].mean() > 0.7)

    return {
        "right_eye_closed": closed(36),
        "left_eye_closed": closed(42),
        "smiling": distance(48, 54) > 0.65 * distance(36, 45) if sure(48, 68) else None,
        "mouth_opening": round(distance(62, 66) / distance(48, 54), 2) if sure(48, 68) else None,
    }


class ExpressionNode(Node):
    """Publishes one message on ``expressions`` per frame, keyed by face id."""

    def __init__(self) -> None:
        super().__init__("expression_example")
        self._publisher = self.create_publisher(String, "expressions", 10)
        self.create_subscription(PointCloud2, "face_landmarks/landmarks", self._on_landmarks, 10)

    def _on_landmarks(self, cloud: PointCloud2) -> None:
        ids, pixels, _, confidence = read_landmarks(cloud)
        faces = dict(zip(ids.tolist(), map(expression, pixels, confidence), strict=True))
        self._publisher.publish(String(data=json.dumps(faces)))


def main() -> int:
    """The ``expression_example`` executable."""
    return run_node(ExpressionNode)


if __name__ == "__main__":
    sys.exit(main())
