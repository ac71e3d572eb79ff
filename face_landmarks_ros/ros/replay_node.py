"""A node that publishes a video, pictures or a webcam as a camera."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, find_files, read_image
from face_landmarks_ros.media.video import DEFAULT_RATE, Video
from face_landmarks_ros.ros.messages import image_message
from face_landmarks_ros.ros.outputs.frame import advertise
from face_landmarks_ros.ros.parameters import Parameters
from face_landmarks_ros.ros.running import Finished, run_node
from face_landmarks_ros.ros.settings import ReplaySettings

# A subscriber is known to the publisher a little before it is ready to receive.
_SETTLING = 0.3


class ReplayNode(Node):
    """Publishes ``image`` and ``image/compressed``, each while something subscribes to it."""

    def __init__(self, **options: Any) -> None:
        super().__init__("replay", **options)
        self._settings = Parameters(self, ReplaySettings(), idle=lambda: False)
        self._frames, own_rate = self._open()
        self._raw = advertise(self, Image, "image", 5)
        compressed = f"{self.resolve_topic_name('image')}/compressed"
        self._compressed = advertise(self, CompressedImage, compressed, 5)
        self._begins: float | None = None
        period = 1 / (self._settings.current.rate or own_rate)
        self.create_timer(period, self._on_timer, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _open(self) -> tuple[Iterator[Array], float]:
        source = self._settings.current.source
        path = Path(source).expanduser()
        if path.is_dir():
            return self._pictures(find_files(path, IMAGE_SUFFIXES)), DEFAULT_RATE
        if path.suffix.lower() in IMAGE_SUFFIXES:
            return iter([read_image(path)]), DEFAULT_RATE
        video = Video(int(source) if source.isdecimal() else path)
        return iter(video), video.rate

    def _pictures(self, paths: list[Path]) -> Iterator[Array]:
        unreadable = 0
        for path in paths:
            try:
                yield read_image(path)
            except InputError as error:
                self.get_logger().warning(str(error))
                unreadable += 1
        if unreadable == len(paths):
            raise InputError(f"{self._settings.current.source}: holds no readable picture")

    def _on_timer(self) -> None:
        settings = self._settings.current
        raw, compressed = (each.get_subscription_count() for each in (self._raw, self._compressed))
        if self._begins is None and (raw or compressed):
            self._begins = time.monotonic() + _SETTLING
        if settings.wait and (self._begins is None or time.monotonic() < self._begins):
            return
        pixels = next(self._frames, None)
        if pixels is None and not settings.loop:
            for publisher in (self._raw, self._compressed):
                publisher.wait_for_all_acked(Duration(seconds=1))
            raise Finished
        if pixels is None:
            self._frames, _ = self._open()
            pixels = next(self._frames)
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=settings.frame_id)
        if raw:
            self._raw.publish(image_message(header, pixels))
        if compressed:
            message = CompressedImage(header=header, format="jpeg")
            message.data.frombytes(cv2.imencode(".jpg", pixels)[1].tobytes())
            self._compressed.publish(message)


def main() -> int:
    """The ``replay_node`` executable."""
    return run_node(ReplayNode)


if __name__ == "__main__":
    sys.exit(main())
