import dataclasses
import signal

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters
from rig import call

from face_landmarks_ros.ros.settings import NodeSettings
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


def test_a_short_soak(ros, astronaut):
    outcome = soak(ros, 2400)
    assert outcome.passed, outcome
