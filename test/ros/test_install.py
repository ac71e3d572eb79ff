"""Both kinds of colcon build, and the launch files as far as ``ros2 launch`` is not needed."""

import dataclasses
import os
import re
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import cv2
import pytest
import yaml
from rig import listen
from scenes import ROOT, copy_source
from sensor_msgs.msg import PointCloud2

from face_landmarks_ros.ros.settings import NodeSettings, ReplaySettings

PACKAGE = "face_landmarks_ros"
SETTINGS = {"landmarks_node": NodeSettings, "replay_node": ReplaySettings}


@pytest.fixture(scope="module", params=[[], ["--symlink-install"]], ids=["copied", "linked"])
def prefix(tmp_path_factory, request):
    if not shutil.which("colcon"):
        pytest.skip("needs colcon")
    workspace = tmp_path_factory.mktemp("workspace")
    copy_source(workspace / "src" / PACKAGE)
    subprocess.run(["colcon", "build", *request.param], cwd=workspace, check=True)
    if not request.param:
        shutil.rmtree(workspace / "src")
    return workspace / "install" / PACKAGE


def commands(prefix, path, given):
    """The command line of each of our nodes in a launch file."""
    root, values = ElementTree.parse(path).getroot(), {}

    def expand(text):
        text = text.replace(f"$(find-pkg-share {PACKAGE})", str(prefix / "share" / PACKAGE))
        return re.sub(r"\$\(var (\w+)\)", lambda match: values[match[1]], text)

    for argument in root.findall("arg"):
        name = argument.get("name")
        values[name] = given[name] if name in given else expand(argument.attrib["default"])
    assert given.keys() <= values.keys()
    for include in root.iter("include"):
        passed = {each.get("name"): expand(each.get("value")) for each in include}
        yield from commands(prefix, expand(include.get("file")), passed)
    for node in root.iterfind(f".//node[@pkg='{PACKAGE}']"):
        command = [prefix / "lib" / PACKAGE / node.get("exec"), "--ros-args"]
        command += [
            "-r",
            f"__node:={node.get('name')}",
            "-r",
            f"__ns:={expand(node.get('namespace', '/'))}",
        ]
        declared = {field.name for field in dataclasses.fields(SETTINGS[node.get("exec")])}
        for child in node:
            facts = {key: expand(value) for key, value in child.items()}
            if child.tag == "remap":
                command += ["-r", f"{facts['from']}:={facts['to']}"]
            elif "from" in facts:
                command += ["--params-file", facts["from"]]
            else:
                assert facts["name"] in declared | {"use_sim_time"}
                command += ["-p", f"{facts['name']}:={facts['value']}"]
        yield command


def status_of(process):
    """The exit status. A process that hangs is aborted, which makes it print where it was."""
    try:
        return process.wait(30)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGABRT)
        return process.wait()


@pytest.fixture
def launch(prefix):
    processes = []
    script = 'source ../local_setup.bash && echo "$PYTHONPATH"'
    paths = subprocess.check_output(["bash", "-c", script], cwd=prefix, text=True).strip()
    assert paths.startswith(str(prefix.parent.parent))

    def start(name, **given):
        for command in commands(prefix, prefix / "share" / PACKAGE / "launch" / name, given):
            environment = os.environ | {"PYTHONPATH": paths, "PYTHONFAULTHANDLER": "1"}
            processes.append(subprocess.Popen(command, cwd=prefix, env=environment))

    yield start
    for process in processes:
        process.terminate()
    assert [status_of(process) for process in processes] == [0] * len(processes)


def test_the_installed_launch_files_turn_a_picture_into_faces(ros, launch, tmp_path, still):
    cv2.imwrite(str(tmp_path / "face.png"), still)
    launch("replay.launch.xml", source=str(tmp_path / "face.png"))
    launch("cameras.launch.xml", front_image="/image", rear_image="/image")
    heard = [
        listen(ros, PointCloud2, f"{space}/face_landmarks/landmarks")
        for space in ("", "/front", "/rear")
    ]
    ros.wait(lambda: all(heard), "all three nodes")
    assert [each[0].height for each in heard] == [1, 1, 1]

    rviz = yaml.safe_load((ROOT / "config/face_landmarks.rviz").read_text())[
        "Visualization Manager"
    ]
    assert rviz["Global Options"]["Fixed Frame"] == heard[0][0].header.frame_id
    for display in rviz["Displays"]:
        (publisher,) = ros.node.get_publishers_info_by_topic(display["Topic"]["Value"])
        assert publisher.topic_type.rpartition("/")[2] == display["Class"].rpartition("/")[2]


def test_the_parameter_file_holds_every_default():
    written = yaml.safe_load((ROOT / "config/face_landmarks.yaml").read_text())
    assert written["/**"]["ros__parameters"] == dataclasses.asdict(NodeSettings())
