import numpy as np
import pytest
from scenes import apart, scene, shape_of

from face_landmarks_ros import Tracker
from face_landmarks_ros.core.arrays import as_xy
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.training.data.warps import close_eye

MIDDLE = 320 + 240j


def follow(frames, **settings):
    tracker = Tracker(**settings)
    return [tracker.update(frame, number / 32)[0] for number, frame in enumerate(frames)]


def fitted(faces):
    return [number for number, face in enumerate(faces) if face.candidates[0].stages]


@pytest.fixture(scope="module")
def still(astronaut):
    return scene((astronaut, MIDDLE, 160))


@pytest.mark.parametrize(("interval", "every"), [(0, 1), (0.24, 8), (0.49, 16)])
def test_an_unchanged_face_is_fitted_once_per_interval(still, interval, every):
    assert fitted(follow([still] * 40, fit_interval=interval)) == list(range(0, 40, every))


@pytest.mark.parametrize("seed", range(5))
def test_flow_recovers_a_known_motion(astronaut, seed):
    x, y, growth, roll = np.random.default_rng(seed).uniform(-1, 1, 4) * [2, 2, 0.5, 0.4]
    places = [(MIDDLE + n * complex(x, y), 160 + n * growth, n * roll) for n in range(-1, 12)]
    places[0] = places[1]
    faces = follow([scene((astronaut, *place)) for place in places], smoothing=0)
    assert len(fitted(faces)) <= 3
    probe = astronaut.place(np.array([0j, 1]), *places[0])
    in_photo = (shape_of(faces[0]) - probe[0]) / (probe[1] - probe[0])
    for face, place in zip(faces, places, strict=True):
        assert apart(face.points, as_xy(astronaut.place(in_photo, *place))) < 0.7


def test_an_eye_that_closes_slowly_is_not_held_open(landmarker, still):
    eye = shape_of(landmarker.detect(still)[0])[markup.LEFT_EYE]
    frames = [still.copy() for _ in range(14)]
    for frame, closure in zip(frames, np.linspace(0, 1, 14), strict=True):
        close_eye(frame, eye.copy(), closure)
    carried, always = (
        markup.eye_openings(np.array([shape_of(face) for face in follow(frames, **settings)]))
        for settings in ({}, {"fit_interval": 0})
    )
    assert np.abs(carried - always).max() < 0.06


@pytest.mark.parametrize("level", [60, 130, 255])
def test_a_face_is_judged_anew_in_the_frame_that_covers_its_mouth(still, level):
    covered = still.copy()
    covered[265:330, 270:370] = level
    faces = follow([still] * 4 + [covered])
    assert fitted(faces) == [0, 4]
    before, after = (1 - face.confidence[markup.OUTER_LIPS].mean() for face in faces[-2:])
    assert after > 2 * before


@pytest.mark.parametrize("level", [20, 130, 240])
def test_a_still_face_is_carried_though_a_cover_has_no_texture(still, level):
    covered = still.copy()
    covered[255:330, 260:380] = level
    *_, before, last = follow([still] + [covered] * 5, smoothing=0)
    assert fitted([before, last]) == []
    assert apart(last.points, before.points) < 0.001


def test_a_face_is_fitted_in_the_frame_that_uncovers_its_mouth(still):
    covered = still.copy()
    covered[265:330, 270:370] = 130
    assert fitted(follow([still, covered, covered, still])) == [0, 1, 3]


def test_a_carried_face_shares_no_array_with_an_earlier_result(still):
    tracker = Tracker()
    for number in range(4):
        (face,) = tracker.update(still, number / 30)
        assert face.confidence.mean() > 0.8
        face.confidence[:] = 0


def test_a_small_noisy_face_is_mostly_carried(astronaut):
    noise = np.random.default_rng(0).normal(0, 6, (16, 120, 160, 1))
    frames = (scene((astronaut, 80 + 60j, 36), size=(160, 120)) + noise).clip(0, 255)
    assert len(fitted(follow(frames.astype(np.uint8)))) <= 4
