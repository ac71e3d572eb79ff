"""Running a node as a program."""

import ctypes
import signal
import sys
from collections.abc import Callable

import cv2
import rclpy
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from face_landmarks_ros.core.errors import FaceLandmarksError
from face_landmarks_ros.ros.spinning import Spinner

# Python sees a signal only between waits, so this is how long an idle node takes to stop.
_LONGEST_WAIT = 0.5
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class Finished(Exception):  # noqa: N818
    """Raised in a callback to end the program normally."""


def _keep_large_buffers() -> None:
    """Stop glibc handing each frame's memory back to the kernel, to be faulted in page by page."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the most that it takes
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def run_node(make_node: Callable[[], Node]) -> int:
    """Spin a node until SIGINT or SIGTERM, and return the exit status.

    A signal lets the running callback finish, so that no frame is left half published.
    """
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    cv2.setNumThreads(1)
    _keep_large_buffers()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = spinner = None
    try:
        node = make_node()
        spinner = Spinner(node)
        while not signals:
            try:
                spinner.spin_once(_LONGEST_WAIT)
            except rclpy_implementation.RCLError as error:
                # rclpy raises this when a client asks for a transition from the wrong state.
                node.get_logger().error(str(error), throttle_duration_sec=1)
    except FaceLandmarksError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except Finished:
        pass
    finally:
        if spinner is not None:
            spinner.close()
        if node is not None:
            node.destroy_node()
        rclpy.try_shutdown()
    return 0
