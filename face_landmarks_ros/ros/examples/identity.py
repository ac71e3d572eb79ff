"""Takes each tracked face's aligned picture through cv_bridge, as an identity node would."""

import json
import sys
from functools import partial

import cv2
from cv_bridge import CvBridge
from hri_msgs.msg import IdsList
from rclpy.node import Node
from rclpy.subscription import Subscription
from sensor_msgs.msg import Image
from std_msgs.msg import String

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.ros.running import run_node


def embed(face: Array) -> list[float]:
    """A 4x4 thumbnail of a 128x128 BGR face. A recognition model goes here."""
    grey = cv2.cvtColor(face, cv2.COLOR_BGR2GRAY)
    thumbnail = cv2.resize(grey, (4, 4), interpolation=cv2.INTER_AREA)
    return [float(value) / 255 for value in thumbnail.flat]


class IdentityNode(Node):
    """Follows the list of faces, and publishes an embedding on ``embeddings`` for each picture."""

    def __init__(self) -> None:
        super().__init__("identity_example")
        self._bridge = CvBridge()
        self._faces: dict[str, Subscription] = {}
        self._publisher = self.create_publisher(String, "embeddings", 10)
        self.create_subscription(IdsList, "/humans/faces/tracked", self._on_tracked, 1)

    def _on_tracked(self, tracked: IdsList) -> None:
        for name in self._faces.keys() - tracked.ids:
            self.destroy_subscription(self._faces.pop(name))
        for name in tracked.ids - self._faces.keys():
            topic, callback = f"/humans/faces/{name}/aligned", partial(self._on_face, name)
            self._faces[name] = self.create_subscription(Image, topic, callback, 1)

    def _on_face(self, name: str, image: Image) -> None:
        embedding = embed(self._bridge.imgmsg_to_cv2(image, "bgr8"))
        self._publisher.publish(String(data=json.dumps({"id": name, "embedding": embedding})))


def main() -> int:
    """The ``identity_example`` executable."""
    return run_node(IdentityNode)


if __name__ == "__main__":
    sys.exit(main())
