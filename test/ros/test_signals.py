import numpy as np
import pytest
from geometry_msgs.msg import Twist
from rclpy.time import Time
from rig import BEST_EFFORT, listen
from scenes import scene, shape_of
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header, String

from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.ros import messages
from face_landmarks_ros.training.data.warps import close_eye


def test_expressions_and_heads_carry_the_librarys_results_by_id(ros, rig, astronaut, landmarker):
    frame = scene((astronaut, 160 + 200j, 170), (astronaut, 480 + 260j, 130, 15))
    node = rig().connect()
    expressions = listen(ros, PointCloud2, "face_landmarks/expressions")
    heads = listen(ros, PointCloud2, "face_landmarks/heads")
    node.show_until(scene(), lambda: expressions and heads)
    assert messages.read_expressions(expressions[-1]).shape == (0,)
    ids, _, metres, _ = node.show_until(
        frame, lambda: expressions[-1].width == heads[-1].width == 2
    )

    weights, poses = messages.read_expressions(expressions[-1]), messages.read_heads(heads[-1])
    assert weights["face_id"].tolist() == poses["face_id"].tolist() == ids.tolist()
    assert poses["x"] == pytest.approx(metres[:, 27, 0], abs=0.005)
    for face, row in zip(landmarker.detect(frame), np.argsort(poses["x"]), strict=True):
        assert {name: weights[row][name] for name in face.expression} == pytest.approx(
            face.expression, abs=0.2
        )
        expected = [*face.pose.position, *face.pose.quaternion, *face.gaze]
        assert poses[row].tolist()[:10] == pytest.approx(expected, abs=0.06)
        assert poses[row]["gaze_from_eyes"] == 1


def test_the_examples_report_a_blink_once_and_turn_to_a_look(ros, rig, astronaut, landmarker):
    awake = scene((astronaut, 480 + 160j, 170))
    blinking = awake.copy()
    for eye in markup.EYES:
        close_eye(blinking, shape_of(landmarker.detect(awake)[0])[eye], 1.0)
    node = rig().connect()
    ros.start("examples.expression")
    ros.start("examples.attention")
    events, turns = listen(ros, String, "expression_events"), listen(ros, Twist, "head_velocity")
    ros.wait(lambda: ros.node.count_subscribers("face_landmarks/expressions"), "the example")
    ros.spin(0.5)  # an event is sent once, and the example has yet to discover its listener
    node.show_until(awake, lambda: turns and turns[-1].angular.z)
    assert turns[-1].angular.z < -0.2  # to the right
    assert turns[-1].angular.y < -0.1  # and up
    node.show_until(awake, lambda: "0 smiles" in [event.data for event in events])
    node.show_until(blinking, lambda: "0 blinks" in [event.data for event in events])
    node.show(blinking, 4)
    node.show_until(scene(), lambda: not turns[-1].angular.z)
    assert sorted(event.data for event in events) == ["0 blinks", "0 smiles"]


def test_depth_is_matched_by_stamp_and_remembered(ros, rig, still):
    node = rig().connect()
    assumed = node.show(still, 3)[2][0]
    camera = ros.node.create_publisher(Image, "depth", BEST_EFFORT)
    ros.wait(camera.get_subscription_count, "the node to subscribe to the depth")

    def send_depth(scale, frame, encoding="32FC1", frame_id="optical"):
        header = Header(stamp=Time(seconds=100 + frame / 30).to_msg(), frame_id=frame_id)
        metres = np.full((120, 160), scale * assumed[17:, 2].mean(), np.float32)
        pixels = metres if encoding == "32FC1" else (1000 * metres).astype(np.uint16)
        message = Image(header=header, height=120, width=160, encoding=encoding)
        message.data.frombytes(pixels.tobytes())
        camera.publish(message)
        ros.spin(0.03)

    def scale_seen():
        ros.wait(lambda: node.results[-1].header == header, "the result")
        return messages.read_landmarks(node.results[-1])[2][0, 27, 2] / assumed[27, 2]

    ros.spin(0.3)
    for frame, scale in enumerate((1.2, 0.8, 1.2), node.sent):  # the depth runs ahead
        send_depth(scale, frame)
    header = node.send(still)
    assert scale_seen() == pytest.approx(0.8, abs=0.04)

    node.sent += 10
    send_depth(1.2, node.sent)
    header = node.send(still)  # and then behind
    send_depth(0.8, node.sent, "16UC1")
    assert scale_seen() == pytest.approx(0.8, abs=0.04)

    node.sent += 10
    header = node.send(still)  # its depth never comes
    assert scale_seen() == pytest.approx(0.8, abs=0.04)
    node.status(lambda facts: node.show(still) and facts["distance"] == "remembered")

    send_depth(1.2, node.sent + 1, frame_id="infrared")
    header = node.send(still)
    assert scale_seen() == pytest.approx(0.8, abs=0.04)
    node.status(lambda facts: "not registered to optical" in facts["message"])
