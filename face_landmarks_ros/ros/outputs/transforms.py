"""A TF frame for each head. Importing this needs ``tf2_msgs``."""

from collections.abc import Callable

from geometry_msgs.msg import Transform, TransformStamped, Vector3
from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from face_landmarks_ros.core.face import Face
from face_landmarks_ros.ros.messages import pose_message
from face_landmarks_ros.ros.outputs.frame import Frame, advertise


class TfOutputs:
    """Publishes ``face_<id>`` frames under the camera's."""

    def __init__(self, node: Node, name_of: Callable[[Face], str]) -> None:
        self._node, self._name_of = node, name_of
        self._publisher = advertise(node, TFMessage, "/tf", 100)

    def publish(self, frame: Frame) -> None:
        """Publish one frame's heads. TF refuses a parent with no name."""
        if not frame.header.frame_id or not self._publisher.get_subscription_count():
            return
        transforms = []
        for face in frame.faces:
            if face.pose:
                pose = pose_message(face.pose)
                place = Vector3(x=pose.position.x, y=pose.position.y, z=pose.position.z)
                transform = Transform(translation=place, rotation=pose.orientation)
                child = f"face_{self._name_of(face)}"
                transforms.append(
                    TransformStamped(header=frame.header, child_frame_id=child, transform=transform)
                )
        if transforms:
            self._publisher.publish(TFMessage(transforms=transforms))

    def close(self) -> None:
        """Take the publisher away."""
        self._node.destroy_publisher(self._publisher)
