"""The node's own topics."""

from collections.abc import Sequence
from dataclasses import replace

from geometry_msgs.msg import PoseArray
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2
from visualization_msgs.msg import MarkerArray

from face_landmarks_ros.core.face import Candidate, Face
from face_landmarks_ros.media.drawing import draw_faces
from face_landmarks_ros.media.encodings import seconds
from face_landmarks_ros.ros import messages
from face_landmarks_ros.ros.outputs.frame import Frame, advertise
from face_landmarks_ros.ros.outputs.markers import face_markers

# A tracked face has one candidate, so those of its last search stay drawn for this many seconds.
_CANDIDATES_SHOWN = 1.0
_CLOUDS = {
    "~/expressions": messages.expressions_cloud,
    "~/heads": messages.heads_cloud,
    "~/candidates": messages.candidates_cloud,
}


class Outputs:
    """Publishes ``~/landmarks`` for every frame, and the rest while something subscribes."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._landmarks = advertise(node, PointCloud2, "~/landmarks")
        self._clouds = [
            (advertise(node, PointCloud2, topic), make) for topic, make in _CLOUDS.items()
        ]
        self._poses = advertise(node, PoseArray, "~/poses")
        self._markers = advertise(node, MarkerArray, "~/markers", 1)
        self._debug_image = advertise(node, Image, "~/debug_image", 2)
        self._searches: dict[int, tuple[float, Sequence[Candidate]]] = {}

    def publish(self, frame: Frame) -> None:
        """Publish one frame's results."""
        header, faces = frame.header, frame.faces
        self._landmarks.publish(messages.landmarks_cloud(header, faces))
        for publisher, make in self._clouds:
            if publisher.get_subscription_count():
                publisher.publish(make(header, faces))
        if self._poses.get_subscription_count():
            poses = [messages.pose_message(face.pose) for face in faces if face.pose]
            self._poses.publish(PoseArray(header=header, poses=poses))
        if self._markers.get_subscription_count():
            self._markers.publish(face_markers(header, faces))
        if self._debug_image.get_subscription_count():
            if draw_candidates := frame.settings.draw_candidates:
                faces = self._with_last_search(faces, seconds(header))
            picture = draw_faces(frame.colour, faces, frame.camera, candidates=draw_candidates)
            self._debug_image.publish(messages.image_message(header, picture))

    def close(self) -> None:
        """Take the topics away."""
        own = (self._landmarks, self._poses, self._markers, self._debug_image)
        for publisher in (*own, *(each for each, _ in self._clouds)):
            self._node.destroy_publisher(publisher)

    def _with_last_search(self, faces: list[Face], now: float) -> list[Face]:
        searches = {
            face.id: (now, face.candidates)
            if len(face.candidates) > 1
            else self._searches.get(face.id, (now, ()))
            for face in faces
        }
        self._searches = {
            key: entry for key, entry in searches.items() if abs(now - entry[0]) < _CANDIDATES_SHOWN
        }
        return [replace(face, candidates=self._searches.get(face.id, (0, ()))[1]) for face in faces]
