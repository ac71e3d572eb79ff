import os
from pathlib import Path

import cv2
import pytest
from hypothesis import settings
from scenes import ROOT

from face_landmarks_ros import Landmarker
from face_landmarks_ros.cli.main import main
from face_landmarks_ros.evaluation import clips

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ.setdefault("ROS_DOMAIN_ID", "68")  # away from a robot that runs on this computer
cv2.setNumThreads(1)
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The public data sets, laid out as docs/training.md says."""
    folder = Path(os.environ.get("FACE_LANDMARKS_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "300w").is_dir():
        pytest.skip("needs the public data sets: set FACE_LANDMARKS_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def landmarker():
    return Landmarker()


@pytest.fixture(scope="session")
def astronaut():
    pytest.importorskip("skimage")
    return clips.astronaut()


@pytest.fixture
def run(capsys):
    """Runs the command, and gives its status, output and errors."""

    def command(*arguments):
        status = main([str(each) for each in arguments])
        return status, *capsys.readouterr()

    return command
