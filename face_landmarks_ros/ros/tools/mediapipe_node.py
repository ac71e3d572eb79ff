"""The benchmark's peer: a plain rclpy node round MediaPipe Face Mesh, as one is usually written."""

from contextlib import suppress
from typing import Any

import cv2
import mediapipe
import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, PointCloud2, PointField

_TO_RGB = {"bgr8": cv2.COLOR_BGR2RGB, "yuv422_yuy2": cv2.COLOR_YUV2RGB_YUY2}
_FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate("xyz")
]


class MediaPipeNode(Node):
    """Publishes the meshes of up to five faces on ``~/landmarks``, one row for each."""

    def __init__(self) -> None:
        super().__init__("mediapipe")
        self._mesh = mediapipe.solutions.face_mesh.FaceMesh(max_num_faces=5)
        self._publisher = self.create_publisher(PointCloud2, "~/landmarks", 10)
        self.create_subscription(Image, "image", self._on_image, 1)
        compressed = f"{self.resolve_topic_name('image')}/compressed"
        self.create_subscription(CompressedImage, compressed, self._on_compressed, 1)

    def _on_image(self, image: Image) -> None:
        pixels = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, -1)
        conversion = _TO_RGB.get(image.encoding)
        self._process(image, pixels if conversion is None else cv2.cvtColor(pixels, conversion))

    def _on_compressed(self, image: CompressedImage) -> None:
        pixels: Any = cv2.imdecode(np.frombuffer(image.data, np.uint8), cv2.IMREAD_COLOR)
        self._process(image, cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))

    def _process(self, image: Image | CompressedImage, rgb: Any) -> None:
        faces = self._mesh.process(rgb).multi_face_landmarks or ()
        points = np.array([[(p.x, p.y, p.z) for p in face.landmark] for face in faces], np.float32)
        cloud = PointCloud2(header=image.header, fields=_FIELDS, height=len(faces), width=468)
        cloud.point_step, cloud.row_step = 12, 12 * cloud.width
        cloud.data.frombytes(points.tobytes())
        self._publisher.publish(cloud)


def main() -> int:
    """Run the node."""
    cv2.setNumThreads(1)
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(MediaPipeNode())
    return 0
