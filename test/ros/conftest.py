from importlib.util import find_spec

import pytest


def pytest_pycollect_makemodule():
    if not find_spec("rclpy"):
        pytest.skip("needs ROS 2: run 'make test'")


@pytest.fixture
def ros():
    from face_landmarks_ros.ros.tools.harness import harness

    with harness() as opened:
        yield opened


@pytest.fixture
def rig(ros, tmp_path):
    """Starts the node in a process of its own."""
    from rig import Rig

    rigs = []

    def start(*arguments, **parameters):
        rigs.append(Rig(ros, tmp_path / f"log{len(rigs)}", *arguments, **parameters))
        return rigs[-1]

    yield start
    for each in rigs:
        assert "Traceback" not in each.log


@pytest.fixture(scope="session")
def still(astronaut):
    from scenes import scene

    return scene((astronaut, 360 + 220j, 160, 10))
