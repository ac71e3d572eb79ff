from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import scene

from face_landmarks_ros import Camera, InputError
from face_landmarks_ros.core.arrays import as_complex
from face_landmarks_ros.core.geometry.rotations import FACE_AXES, from_angles

CAMERAS = [
    Camera(600, 600, 320, 240),
    Camera(500, 540, 300, 260, (-0.3, 0.1, 0.001, -0.002, 0)),
    Camera(300, 300, 320, 240, (0.05, -0.01, 0, 0), fisheye=True),
]


@pytest.fixture(scope="module")
def observe(landmarker):
    model, reference = landmarker.models.head, landmarker.models.cascade.starts.reference

    def observed(camera, angles, place):
        points = (model.head - model.head[27]) @ from_angles(np.array(angles, float)).T + place
        return model.estimate(as_complex(camera.project(points)), reference, camera), points

    return observed


@given(
    st.sampled_from(CAMERAS),
    st.tuples(st.floats(-12, 12), st.floats(-20, 20), st.floats(-180, 180)),
    st.tuples(st.floats(-0.25, 0.25), st.floats(-0.2, 0.2), st.floats(0.9, 3)),
)
def test_an_average_head_is_put_back_where_it_was(observe, camera, angles, place):
    pose, points = observe(camera, angles, place)
    difference = pose.rotation @ (from_angles(np.array(angles)) @ FACE_AXES).T
    assert np.degrees(np.linalg.norm(cv2.Rodrigues(difference)[0])) < 10
    assert np.linalg.norm(pose.points - points, axis=1).max() < 0.06 * place[2]
    assert camera.project(pose.points) == pytest.approx(camera.project(points), abs=0.05)


def test_the_axes_are_those_of_rep_155(observe):
    pose, points = observe(CAMERAS[0], (0, 0, 0), (0, 0, 1))
    out, left, up = pose.rotation.T
    assert out[2] < -0.99
    assert up[1] < -0.99
    assert left @ (points[45] - points[36]) == pytest.approx(0.09, abs=0.002)
    x, y, z, w = pose.quaternion
    assert cv2.Rodrigues(np.array([x, y, z]) * 2 * np.arccos(w) / np.sqrt(1 - w * w))[
        0
    ] == pytest.approx(pose.rotation, abs=1e-6)


def test_positive_angles_look_up_and_to_the_images_left(observe):
    looking_up = observe(CAMERAS[0], (20, 0, 0), (0, 0, 1))[0]
    turned = observe(CAMERAS[0], (0, 25, 0), (0, 0, 1))[0]
    assert looking_up.rotation[1, 0] < -0.2
    assert looking_up.angles[0] > 12
    assert turned.rotation[0, 0] < -0.3
    assert turned.angles[1] > 17


def test_turning_the_head_never_flips_the_pose(observe):
    """The steps are rotations, as pitch and roll lose their meaning near a yaw of 90 degrees."""
    poses = [observe(CAMERAS[0], (10, yaw, 5), (0, 0, 2))[0] for yaw in range(-60, 61, 2)]
    steps = [cv2.Rodrigues(b.rotation @ a.rotation.T)[0][:, 0] for a, b in pairwise(poses)]
    assert np.degrees(np.linalg.norm(steps, axis=1)).max() < 4
    assert np.array(steps)[:, 1].min() > 0


def test_distance_follows_the_focal_length_and_roll_the_picture(landmarker, astronaut):
    upright, rolled = (scene((astronaut, 320 + 240j, 120, roll)) for roll in (0, 30))
    near, far = (landmarker.detect(upright, Camera(f, f, 320, 240))[0].pose for f in (500, 1000))
    assert far.position[2] == pytest.approx(2 * near.position[2], rel=0.03)
    assert landmarker.detect(rolled)[0].pose.angles[2] - near.angles[2] == pytest.approx(30, abs=3)


@pytest.mark.parametrize("values", [(0, 0, 0, 0), (np.nan, 1, 1, 1), (1, 1, 1, 1, (0.1, 0.2))])
def test_an_impossible_camera_is_refused(values):
    with pytest.raises(InputError):
        Camera(*values)


@pytest.mark.parametrize("shape", [(5,), (1, 5), (5, 1)])
def test_a_camera_takes_opencvs_distortion_arrays(shape):
    assert Camera(500, 540, 300, 260, np.reshape(CAMERAS[1].distortion, shape)) == CAMERAS[1]


def test_an_uncalibrated_camera_has_the_same_lens_when_it_is_stood_up(landmarker, astronaut):
    wide, tall = (
        landmarker.detect(scene((astronaut, complex(*size) / 2, 160), size=size))[0].pose
        for size in ((1280, 720), (720, 1280))
    )
    assert tall.position[2] == pytest.approx(wide.position[2], rel=0.03)
