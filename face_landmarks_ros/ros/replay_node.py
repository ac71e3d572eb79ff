"""A node that publishes a video, pictures or a webcam as a camera."""

import math
import re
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
from face_landmarks_ros.media.files import MEDIA_SUFFIXES, find_files, read_image
from face_landmarks_ros.media.video import DEFAULT_RATE, Video, is_video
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
        self._warned: set[str] = set()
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
            return self._pictures(find_files(path, MEDIA_SUFFIXES, self._warn)), DEFAULT_RATE
        if webcam := re.fullmatch(r"(?:/dev/video)?(\d+)", source):
            return _webcam(int(webcam[1]))
        if path.suffix.lower() in MEDIA_SUFFIXES and not is_video(path):
            return iter([read_image(path)]), DEFAULT_RATE
        video = Video(path)
        return self._video(video), video.rate

    def _warn(self, error: InputError) -> None:
        if str(error) not in self._warned:  # a loop meets it in every round
            self.get_logger().warning(str(error))
        self._warned.add(str(error))

    def _video(self, video: Video) -> Iterator[Array]:
        frames = iter(video)
        yield next(frames)  # a video without any cannot be looped
        try:
            yield from frames
        except InputError as error:
            if not self._settings.current.loop:
                self._deliver()
                raise
            self._warn(error)

    def _deliver(self) -> None:
        for publisher in (self._raw, self._compressed):
            publisher.wait_for_all_acked(Duration(seconds=1))

    def _pictures(self, paths: list[Path]) -> Iterator[Array]:
        unreadable = 0
        for path in paths:
            try:
                yield read_image(path)
            except InputError as error:
                self._warn(error)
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
            self._deliver()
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


def _webcam(number: int) -> tuple[Iterator[Array], float]:
    capture = cv2.VideoCapture(number)
    if not capture.isOpened():
        raise InputError(f"camera {number} cannot be opened")

    def frames() -> Iterator[Array]:
        while (read := capture.read())[0]:
            yield read[1]
        raise InputError(f"camera {number} has stopped sending frames")

    rate = capture.get(cv2.CAP_PROP_FPS)
    return frames(), rate if 0 < rate < math.inf else DEFAULT_RATE


def main() -> int:
    """The ``replay_node`` executable."""
    return run_node(ReplayNode)


if __name__ == "__main__":
    sys.exit(main())
