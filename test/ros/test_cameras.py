import time

import cv2
import numpy as np
import pytest
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from rig import BEST_EFFORT, RELIABLE, as_message, listen
from scenes import ENCODINGS, apart, encoded, scene
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Header, String

from face_landmarks_ros import Camera
from face_landmarks_ros.ros.inputs import middleware
from face_landmarks_ros.ros.landmarks_node import LandmarksNode
from face_landmarks_ros.ros.messages import image_message, read_landmarks


def compressed(pixels, suffix):
    return CompressedImage(format=suffix[1:], data=cv2.imencode(suffix, pixels)[1].tobytes())


def test_every_encoding_gives_the_clean_frames_points(rig, still):
    node = rig(smoothing=0).connect()
    clean = node.show(still, 3)[1]
    variants = [encoded(still, encoding, padding=4) for encoding in ENCODINGS]
    variants += [encoded(still, "mono16", bits=bits, big_endian=True) for bits in (10, 12)]
    for fields in variants:
        ids, pixels, *_ = node.show(as_message(fields))
        assert ids.tolist() == [0], fields.encoding
        assert apart(pixels, clean) < 1, fields.encoding


@pytest.mark.parametrize("remapped_to", ["/{}/cam/image_raw", "/{}/cam/image_raw/compressed"])
def test_a_compressed_camera_is_found_beside_the_remapped_topic(
    ros, rig, still, landmarker, remapped_to
):
    node = rig("-r", f"image:={remapped_to.format(ros.namespace[1:])}")
    node.connect("cam/image_raw/compressed", CompressedImage)
    broken = compressed(still, ".jpg")
    del broken.data[3000:]
    node.send(broken)
    node.status(lambda facts: "cut short" in facts["message"])
    for suffix in (".jpg", ".png"):
        assert (
            apart(node.show(compressed(still, suffix))[1][0], landmarker.detect(still)[0].points)
            < 1
        )


def test_bad_frames_are_refused_by_cause_and_the_next_works(rig, still):
    node = rig().connect()
    damages = {
        "buffer is short": {"height": 481},
        "empty": {"width": 0},
        "unknown encoding '32FC1'": {"encoding": "32FC1"},
        "limit": {"width": 50000, "height": 50000},
        "step of 640 bytes is too short": {"step": 640},
    }
    for cause, damage in damages.items():
        message = image_message(Header(), still)
        for name, value in damage.items():
            setattr(message, name, value)
        node.send(message)
        node.status(lambda facts, cause=cause: cause in facts["message"])
        assert len(node.show(still)[0]) == 1
    node.status(lambda facts: facts["refused_frames"] == "5")
    assert "refused a frame: the buffer is short" in node.log
    assert node.log.count("refused a frame") < 5


def test_a_camera_may_start_late_and_restart_with_another_qos(ros, rig, still):
    node = rig()
    node.status(lambda facts: facts["message"] == "waiting for frames")
    for qos in (BEST_EFFORT, RELIABLE, BEST_EFFORT):
        assert len(node.connect(qos=qos).show(still[100:340, 200:520], 10)[0]) == 1


def test_a_best_effort_cameras_large_frames_arrive(rig, astronaut):
    if not middleware.kernel_holds_frames():
        pytest.skip("net.core.rmem_max is below 4194304")
    node = rig().connect(qos=BEST_EFFORT)
    node.show(scene((astronaut, 600 + 400j, 200), size=(1280, 720)), 30)
    assert node.sent <= 33


def test_with_publishers_of_both_kinds_no_frame_is_answered_twice(ros, rig, still):
    ros.node.create_publisher(Image, "image", BEST_EFFORT)
    node = rig().connect()
    ros.wait(lambda: node.camera.get_subscription_count() == 2, "both subscriptions")
    node.show(still[100:340, 200:520], 10)
    ros.spin(0.3)
    stamps = [(each.header.stamp.sec, each.header.stamp.nanosec) for each in node.results]
    assert len(set(stamps)) == len(stamps)


def test_silence_is_explained_in_the_log_and_the_diagnostics(ros, rig):
    ros.node.create_publisher(Image, "camera/image_raw", 1)
    node = rig(use_sim_time=True)
    facts = node.status(lambda facts: "nothing publishes" in facts["message"])
    assert facts["message"].startswith("no frame for ")
    assert f"{ros.namespace}/camera/image_raw" in facts["message"]
    assert facts["level"] == b"\x02"
    assert "nothing publishes" in node.log
    wrong = ros.node.create_publisher(String, "image/compressed", 1)
    node.status(lambda facts: "carries std_msgs/msg/String" in facts["message"])
    ros.node.destroy_publisher(wrong)
    node.connect().status(lambda facts: "sends nothing" in facts["message"])
    node.connect(qos=BEST_EFFORT).status(lambda facts: "large_images.xml" in facts["message"])


def test_the_newest_frame_wins(ros, still):
    camera = ros.node.create_publisher(Image, "image", 30)
    node = LandmarksNode(namespace=ros.namespace, context=ros.node.context)
    executor = SingleThreadedExecutor(context=ros.node.context)
    executor.add_node(node)
    results = listen(ros, PointCloud2, "face_landmarks/landmarks")
    ros.wait(camera.get_subscription_count, "the node to subscribe")
    for second in range(1, 11):  # while the node, which is not spinning, is as good as busy
        camera.publish(image_message(Header(stamp=Time(seconds=second).to_msg()), still))
    assert camera.wait_for_all_acked(Duration(seconds=10))
    for _ in range(20):
        executor.spin_once(0.01)
    ros.spin(0.3)
    node.destroy_node()
    assert [each.header.stamp.sec for each in results] == [10]


def test_the_rate_cap_skips_frames(ros, rig, still):
    node = rig(max_rate=5).connect()
    began = time.monotonic()
    for _ in range(45):
        node.send(still)
        ros.spin(1 / 30)
    ros.spin(0.3)
    assert 3 <= len(node.results) <= 5 * (time.monotonic() - began) + 2
    node.status(lambda facts: int(facts["skipped_frames"]) == 45 - len(node.results))


def test_odd_stamps_and_a_change_of_size_cost_no_frame(ros, rig, still):
    node = rig().connect()
    node.show(still)
    half = cv2.resize(still, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    for second, pixels in ((0, still), (0, still), (500, half), (3, half), (3, still)):
        node.results.clear()
        node.camera.publish(image_message(Header(stamp=Time(seconds=second).to_msg()), pixels))
        ros.wait(lambda: node.results, "an answer")
        assert read_landmarks(node.results[0])[0].tolist() == [0]


def test_an_upside_down_camera_can_be_set_while_running(rig, still, landmarker):
    node = rig().connect()
    assert node.set(rotation=180).successful
    _, (pixels,), *_ = node.show(still[::-1, ::-1], 10)
    assert apart([639, 479] - pixels, landmarker.detect(still)[0].points) < 1


def calibration(**changes):
    fields = {
        "width": 1280,
        "height": 960,
        "distortion_model": "plumb_bob",
        "d": [-0.2, 0.05, 0.0, 0.0, 0.0],
        "k": [2000.0, 0, 600.5, 0, 2000, 500.5, 0, 0, 1],
        "p": [1800.0, 0, 610.5, 0, 0, 1800, 490.5, 0, 0, 0, 1, 0],
    }
    fields |= changes
    return CameraInfo(**fields | {name: np.array(fields[name], float) for name in "kp"})


def test_metres_come_from_camera_info_or_else_the_field_of_view(ros, rig, still):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    info = ros.node.create_publisher(CameraInfo, "cam/camera_info", latched)
    info.publish(calibration())
    node = rig("-r", "image:=cam/image_raw").connect("cam/image_raw")
    calibrated = Camera(1000, 1000, 300, 250, (-0.2, 0.05, 0, 0, 0))
    assumed = Camera.from_field_of_view(60, 640, 480)
    unusable = [CameraInfo(), calibration(distortion_model="unheard_of")]
    for message, camera in [(None, calibrated), *((each, assumed) for each in unusable)]:
        if message:
            info.publish(message)
        ros.spin(0.6)
        _, (pixels,), (metres,), _ = node.show(still)
        assert apart(camera.project(metres.astype(float)), pixels) < 0.01
    assert "'unheard_of' is not supported" in node.log


@pytest.mark.parametrize("overlap", [False, True], ids=["stopped", "crashed"])
def test_a_restarted_camera_does_not_inherit_a_calibration(ros, rig, still, overlap):
    info = ros.node.create_publisher(CameraInfo, "camera_info", 1)
    node = rig().connect()
    ros.wait(info.get_subscription_count, "the node to subscribe")
    ros.spin(0.3)
    info.publish(calibration())
    ros.spin(0.3)
    calibrated = node.show(still)[2][0, 27, 2]
    if overlap:  # a crashed camera's publishers stay in the graph for a while
        node.camera = None
    else:
        ros.node.destroy_publisher(info)
    node.connect()
    ros.spin(0.6)
    assert node.show(still)[2][0, 27, 2] < 0.6 * calibrated


def test_a_latched_calibration_outlasts_a_restart_and_its_caveat_is_reported(ros, rig, still):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    ros.node.create_publisher(CameraInfo, "camera_info", latched).publish(calibration(height=720))
    # This remapping changes no name, and still overrides the topic beside the images.
    node = rig("-r", "image:=cam/image", "-r", f"camera_info:={ros.namespace}/camera_info")
    depths = []
    for _ in range(2):
        node.connect("cam/image")
        ros.spin(1)
        depths.append(node.show(still)[2][0, 27, 2])
    assert depths[1] == pytest.approx(depths[0], rel=0.05)
    facts = node.status(lambda facts: "camera_info is for 1280x720" in facts["message"])
    assert (facts["level"], facts["calibration"]) == (b"\x01", "camera_info")


def test_auto_reads_compressed_frames_while_raw_is_silent(ros, rig, still):
    node = rig().connect()
    raw, node.camera = node.camera, None
    node.connect("image/compressed", CompressedImage)
    assert len(node.show(compressed(still, ".jpg"))[0]) == 1
    jpeg, node.camera = node.camera, raw
    node.show_until(still, lambda: not jpeg.get_subscription_count())


def test_a_sixteen_bit_streams_brightness_is_held(ros, rig):
    node = rig().connect()
    pictures = listen(ros, Image, "face_landmarks/debug_image")
    ros.spin(0.3)
    for top in (1000, 1040, 1000, 1040):
        pixels = np.full((120, 160), 500, "<u2")
        pixels[60:], pixels[10, 10] = top, 65535
        message = Image(height=120, width=160, encoding="mono16", step=320, data=pixels.tobytes())
        node.show(message)
    ros.wait(lambda: len(pictures) >= 4, "the pictures")
    assert all(120 < each.data[0] < 128 for each in pictures)
