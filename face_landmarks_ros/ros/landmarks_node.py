"""The lifecycle node that turns a camera's frames into faces."""

import dataclasses
import sys
from typing import Any

from rclpy.exceptions import NameValidationException
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.validate_topic_name import validate_topic_name

from face_landmarks_ros.core.errors import FaceLandmarksError
from face_landmarks_ros.core.settings import TrackerSettings
from face_landmarks_ros.core.tracker import Tracker
from face_landmarks_ros.ros.inputs.middleware import enlarge_sockets, select_profile
from face_landmarks_ros.ros.parameters import Parameters
from face_landmarks_ros.ros.running import run_node
from face_landmarks_ros.ros.settings import NodeSettings
from face_landmarks_ros.ros.streaming import Streaming


class LandmarksNode(LifecycleNode):
    """Configuring loads the models. The topics exist while the node is active."""

    def __init__(self, **options: Any) -> None:
        super().__init__("face_landmarks", **options)
        self._tracker: Tracker | None = None
        self._streaming: Streaming | None = None
        self._settings = Parameters(self, NodeSettings(), idle=lambda: self._tracker is None)
        if self._settings.current.autostart:
            for transition in (self.trigger_configure, self.trigger_activate):
                if transition() != TransitionCallbackReturn.SUCCESS:
                    self.destroy_node()
                    raise FaceLandmarksError("the node could not start")

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        settings = self._settings.current
        names = [field.name for field in dataclasses.fields(TrackerSettings)]
        try:
            validate_topic_name(f"{settings.hri_namespace.rstrip('/')}/tracked")
            self._tracker = Tracker(**{name: getattr(settings, name) for name in names})
        except (FaceLandmarksError, NameValidationException) as error:
            self.get_logger().error(str(error))
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._tracker is not None
        self._tracker.reset()
        try:
            self._streaming = Streaming(self, self._tracker, lambda: self._settings.current)
        except Exception as error:  # such as a broken hri_msgs; rclpy would not say what it was
            self.get_logger().error(f"cannot activate: {error!r}")
            return TransitionCallbackReturn.FAILURE
        self.get_logger().info(f"reading {self.resolve_topic_name('image')}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._streaming:
            self._streaming.close()
        self._streaming = None
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._tracker = None
        return self.on_deactivate(state)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.on_cleanup(state)


def main() -> int:
    """The ``landmarks_node`` executable."""
    over_udp = select_profile()

    def make_node() -> LandmarksNode:
        node = LandmarksNode()
        if over_udp:
            enlarge_sockets()
        return node

    return run_node(make_node)


if __name__ == "__main__":
    sys.exit(main())
