import time

import pytest
from rig import BEST_EFFORT
from sensor_msgs.msg import Image

from face_landmarks_ros.ros.health import Health
from face_landmarks_ros.ros.inputs.camera_input import CameraInput


def arrivals(ros, work):
    """What an input makes of a 50 Hz camera of which it sees three frames in five."""
    camera = ros.node.create_publisher(Image, "image", BEST_EFFORT)
    seen = []
    source = CameraInput(ros.node, lambda arrival: (seen.append(arrival), time.sleep(work)))
    ros.wait(lambda: source.refresh("auto") or camera.get_subscription_count(), "a subscription")
    (subscription,) = ros.node.subscriptions
    for number in (each for each in range(1, 26) if each % 5 in (0, 1, 3)):
        facts = {"publication_sequence_number": number, "source_timestamp": number * 20_000_000}
        subscription.callback(bytes(12), facts)
    return seen


@pytest.mark.parametrize(("work", "is_lost"), [(0, True), (0.03, False)], ids=["idle", "busy"])
def test_frames_that_the_node_was_free_to_take_are_reported_as_lost(ros, work, is_lost):
    health = Health()
    for arrival in arrivals(ros, work):
        health.arrived(arrival.passed_over, arrival.lost)
        health.processed(faces=[], latency=0.01)
    status = health.report("node")
    facts = {pair.key: pair.value for pair in status.values}
    assert (facts["skipped_frames"], facts["lost_frames"]) == ("10", "10" if is_lost else "0")
    assert status.level == (status.WARN if is_lost else status.OK)
    assert status.message.startswith("40% of the frames are lost") == is_lost
    assert ("large_images.xml" in status.message) == is_lost
    assert health.report("node").message == "waiting for frames"


def test_two_cameras_on_one_topic_are_reported(ros, rig, still):
    node = rig().connect()
    ros.node.create_publisher(Image, "image", 1)
    node.show(still)
    assert node.status(lambda facts: "has 2 publishers" in facts["message"])["level"] == b"\x01"
    assert "has 2 publishers" in node.log


def test_no_face_is_counted_once_the_camera_has_stopped(rig, still):
    node = rig().connect()
    node.show(still, 30)
    node.status(lambda facts: facts["faces"] == "1")
    node.status(lambda facts: facts["faces"] == "0" and int(facts["processed_frames"]) >= 30)


def test_a_slow_cameras_face_keeps_its_topics_between_frames(ros, rig, still):
    hri = pytest.importorskip("hri_msgs.msg")
    node, lists = rig().connect(), []
    ros.node.create_subscription(hri.IdsList, f"{node.faces}/tracked", lists.append, 50)
    for number in range(4):
        node.show(still)
        if number == 1:  # the camera's rate is known now
            lists.clear()
        ros.spin(1.4)
    assert {len(each.ids) for each in lists[1:]} == {1}
