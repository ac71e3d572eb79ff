"""TF frames for each head and its gaze. Importing this needs ``tf2_msgs``."""

import math
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import Transform, TransformStamped, Vector3
from rclpy.node import Node
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry.rotations import from_vector
from face_landmarks_ros.ros.messages import quaternion_message
from face_landmarks_ros.ros.outputs.frame import Frame, advertise

# REP-155's gaze frame in the face's, for a look straight ahead: x to the person's right, y down
# and z out of the face, as columns.
_AHEAD = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def _transforms(header: Header, name: str, face: Face) -> list[TransformStamped]:
    if not (pose := face.pose):
        return []
    x, y, z = pose.position.tolist()
    head = Transform(translation=Vector3(x=x, y=y, z=z), rotation=quaternion_message(pose.rotation))
    out, left, up = (1, 0, 0) if face.gaze is None else face.gaze @ pose.rotation
    turn = from_vector(np.array([0, 0, math.atan2(left, out)]))
    lift = from_vector(np.array([0, -math.atan2(up, math.hypot(out, left)), 0]))
    gaze = Transform(rotation=quaternion_message(turn @ lift @ _AHEAD))
    in_face = Header(stamp=header.stamp, frame_id=f"face_{name}")
    return [
        TransformStamped(header=header, child_frame_id=in_face.frame_id, transform=head),
        TransformStamped(header=in_face, child_frame_id=f"gaze_{name}", transform=gaze),
    ]


class TfOutputs:
    """Publishes ``face_<id>`` frames under the camera's, and ``gaze_<id>`` under those."""

    def __init__(self, node: Node, name_of: Callable[[Face], str]) -> None:
        self._node, self._name_of = node, name_of
        self._publisher = advertise(node, TFMessage, "/tf", 100)

    def publish(self, frame: Frame) -> None:
        """Publish one frame's heads. TF refuses a parent with no name."""
        if not frame.header.frame_id or not self._publisher.get_subscription_count():
            return
        transforms = [
            transform
            for face in frame.faces
            for transform in _transforms(frame.header, self._name_of(face), face)
        ]
        if transforms:
            self._publisher.publish(TFMessage(transforms=transforms))

    def close(self) -> None:
        """Take the publisher away."""
        self._node.destroy_publisher(self._publisher)
