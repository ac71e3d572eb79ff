"""What an active node does: frames in, faces out, and a watch on the camera."""

import random
import string
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Header

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry.camera import Camera
from face_landmarks_ros.core.geometry.pixels import Image
from face_landmarks_ros.core.landmarker import assumed_camera
from face_landmarks_ros.core.signals.depth import checked_depth
from face_landmarks_ros.core.tracker import Tracker
from face_landmarks_ros.media.bit_depth import HeldRange
from face_landmarks_ros.media.encodings import seconds, view_depth, view_frame
from face_landmarks_ros.ros.health import SILENCE, Health
from face_landmarks_ros.ros.inputs.camera_input import Arrival, CameraInput
from face_landmarks_ros.ros.inputs.depth_input import DepthInput
from face_landmarks_ros.ros.inputs.wire import parse_image
from face_landmarks_ros.ros.outputs.frame import Frame, advertise
from face_landmarks_ros.ros.outputs.topics import Outputs
from face_landmarks_ros.ros.settings import NodeSettings
from face_landmarks_ros.ros.spinning import Direct

_TICK = 0.25  # seconds between looks at the camera's publishers
_THROTTLE = 10.0  # seconds between warnings of one kind


class Streaming:
    """Owns the subscriptions, publishers and timer of an active node."""

    def __init__(self, node: Node, tracker: Tracker, settings: Callable[[], NodeSettings]) -> None:
        self._node, self._tracker, self._settings = node, tracker, settings
        # Keeps REP-155 ids apart between cameras, and between runs of the node.
        self._prefix = "".join(random.choices(string.ascii_lowercase, k=4))
        self._health = Health()
        self._range = HeldRange()
        self._last_slot = 0.0
        self._caveat = ""  # about the calibration
        self._quiet_until: dict[str, float] = {}
        self._hri = self._tf = None
        if settings().hri_namespace and find_spec("hri_msgs"):
            from face_landmarks_ros.ros.outputs.hri import HriOutputs

            self._hri = HriOutputs(node, settings().hri_namespace, self._name_of)
        if find_spec("tf2_msgs"):
            from face_landmarks_ros.ros.outputs.transforms import TfOutputs

            self._tf = TfOutputs(node, self._name_of)
        self._outputs = Outputs(node)
        self._diagnostics = advertise(node, DiagnosticArray, "/diagnostics")
        self._depth = DepthInput(node)
        self._input = CameraInput(node, self._on_frame)
        # On the steady clock, since simulated time stands still just when the camera does.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(_TICK, Direct(self._on_tick), clock=steady)
        self._input.refresh(settings().transport)
        self._depth.refresh()

    def close(self) -> None:
        """Stop, and take every topic away."""
        self._node.destroy_timer(self._timer)
        self._node.destroy_publisher(self._diagnostics)
        for part in (self._input, self._depth, self._outputs, self._hri, self._tf):
            if part:
                part.close()

    def _name_of(self, face: Face) -> str:
        return f"{self._prefix}{face.id}"

    def _on_frame(self, arrival: Arrival) -> None:
        settings, health = self._settings(), self._health
        health.arrived(arrival.passed_over, arrival.lost)
        if settings.max_rate and not self._take_slot(1 / settings.max_rate):
            health.skipped()
            return
        try:
            message = parse_image(arrival.data, compressed=arrival.compressed)
        except InputError as error:
            self._refuse(error)
            return
        self._depth.match(seconds(message.header), partial(self._process, message))

    def _process(self, message: Any, depth_message: Any) -> None:
        settings, health, stamp = self._settings(), self._health, seconds(message.header)
        self._tracker.settings = settings
        try:
            image = view_frame(message, self._range)
            camera = self._camera(image, settings)
            depth = depth_message and self._depth_image(depth_message, message, image)
            faces = self._tracker.update(image, stamp or health.last_arrival, camera, depth)
        except InputError as error:
            self._refuse(error)
            return
        size = image.shape[1], image.shape[0]
        frame = Frame(message, size, camera, faces, self._range, settings)
        for outputs in (self._outputs, self._hri, self._tf):
            if outputs:
                outputs.publish(frame)
        latency = self._node.get_clock().now().nanoseconds * 1e-9 - stamp if stamp else 0
        health.processed(faces, latency)

    def _refuse(self, error: InputError) -> None:
        self._health.refused(f"refused a frame: {error}")
        self._warn("frame", f"refused a frame: {error}")

    def _depth_image(self, depth: Any, colour: Any, image: Image) -> Array | None:
        """A depth message's pixels, if they suit the frame."""
        own, wanted = depth.header.frame_id, colour.header.frame_id
        try:
            if own and wanted and own != wanted:
                raise InputError(f"it is in the frame {own}, so is not registered to {wanted}")
            return checked_depth(view_depth(depth), image)
        except InputError as error:
            self._health.complaint = f"the depth image is not used: {error}"
            self._warn("depth", self._health.complaint)
            return None

    def _take_slot(self, period: float) -> bool:
        """Whether the rate cap lets a frame through now. A late one does not delay the next."""
        now = time.monotonic()
        if now - self._last_slot < period:
            return False
        self._last_slot = max(self._last_slot + period, now - period / 2)
        return True

    def _warn(self, kind: str, text: str) -> None:
        """Log a warning, unless one of its kind was logged a short while ago."""
        now = time.monotonic()
        if now >= self._quiet_until.get(kind, now):
            self._quiet_until[kind] = now + _THROTTLE
            self._node.get_logger().warning(text)

    def _camera(self, image: Image, settings: NodeSettings) -> Camera:
        camera, caveat = self._input.calibration.for_size(image.shape[1], image.shape[0])
        if caveat and caveat != self._caveat:
            self._node.get_logger().warning(caveat)
        self._caveat = caveat
        self._health.calibration = "camera_info" if camera else "field_of_view"
        return camera or assumed_camera(settings, image)

    def _on_tick(self) -> None:
        transport, health = self._settings().transport, self._health
        # Asking the graph is dear, and can wait for the report while frames flow.
        if health.report_is_due or health.silent_for > _TICK:
            self._input.refresh(transport)
            self._depth.refresh()
        if health.silent_for > _TICK:
            self._depth.flush()
        if self._hri:
            self._hri.prune(health.result_lifetime)
        if not health.report_is_due:
            return
        silence, rivalry = "", self._input.rivalry()
        if health.silent_for >= SILENCE:
            silence = f"no frame for {health.silent_for:.0f} s: {self._input.why_silent(transport)}"
            self._warn("silence", silence)
        if rivalry:
            self._warn("rivalry", rivalry)
        name = self._node.get_fully_qualified_name()
        status = health.report(name, error=silence, warning=rivalry or self._caveat)
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._diagnostics.publish(DiagnosticArray(header=header, status=[status]))
