import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import scene

from face_landmarks_ros import Camera, InputError, Tracker
from face_landmarks_ros.evaluation.depth import depth_image

CAMERA = Camera.from_field_of_view(60, 640, 480)


@pytest.fixture(scope="module")
def picture(astronaut):
    return scene((astronaut, 380 + 200j, 90, 10))


@pytest.fixture(scope="module")
def assumed(landmarker, picture):
    return landmarker.detect(picture, CAMERA)[0].pose


def depth_of(points, seed=0, *, hand=False):
    return depth_image(points, CAMERA, (640, 480), np.random.default_rng(seed), hand=hand)


@given(st.floats(0.8, 1.1), st.booleans(), st.booleans(), st.sampled_from([1, 2]), st.integers(0))
def test_a_heads_size_is_measured(landmarker, picture, assumed, scale, hand, metres, step, seed):
    depth = depth_of(scale * assumed.points, seed, hand=hand)[::step, ::step]
    if metres:
        depth = np.where(depth, depth / np.float32(1000), [np.nan, np.inf][seed % 2])
    pose = landmarker.detect(picture, CAMERA, depth=depth)[0].pose
    assert (assumed.distance_source, pose.distance_source) == ("assumed", "measured")
    assert pose.position == pytest.approx(scale * assumed.position, rel=0.02)
    assert pose.points == pytest.approx(scale * assumed.points, rel=0.02)


@pytest.mark.parametrize("millimetres", [0, 5000])
def test_holes_and_walls_are_not_taken_for_the_face(landmarker, picture, millimetres):
    depth = np.full((480, 640), millimetres, np.uint16)
    assert landmarker.detect(picture, depth=depth)[0].pose.distance_source == "assumed"


def test_a_person_keeps_their_size_when_depth_drops_out(picture, assumed):
    tracker, depth = Tracker(), depth_of(0.8 * assumed.points)
    depths = [None, depth, depth, 0 * depth, None]
    poses = [tracker.update(picture, n / 30, CAMERA, d)[0].pose for n, d in enumerate(depths)]
    sources = [pose.distance_source for pose in poses]
    assert sources == ["assumed", "measured", "measured", "remembered", "remembered"]
    assert poses[-1].position[2] == pytest.approx(0.8 * assumed.position[2], rel=0.02)
    tracker.reset()
    assert tracker.update(picture, 1, CAMERA)[0].pose.distance_source == "assumed"


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        ([[1]], "NumPy array"),
        (np.ones((480, 640), np.uint8), "millimetres"),
        (np.ones((480, 848), np.uint16), "registered"),
        (np.ones((480, 640, 3), np.float32), "registered"),
        (np.ones((0, 0), np.float32), "registered"),
    ],
)
def test_a_wrong_depth_image_is_refused_even_without_a_face(landmarker, depth, cause):
    with pytest.raises(InputError, match=cause):
        landmarker.detect(scene(), depth=depth)
    with pytest.raises(InputError, match=cause):
        Tracker().update(scene(), 0, depth=depth)
