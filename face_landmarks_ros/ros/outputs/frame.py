"""One processed frame, and the publishers that the outputs are made with."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rclpy.event_handler import PublisherEventCallbacks
from rclpy.node import Node
from rclpy.publisher import Publisher
from std_msgs.msg import Header

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry.camera import Camera
from face_landmarks_ros.media.bit_depth import HeldRange
from face_landmarks_ros.media.encodings import read_frame
from face_landmarks_ros.ros.settings import NodeSettings


@dataclass(frozen=True)
class Frame:
    """A frame with its faces."""

    message: Any  # with the fields of an Image or CompressedImage
    size: tuple[int, int]  # width and height
    camera: Camera
    faces: list[Face]
    held: HeldRange  # of the stream's 16-bit values
    settings: NodeSettings

    @property
    def header(self) -> Header:
        """The header that every output carries."""
        return self.message.header

    @cached_property
    def colour(self) -> Array:
        """The pixels for pictures, converted only if one is made."""
        return read_frame(self.message, colour=True, held=self.held)


def advertise(node: Node, kind: Any, topic: str, depth: int = 10) -> Publisher:
    """A reliable publisher, as RViz needs, with no event handlers for the executor to poll."""
    quiet = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(kind, topic, depth, event_callbacks=quiet)
