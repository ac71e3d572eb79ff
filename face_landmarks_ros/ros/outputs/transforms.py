"""TF frames for each head and its gaze. Importing this needs ``tf2_msgs``."""

from collections.abc import Callable

from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from rclpy.node import Node
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from face_landmarks_ros.core.face import Face, HeadPose
from face_landmarks_ros.ros.messages import quaternion_message
from face_landmarks_ros.ros.outputs.frame import Frame, advertise

# REP-155's gaze frame in the face's, for a look straight ahead: z out of the face, x to the
# person's right and y down.
_AHEAD = Transform(rotation=Quaternion(x=-0.5, y=0.5, z=-0.5, w=0.5))


def _transforms(header: Header, name: str, pose: HeadPose) -> list[TransformStamped]:
    x, y, z = pose.position.tolist()
    head = Transform(translation=Vector3(x=x, y=y, z=z), rotation=quaternion_message(pose))
    in_face = Header(stamp=header.stamp, frame_id=f"face_{name}")
    return [
        TransformStamped(header=header, child_frame_id=in_face.frame_id, transform=head),
        TransformStamped(header=in_face, child_frame_id=f"gaze_{name}", transform=_AHEAD),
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
            if face.pose
            for transform in _transforms(frame.header, self._name_of(face), face.pose)
        ]
        if transforms:
            self._publisher.publish(TFMessage(transforms=transforms))

    def close(self) -> None:
        """Take the publisher away."""
        self._node.destroy_publisher(self._publisher)
