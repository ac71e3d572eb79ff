"""The CPU that our node and a MediaPipe node use on the same frames, at a camera's rate."""

import itertools
import subprocess
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import Any

import cv2
import numpy as np
from rclpy.publisher import Publisher
from rclpy.time import Time
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from std_msgs.msg import Header

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import FaceLandmarksError
from face_landmarks_ros.ros.messages import image_message
from face_landmarks_ros.ros.tools.harness import Harness, harness

SIZES = {"VGA": (640, 480), "1080p": (1920, 1080)}
ENCODINGS = ("bgr8", "rgb8", "yuv422_yuy2", "jpeg")
_MODULES = {"face_landmarks": "landmarks_node", "mediapipe": "tools.mediapipe_node"}
_RATE = 30
_HELD = 60  # frames of the clip, which are played forwards and backwards
_TURN = 30  # frames; the nodes take turns, so that a change in the machine's load meets both

Figures = dict[str, dict[str, float]]


@dataclass
class _Contestant:
    process: "subprocess.Popen[bytes]"
    camera: Publisher
    answers: list[int] = field(default_factory=list)  # the number of faces in each
    sent: int = 0

    @property
    def cpu(self) -> float:
        """The seconds that all its threads have used, by Linux's clock for another process."""
        return time.clock_gettime(~self.process.pid << 3 | 2)


def race_nodes(
    clip: Iterable[Array], settings: dict[str, Any], *, mediapipe: bool, turns: int = 5
) -> Iterator[tuple[str, Figures]]:
    """A title and each node's figures, for each size and encoding of a BGR clip."""
    frames = list(itertools.islice(clip, _HELD))
    nodes = {"face_landmarks": settings}
    if mediapipe:
        nodes["mediapipe"] = {}
    for (name, size), encoding in itertools.product(SIZES.items(), ENCODINGS):
        messages = [encoded_message(_letterboxed(frame, size), encoding) for frame in frames]
        yield f"node, {name} {encoding}", race(messages, nodes, turns)


def race(messages: list[Any], nodes: dict[str, dict[str, Any]], turns: int) -> Figures:
    """Start each node with its parameters, and send it some turns of frames after a warm-up."""
    messages = messages + messages[-2:0:-1]
    with harness() as ros:
        contestants = {name: _start(ros, name, messages[0], nodes[name]) for name in nodes}
        for each in contestants.values():
            _turn(ros, each, messages)
            each.answers.clear()
        cpu = dict.fromkeys(nodes, 0.0)
        for _, (name, each) in itertools.product(range(turns), contestants.items()):
            cpu[name] += _turn(ros, each, messages)
    return {
        name: {
            "cpu_ms": round(1e3 * cpu[name] / max(len(each.answers), 1), 3),
            "answered_percent": round(100 * len(each.answers) / (turns * _TURN), 1),
            "faces_per_frame": round(sum(each.answers) / max(len(each.answers), 1), 2),
        }
        for name, each in contestants.items()
    }


def _start(ros: Harness, name: str, example: Any, parameters: dict[str, Any]) -> _Contestant:
    topic = f"{name}_camera/image"
    suffix = "/compressed" if isinstance(example, CompressedImage) else ""
    camera = ros.node.create_publisher(type(example), topic + suffix, 5)
    answers: list[int] = []
    subscription = ros.node.create_subscription(
        PointCloud2, f"{name}/landmarks", lambda cloud: answers.append(cloud.height), 50
    )
    with TemporaryFile() as log:
        process = ros.start(_MODULES[name], "-r", f"image:={topic}", log=log, **parameters)
        ros.wait(lambda: camera.get_subscription_count() or process.poll() is not None, name)
        if process.returncode is not None:
            log.seek(0)
            reason = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise FaceLandmarksError(f"the {name} node did not start: {reason}")
    ros.wait(subscription.get_publisher_count, name)
    return _Contestant(process, camera, answers)


def _turn(ros: Harness, contestant: _Contestant, messages: list[Any]) -> float:
    """Send a turn of frames, and return the CPU seconds that the node spent."""
    cpu, began, all_answered = contestant.cpu, time.monotonic(), len(contestant.answers) + _TURN
    for number in range(1, _TURN + 1):
        message = messages[contestant.sent % len(messages)]
        contestant.sent += 1
        message.header.stamp = Time(seconds=contestant.sent / _RATE).to_msg()
        contestant.camera.publish(message)
        ros.spin(began + number / _RATE - time.monotonic())
    ros.spin(0.2, lambda: len(contestant.answers) >= all_answered)
    return contestant.cpu - cpu


def _letterboxed(frame: Array, size: tuple[int, int]) -> Array:
    scale = min(size[0] / frame.shape[1], size[1] / frame.shape[0])
    left, top = (size[0] - scale * frame.shape[1]) / 2, (size[1] - scale * frame.shape[0]) / 2
    return cv2.warpAffine(frame, np.array([[scale, 0, left], [0, scale, top]]), size)


def encoded_message(bgr: Array, encoding: str) -> Image | CompressedImage:
    """A frame as a camera with one of ``ENCODINGS`` sends it."""
    header = Header(frame_id="camera")
    if encoding == "jpeg":
        message = CompressedImage(header=header, format="jpeg")
        quality = (cv2.IMWRITE_JPEG_QUALITY, 80)
        message.data.frombytes(cv2.imencode(".jpg", bgr, quality)[1].tobytes())
        return message
    pixels = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB) if encoding == "rgb8" else bgr
    if encoding == "yuv422_yuy2":
        luma, red, blue = cv2.split(cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb))
        blue[:, 1::2] = red[:, ::2]
        pixels = cv2.merge([cv2.convertScaleAbs(luma, alpha=219 / 255, beta=16), blue])
    message = image_message(header, pixels)
    message.encoding = encoding
    return message
