import json

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import PoseArray
from rig import listen
from scenes import apart, scene, shape_of
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header, String
from visualization_msgs.msg import Marker, MarkerArray

from face_landmarks_ros import InputError, Landmarker, aligned_face
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.media.encodings import read_frame
from face_landmarks_ros.ros import messages


def test_every_topic_carries_the_librarys_result_and_the_frames_header(ros, rig, still, landmarker):
    node = rig().connect()
    kinds = {
        "candidates": PointCloud2,
        "poses": PoseArray,
        "markers": MarkerArray,
        "debug_image": Image,
    }
    heard = {topic: listen(ros, kind, f"face_landmarks/{topic}") for topic, kind in kinds.items()}
    ids, pixels, *_ = node.show_until(scene(), lambda: all(heard.values()))
    assert (ids.shape, pixels.shape) == ((0,), (0, 68, 2))

    ids, pixels, metres, confidence = node.show(still, 12)
    header = node.results[-1].header
    ros.wait(
        lambda: all(
            (each[-1].markers[0] if topic == "markers" else each[-1]).header == header
            for topic, each in heard.items()
        ),
        "all the topics",
    )
    (face,) = landmarker.detect(still)
    assert ids.tolist() == [0]
    assert (node.results[-1].height, node.results[-1].width) == (1, 68)
    assert apart(pixels[0], face.points) < 1
    assert apart(metres[0], face.pose.points) < 0.01
    assert confidence[0] == pytest.approx(face.confidence, abs=0.1)

    first, *_, last = (messages.read_candidates(each) for each in heard["candidates"] if each.width)
    assert (first["start"].tolist(), first["chosen"].sum(), len(last)) == ([0], 1, 1)
    assert (first["ranking"] > first["appearance"]).all()
    (pose,) = heard["poses"][-1].poses
    assert [pose.position.x, pose.position.y, pose.position.z] == pytest.approx(metres[0, 27])
    assert abs(face.pose.quaternion @ [getattr(pose.orientation, axis) for axis in "xyzw"]) > 0.999
    clear, contours, label, arrow = heard["markers"][-1].markers
    assert (clear.action, len(contours.points), label.text) == (Marker.DELETEALL, 126, "#0")
    start, end = (np.array([each.x, each.y, each.z]) for each in arrow.points)
    assert (end - start) / 0.2 == pytest.approx(face.gaze, abs=0.1)
    assert messages.read_visibility(node.results[-1])[0] == pytest.approx(face.visibility, abs=0.15)
    picture = read_frame(heard["debug_image"][-1])
    x, y = np.rint(pixels[0, 48]).astype(int)
    assert picture[y, x, 1] > 240 > 30 > picture[y, x, 0]
    assert np.array_equal(picture[:, :100], still[:, :100])


def test_the_losing_candidates_are_drawn_on_request(ros, rig, astronaut):
    node = rig(draw_candidates=True, starts=7).connect()
    still = scene((astronaut, 320 + 240j, 160, 95))  # lying down, so that the starts compete
    pictures = listen(ros, Image, "face_landmarks/debug_image")
    node.show_until(scene(), lambda: pictures)

    def magenta_after(frames):
        node.show(still, frames)
        ros.wait(lambda: pictures[-1].header == node.results[-1].header, "the picture")
        blue, green, red = cv2.split(read_frame(pictures[-1]).astype(int))
        return (np.minimum(blue, red) > green + 100).sum()

    assert magenta_after(12) > 50
    assert node.set(draw_candidates=False).successful
    assert magenta_after(1) == 0


def test_another_cloud_is_not_taken_for_landmarks():
    with pytest.raises(InputError, match="not from ~/landmarks"):
        messages.read_landmarks(messages.candidates_cloud(Header(), []))


def test_landmarks_that_were_recorded_without_visibility_are_still_read(landmarker, still):
    cloud = messages.landmarks_cloud(Header(), landmarker.detect(still))
    expected, rows = messages.read_landmarks(cloud), np.reshape(cloud.data, (68, 32))
    cloud.fields, cloud.point_step, cloud.data = cloud.fields[:7], 28, rows[:, :28].tobytes()
    assert all(map(np.array_equal, messages.read_landmarks(cloud), expected))


def test_rep_155_topics_and_tf_come_and_go_with_a_face(ros, rig, still, landmarker):
    hri = pytest.importorskip("hri_msgs.msg")
    tf = pytest.importorskip("tf2_msgs.msg")
    node = rig().connect()
    tracked = listen(ros, hri.IdsList, f"{node.faces}/tracked")
    transforms = listen(ros, tf.TFMessage, "/tf")
    node.show_until(still, lambda: tracked and tracked[-1].ids and transforms)
    (name,) = tracked[-1].ids
    assert name[0].isalpha()
    kinds = {
        "roi": hri.NormalizedRegionOfInterest2D,
        "landmarks": hri.FacialLandmarks,
        "cropped": Image,
        "aligned": Image,
        "facs": hri.FacialActionUnits,
    }
    heard = {
        topic: listen(ros, kind, f"{node.faces}/{name}/{topic}", wait=False)
        for topic, kind in kinds.items()
    }
    _, (pixels,), (metres,), _ = node.show_until(still, lambda: all(heard.values()))

    roi, landmarks = heard["roi"][-1], heard["landmarks"][-1]
    corners = np.array([[roi.xmin, roi.ymin], [roi.xmax, roi.ymax]]) * [640, 480]
    assert corners == pytest.approx(np.array([pixels.min(0), pixels.max(0)]), abs=1.5)
    points = (
        np.array([(each.x, each.y) for each in landmarks.landmarks])
        * [landmarks.width, landmarks.height]
        - 0.5
    )
    assert apart(points[:68], pixels) < 0.3
    assert 0.05 < apart(points[68:], [pixels[36:42].mean(0), pixels[42:48].mean(0)]) < 4
    intensity, confidence = heard["facs"][-1].intensity, heard["facs"][-1].confidence
    assert len(intensity) == len(confidence) == 99
    assert intensity[12] > 0.5 > intensity[45]  # a smile, and no blink
    assert confidence[45] > 0.5 > confidence[6] == 0
    for topic, roll in (("cropped", 13), ("aligned", 0)):
        picture = read_frame(heard[topic][-1])
        shape = shape_of(landmarker.detect(picture)[0])
        assert picture.shape == (128, 128, 3)
        assert np.degrees(np.angle(np.diff(markup.pupils(shape)))) == pytest.approx([roll], abs=3)
    head, gaze = transforms[-1].transforms
    assert (head.header.frame_id, head.child_frame_id) == ("optical", f"face_{name}")
    assert head.transform.translation.z == pytest.approx(metres[27, 2], abs=0.005)
    assert (gaze.header.frame_id, gaze.child_frame_id) == (f"face_{name}", f"gaze_{name}")
    assert gaze.header.stamp == head.header.stamp
    *axis, w = (getattr(gaze.transform.rotation, each) for each in "xyzw")
    axes = cv2.Rodrigues(np.array(axis) / np.linalg.norm(axis) * 2 * np.arccos(w))[0].T
    (face,) = landmarker.detect(still)
    assert axes[2] == pytest.approx(face.gaze @ face.pose.rotation, abs=0.06)
    assert axes[0, 1] < -0.8  # x is to the person's right
    assert axes[0, 2] == pytest.approx(0, abs=1e-6)

    assert node.set(aligned_size=112, aligned_template="arcface").successful
    node.show_until(still, lambda: heard["aligned"][-1].width == 112)
    assert np.abs(read_frame(heard["aligned"][-1]) - 1.0 * aligned_face(still, face)).mean() < 6

    node.show(scene())
    ros.wait(lambda: not tracked[-1].ids, "an empty list")
    ros.wait(lambda: not ros.node.count_publishers(f"{node.faces}/{name}/roi"), "the topics to go")
    node.show_until(still, lambda: tracked[-1].ids)
    ros.wait(lambda: not tracked[-1].ids, "an empty list once the camera has stopped")


def test_the_identity_example_gets_aligned_faces_through_cv_bridge(ros, rig, still):
    bridge = pytest.importorskip(
        "cv_bridge", reason="cv_bridge needs NumPy 1: ROS=jazzy"
    ).CvBridge()
    pytest.importorskip("hri_msgs")
    node = rig(hri_namespace="/humans/faces").connect()
    ros.start("examples.identity")
    heard = listen(ros, String, "embeddings")
    written = bridge.cv2_to_imgmsg(cv2.cvtColor(still, cv2.COLOR_BGR2RGB), "rgb8")
    node.show_until(written, lambda: heard)
    embedding = np.reshape(json.loads(heard[-1].data)["embedding"], (4, 4))
    expected = aligned_face(still, Landmarker().detect(still)[0], 128, "dlib")
    thumbnail = cv2.resize(expected, (4, 4), interpolation=cv2.INTER_AREA)
    assert embedding == pytest.approx(cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY) / 255, abs=0.03)
    for pixels in (still, still[..., 0]):
        assert np.array_equal(
            bridge.imgmsg_to_cv2(messages.image_message(Header(), pixels)), pixels
        )
