"""Both kinds of colcon build, and the launch files as far as ``ros2 launch`` is not needed."""

import dataclasses
import json
import os
import re
import shutil
import signal
import subprocess
from functools import partial
from importlib.util import find_spec
from xml.etree import ElementTree

import cv2
import pytest
import yaml
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from rig import call, listen
from scenes import ROOT, copy_source
from sensor_msgs.msg import CameraInfo, PointCloud2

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


def commands(prefix, path, given, remaps=()):
    """The command line of each of our nodes in a launch file."""
    root, values = ElementTree.parse(path).getroot(), {}

    def expand(text):
        text = text.replace(f"$(find-pkg-share {PACKAGE})", str(prefix / "share" / PACKAGE))
        text = re.sub(r"\$\(var (\w+)\)", lambda match: values[match[1]], text)
        choice = re.fullmatch(r"\$\(if \$\(equals (.+) (\w+)\) (\w+) (\w+)\)", text)
        return choice[3 if choice[1] == choice[2] else 4] if choice else text

    for argument in root.findall("arg"):
        name = argument.get("name")
        values[name] = given[name] if name in given else expand(argument.attrib["default"])
    assert given.keys() <= values.keys()
    for group in (root, *root.findall("group")):
        for include in group.findall("include"):
            passed = {each.get("name"): expand(each.get("value")) for each in include}
            yield from commands(
                prefix, expand(include.get("file")), passed, group.findall("set_remap")
            )
    for node in root.iterfind(f".//node[@pkg='{PACKAGE}']"):
        command = [prefix / "lib" / PACKAGE / node.get("exec"), "--ros-args"]
        command += [
            "-r",
            f"__node:={node.get('name')}",
            "-r",
            f"__ns:={expand(node.get('namespace', '/'))}",
        ]
        declared = {field.name for field in dataclasses.fields(SETTINGS[node.get("exec")])}
        for child in (*remaps, *node):
            facts = {key: expand(value) for key, value in child.items()}
            if child.tag.endswith("remap"):
                command += ["-r", f"{facts['from']}:={facts['to']}"]
            elif "from" in facts:
                command += ["--params-file", facts["from"]]
            else:
                assert facts["name"] in declared | {"use_sim_time", "unused"}
                value = json.dumps(facts["value"]) if facts.get("type") == "str" else facts["value"]
                command += ["-p", f"{facts['name']}:={value}"]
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
    cv2.imwrite(str(tmp_path / "[2026] take #2.png"), still)
    launch("replay.launch.xml", source=str(tmp_path / "[2026] take #2.png"))
    launch("cameras.launch.xml", front_image="/image", rear_image="/image")
    heard = [
        listen(ros, PointCloud2, f"{space}/face_landmarks/landmarks")
        for space in ("", "/front", "/rear")
    ]
    ros.wait(lambda: all(heard), "all three nodes")
    assert [each[0].height for each in heard] == [1, 1, 1]

    if find_spec("hri_msgs"):  # libhri reads one list, and all faces' topics under /humans/faces
        assert ros.node.count_publishers("/rear/humans/faces/tracked") == 1

        def listed():
            names = [name for name, _ in ros.node.get_topic_names_and_types()]
            return sum(bool(re.fullmatch(r"/humans/faces/\w+/roi", name)) for name in names)

        ros.wait(lambda: listed() >= 3, "each node's face")
        listers = partial(ros.node.get_publishers_info_by_topic, "/humans/faces/tracked")
        ros.wait(lambda: {each.node_namespace for each in listers()} == {"/", "/front"}, "two")

    rviz = yaml.safe_load((ROOT / "config/face_landmarks.rviz").read_text())[
        "Visualization Manager"
    ]
    assert rviz["Global Options"]["Fixed Frame"] == heard[0][0].header.frame_id
    for display in rviz["Displays"]:
        (publisher,) = ros.node.get_publishers_info_by_topic(display["Topic"]["Value"])
        assert publisher.topic_type.rpartition("/")[2] == display["Class"].rpartition("/")[2]


def test_only_given_arguments_override_the_parameter_file(ros, launch, tmp_path):
    written = {"use_sim_time": True, "transport": "compressed", "hri_namespace": ""}
    (tmp_path / "own.yaml").write_text(yaml.dump({"/**": {"ros__parameters": written}}))
    info = ros.node.create_publisher(CameraInfo, "elsewhere/info", 1)
    given = {"namespace": ros.namespace, "transport": "raw", "camera_info": "elsewhere/info"}
    launch("camera.launch.xml", parameters=str(tmp_path / "own.yaml"), **given)
    ros.wait(info.get_subscription_count, "the node to subscribe to the calibration")
    answer = call(ros, GetParameters, "face_landmarks/get_parameters", names=list(written))
    assert list(map(parameter_value_to_python, answer.values)) == [True, "raw", ""]


def test_a_missing_rviz_cannot_abort_a_launch_that_has_started_nodes():
    first, *_ = ElementTree.parse(ROOT / "launch/replay.launch.xml").getroot().iter("node")
    assert first.get("pkg") == "rviz2"


def test_the_parameter_file_holds_every_default():
    written = yaml.safe_load((ROOT / "config/face_landmarks.yaml").read_text())
    assert written["/**"]["ros__parameters"] == dataclasses.asdict(NodeSettings())
