import subprocess
import sys

SCRIPT = """
import os, cv2, numpy
before = len(os.listdir("/proc/self/task"))
from face_landmarks_ros import Landmarker
Landmarker()
print(len(os.listdir("/proc/self/task")) - before)
"""


def test_onnx_runtimes_telemetry_starts_no_thread_and_stores_no_device_id(tmp_path):
    # A bare environment, since the telemetry holds back by itself where variables show a CI.
    environment = {"HOME": str(tmp_path), "PYTHONPATH": ":".join(sys.path)}
    started = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment)
    assert int(started) == 0
    assert not list(tmp_path.iterdir())
