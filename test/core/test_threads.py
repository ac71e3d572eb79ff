import os
import subprocess
import sys

SCRIPT = """
import time, cv2
from face_landmarks_ros import Landmarker, Tracker
from face_landmarks_ros.evaluation import clips

cv2.setNumThreads(1)
frames = [clips.crowd(clips.astronaut(), faces, (1280, 720)) for faces in (1, 14)]
landmarker, tracker = Landmarker(), Tracker()
time.sleep(1)
process, thread = time.process_time(), time.thread_time()
for frame in frames * 3:
    landmarker.detect(frame)
    for _ in range(5):
        tracker.update(frame, 0)
print((time.process_time() - process) / (time.thread_time() - thread))
"""


def test_no_library_wakes_threads_of_its_own(astronaut):
    plain = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    assert float(subprocess.check_output([sys.executable, "-c", SCRIPT], env=plain)) < 1.05
