"""The REP-155 (ROS4HRI) topics. Importing this needs ``hri_msgs``."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from hri_msgs.msg import (
    FacialActionUnits,
    FacialLandmarks,
    IdsList,
    NormalizedPointOfInterest2D,
    NormalizedRegionOfInterest2D,
)
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.signals.gaze import pupil_points
from face_landmarks_ros.core.signals.portraits import aligned_face, cropped_face
from face_landmarks_ros.ros.messages import image_message
from face_landmarks_ros.ros.outputs.action_units import action_units
from face_landmarks_ros.ros.outputs.frame import Frame, advertise

_CROPPED_SIZE = 128


def _roi(frame: Frame, face: Face) -> NormalizedRegionOfInterest2D:
    xmin, ymin, xmax, ymax = np.clip((face.box + 0.5) / (frame.size * 2), 0, 1).tolist()
    return NormalizedRegionOfInterest2D(
        header=frame.header, xmin=xmin, ymin=ymin, xmax=xmax, ymax=ymax, c=face.score
    )


def _landmarks(frame: Frame, face: Face) -> FacialLandmarks:
    rows = np.c_[(face.points + 0.5) / frame.size, face.confidence]
    rows = np.r_[rows, [rows[markup.RIGHT_EYE].mean(0), rows[markup.LEFT_EYE].mean(0)]]
    if face.gaze_from_eyes and face.pose and face.gaze is not None:
        rows[-2:, :2] = (
            frame.camera.project(pupil_points(face.pose, face.gaze)) + 0.5
        ) / frame.size
    inside = rows.clip(0, 1)
    inside[(inside != rows).any(1), 2] = 0  # a point beyond the image is not where this says
    points = [NormalizedPointOfInterest2D(x=x, y=y, c=c) for x, y, c in inside.tolist()]
    width, height = frame.size
    return FacialLandmarks(header=frame.header, landmarks=points, width=width, height=height)


def _cropped(frame: Frame, face: Face) -> Image:
    return image_message(frame.header, cropped_face(frame.colour, face, _CROPPED_SIZE))


def _aligned(frame: Frame, face: Face) -> Image:
    size, template = frame.settings.aligned_size, frame.settings.aligned_template
    return image_message(frame.header, aligned_face(frame.colour, face, size, template))


def _facs(frame: Frame, face: Face) -> FacialActionUnits:
    intensity, confidence = action_units(face)
    return FacialActionUnits(header=frame.header, intensity=intensity, confidence=confidence)


_TOPICS: dict[str, tuple[Any, Callable[[Frame, Face], Any]]] = {
    "roi": (NormalizedRegionOfInterest2D, _roi),
    "landmarks": (FacialLandmarks, _landmarks),
    "cropped": (Image, _cropped),
    "aligned": (Image, _aligned),
    "facs": (FacialActionUnits, _facs),
}


class HriOutputs:
    """Publishes the list of faces, and each face's topics while something subscribes to them."""

    def __init__(self, node: Node, namespace: str, name_of: Callable[[Face], str]) -> None:
        self._node, self._namespace, self._name_of = node, namespace.rstrip("/"), name_of
        self._tracked = advertise(node, IdsList, f"{self._namespace}/tracked")
        self._publishers: dict[str, dict[str, Publisher]] = {}
        self._seen: dict[str, float] = {}
        self._listed: list[str] = []

    def publish(self, frame: Frame) -> None:
        """Publish one frame's results."""
        self._listed = [self._name_of(face) for face in frame.faces]
        for name, face in zip(self._listed, frame.faces, strict=True):
            self._seen[name] = time.monotonic()
            if name not in self._publishers:
                self._publishers[name] = {
                    topic: advertise(self._node, kind, f"{self._namespace}/{name}/{topic}", 1)
                    for topic, (kind, _) in _TOPICS.items()
                }
            for topic, publisher in self._publishers[name].items():
                if publisher.get_subscription_count():
                    publisher.publish(_TOPICS[topic][1](frame, face))
        if self._tracked.get_subscription_count():
            self._tracked.publish(IdsList(header=frame.header, ids=self._listed))

    def prune(self, grace: float) -> None:
        """Take away the topics of faces that have been gone for ``grace`` seconds.

        That wait keeps a blink of cover from making a face's subscribers connect again.
        """
        for name in [name for name, seen in self._seen.items() if time.monotonic() - seen >= grace]:
            del self._seen[name]
            for publisher in self._publishers.pop(name).values():
                self._node.destroy_publisher(publisher)
        if self._listed and not self._seen:
            self._listed = []
            self._tracked.publish(
                IdsList(header=Header(stamp=self._node.get_clock().now().to_msg()))
            )

    def close(self) -> None:
        """Take all the topics away."""
        self.prune(0)
        self._node.destroy_publisher(self._tracked)
