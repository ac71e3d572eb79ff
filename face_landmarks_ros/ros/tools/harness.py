"""Running the nodes as processes of their own, for the demo, the soak and the tests."""

import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import rclpy
from rclpy.executors import SingleThreadedExecutor

from face_landmarks_ros.core.errors import FaceLandmarksError


class Harness:
    """A node in a namespace of its own, which starts other nodes there and listens to them."""

    def __init__(self) -> None:
        self.namespace = f"/run_{uuid.uuid4().hex[:8]}"
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context)
        self.node = rclpy.create_node("harness", namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._processes: list[subprocess.Popen[bytes]] = []

    def start(
        self, module: str, *arguments: str, log: IO[bytes] | None = None, **parameters: Any
    ) -> "subprocess.Popen[bytes]":
        """Start a module of this package as a node, with ROS arguments and parameters."""
        command = [sys.executable, "-m", "face_landmarks_ros.ros.programs", module, "--ros-args"]
        command += ["-r", f"__ns:={self.namespace}", *arguments]
        for name, value in parameters.items():
            is_text = isinstance(value, str | Path)
            written = "'" + str(value).replace("'", "''") + "'" if is_text else value
            command += ["-p", f"{name}:={written}"]
        self._processes.append(subprocess.Popen(command, stdout=log, stderr=log))
        return self._processes[-1]

    def spin(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Handle messages for some seconds, or until a condition holds; say whether it does."""
        deadline = time.monotonic() + seconds
        while not until() and (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(min(left, 0.02))
        return bool(until())

    def wait(self, until: Callable[[], object], what: str, seconds: float = 30) -> None:
        """Handle messages until a condition holds, which it must within some seconds."""
        if not self.spin(seconds, until):
            raise FaceLandmarksError(f"waited {seconds} s in vain for {what}")

    def close(self) -> None:
        """Stop the processes and the node."""
        for process in self._processes:
            process.send_signal(signal.SIGINT)
        for process in self._processes:
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
        self._executor.shutdown()
        self.node.destroy_node()
        rclpy.try_shutdown(context=self._context)


@contextmanager
def harness() -> Iterator[Harness]:
    """A harness that is closed afterwards."""
    opened = Harness()
    try:
        yield opened
    finally:
        opened.close()
