import dataclasses
import signal
from pathlib import Path

import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters
from rig import call
from scenes import scene

from face_landmarks_ros.media.encodings import read_frame
from face_landmarks_ros.ros.settings import NodeSettings
from face_landmarks_ros.ros.tools import node_benchmark
from face_landmarks_ros.ros.tools.soak import soak


def state(ros):
    return call(ros, GetState, "face_landmarks/get_state").current_state.label


def change(ros, label):
    transition = Transition(label=label)
    return call(ros, ChangeState, "face_landmarks/change_state", transition=transition).success


def test_a_lifecycle_manager_can_drive_the_node(ros, rig, still):
    node = rig(autostart=False, model="nowhere")
    assert state(ros) == "unconfigured"
    assert not change(ros, "configure")
    assert "nowhere" in node.log
    assert node.set(model="").successful
    assert change(ros, "configure")
    for expected_id in (0, 1):
        assert change(ros, "activate")
        assert node.connect().show(still)[0].tolist() == [expected_id]
        assert change(ros, "deactivate")
        ros.wait(lambda: not node.camera.get_subscription_count(), "the node to unsubscribe")
    assert change(ros, "cleanup")
    assert change(ros, "shutdown")


def test_a_transition_from_the_wrong_state_does_not_kill_the_node(ros, rig, still):
    node = rig()
    assert state(ros) == "active"
    client = ros.node.create_client(ChangeState, "face_landmarks/change_state")
    ros.wait(client.service_is_ready, "the service")
    client.call_async(
        ChangeState.Request(transition=Transition(id=Transition.TRANSITION_CONFIGURE))
    )
    ros.wait(lambda: "ransition" in node.log, "the refusal")
    assert len(node.connect().show(still)[0]) == 1


def test_parameters_are_described_checked_and_take_effect(ros, rig, still):
    node = rig().connect()
    names = [field.name for field in dataclasses.fields(NodeSettings)]
    described = call(ros, DescribeParameters, "face_landmarks/describe_parameters", names=names)
    descriptors = dict(zip(names, described.descriptors, strict=True))
    assert all(each.description for each in descriptors.values())
    assert descriptors["starts"].integer_range[0].to_value == 7
    refusals = [
        ({"starts": 0}, "starts"),
        ({"min_score": 7}, "min_score must be 0 to 1"),
        ({"rotation": 45}, "one of 0, 90, 180, 270"),
        ({"refine": "yes"}, "type bool"),
        ({"threads": 2}, "cannot change"),
    ]
    for values, reason in refusals:
        result = node.set(**values)
        assert not result.successful
        assert reason in result.reason
    wide = node.show(still)[2][0, 27, 2]
    assert node.set(field_of_view=30).successful
    assert node.show(still)[2][0, 27, 2] > 2 * wide


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"starts": 9}, "starts"),
        ({"transport": "theora"}, "one of auto"),
        ({"model": "nowhere"}, "nowhere"),
        ({"hri_namespace": "a b"}, "a b"),
    ],
)
def test_a_wrong_parameter_stops_the_start_with_its_reason(rig, parameters, cause):
    node = rig(**parameters)
    assert node.process.wait(30) == 1
    assert cause in node.log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_node_quietly(rig, still, number):
    node = rig().connect()
    node.show(still)
    node.send(still)
    node.process.send_signal(number)
    assert node.process.wait(30) == 0
    assert all(line.startswith("[INFO]") for line in node.log.splitlines())


@pytest.mark.parametrize("module", ["landmarks_node", "replay_node"])
def test_a_signal_during_the_imports_ends_a_node_quietly(ros, tmp_path, monkeypatch, module):
    (tmp_path / "numpy.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    with (tmp_path / "log").open("wb") as log:
        assert ros.start(module, log=log).wait(30) == 0
    assert not (tmp_path / "log").read_text()


def test_a_broken_message_package_stops_the_start_with_its_reason(rig, tmp_path, monkeypatch):
    (tmp_path / "hri_msgs.py").write_text("raise ImportError('undefined symbol')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    node = rig()
    assert node.process.wait(30) == 1
    assert "undefined symbol" in node.log


def test_services_are_answered_while_a_camera_is_faster_than_the_node(ros, rig, still):
    node = rig(detect_interval=0, min_face_size=16).connect()
    ros.node.create_timer(0.002, lambda: node.send(still))
    ros.wait(lambda: len(node.results) > 20, "some answers")
    assert node.set(max_faces=3).successful


def test_large_frames_cost_no_page_faults(rig, astronaut):
    node, frame = rig().connect(), scene((astronaut, 900 + 500j, 300), size=(1920, 1080))

    def faults_after(frames):
        node.show(frame, frames)
        return int(Path(f"/proc/{node.process.pid}/stat").read_text().rpartition(")")[2].split()[7])

    warm = faults_after(15)
    assert faults_after(20) - warm < 3 * frame.nbytes / 4096


@pytest.mark.parametrize("encoding", node_benchmark.ENCODINGS)
def test_the_benchmarks_frames_show_the_clip(still, encoding):
    message = node_benchmark.encoded_message(still, encoding)
    assert np.abs(read_frame(message, colour=True).astype(int) - still).mean() < 3


def test_the_benchmark_reports_the_nodes_cpu_and_answers(still):
    messages = [node_benchmark.encoded_message(still, "rgb8")]
    (figures,) = node_benchmark.race(messages, {"face_landmarks": {}}, turns=1).values()
    assert figures["faces_per_frame"] == 1
    assert min(figures["cpu_ms"], figures["answered_percent"]) > 0


def test_a_short_soak(ros, astronaut):
    outcome = soak(ros, 2400)
    assert outcome.passed, outcome
