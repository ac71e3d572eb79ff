import math

import numpy as np
import pytest
from scenes import apart, scene, shape_of

from face_landmarks_ros import InputError, Tracker
from face_landmarks_ros.core.arrays import as_xy
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.evaluation import clips

MIDDLE = 320 + 240j


def ids_of(frames, stamps=None, tracker=None):
    tracker = tracker or Tracker()
    stamps = np.arange(len(frames)) / 30 if stamps is None else stamps
    results = map(tracker.update, frames, stamps)
    return [[face.id for face in faces] for faces in results]


@pytest.fixture(scope="module")
def still(astronaut):
    return scene((astronaut, MIDDLE, 160))


def test_a_tracked_face_needs_one_candidate_and_does_not_drift(landmarker, still):
    tracker = Tracker()
    faces = [tracker.update(still, number / 30)[0] for number in range(100)]
    assert [len(face.candidates) for face in faces] == [3] + [1] * 99
    assert apart(faces[-1].points, faces[50].points) < 0.1
    (single,) = landmarker.detect(still)
    assert apart(faces[-1].points, single.points) < 0.01 * markup.eye_distance(shape_of(single))


def test_an_id_survives_half_a_second_of_cover(still):
    covered = still.copy()
    covered[120:360, 200:440] = 60
    assert ids_of([still] * 5 + [covered] * 15 + [still] * 3) == [[0]] * 5 + [[]] * 15 + [[0]] * 3


def test_an_id_survives_dropped_frames(astronaut):
    stamps = [0, 0.033, 0.067, 0.1, 0.6, 0.633, 1.1, 1.133]
    frames = [scene((astronaut, 150 + 240j + 200 * stamp, 120)) for stamp in stamps]
    assert ids_of(frames, stamps) == [[0]] * 8


def test_a_face_that_stays_away_comes_back_as_a_new_one(still):
    assert ids_of([still] * 3 + [clips.blank()] * 45 + [still] * 9)[-1] == [1]


@pytest.mark.parametrize("rate", [15, 30])
@pytest.mark.parametrize(("centre", "size"), [(80 + 50j, 40), (400 + 160j, 44), (300 + 300j, 200)])
def test_a_new_face_appears_within_three_tenths_of_a_second(astronaut, rate, centre, size):
    frame, tracker = scene((astronaut, centre, size)), Tracker()
    for before in range(1, 9):
        tracker.reset()
        frames = [clips.blank()] * before + [frame] * (int(0.3 * rate) + 1)
        assert len(ids_of(frames, 10 * before + np.arange(20) / rate, tracker)[-1]) == 1


@pytest.mark.parametrize("rate", [3, 15, 30])
@pytest.mark.parametrize("roll", [0, -55, 55])
def test_an_unlikely_find_is_tried_before_the_next_search(astronaut, monkeypatch, rate, roll):
    monkeypatch.setattr("face_landmarks_ros.core.detection.scout._LIKELY", 2)
    searched = math.ceil(0.25 * rate)
    frames = [clips.blank()] + [scene((astronaut, MIDDLE, 120, roll))] * (2 * searched - 1)
    ids = ids_of(frames, np.arange(len(frames)) / rate)
    assert ids[-1] == [0]
    assert ids[searched] == ([0] if searched == 1 else [])


def test_a_face_that_walks_out_of_view_stops_being_reported(astronaut):
    places = [400 + 12 * step for step in range(36)]
    ids = ids_of([scene((astronaut, complex(x, 240), 120)) for x in places])
    assert all(each == [0] for each, x in zip(ids, places, strict=True) if x < 580)
    assert all(each == [] for each, x in zip(ids, places, strict=True) if x > 700)


@pytest.mark.parametrize(
    "stamps",
    [[0.0] * 20, [1.7e9] * 20, [*np.arange(10) / 30 + 50] * 2, -np.arange(20.0), np.arange(20) * 5],
)
def test_odd_stamps_lose_no_face(still, stamps):
    assert ids_of([clips.blank(), *[still] * 19], stamps)[9:] == [[0]] * 11


def test_a_change_of_size_costs_no_frame(astronaut, still):
    half = scene((astronaut, MIDDLE / 2, 80), size=(320, 240))
    assert ids_of([still, still, half, half, still]) == [[0]] * 5
    wide = scene((astronaut, 1000 + 200j, 150), size=(1280, 720))
    assert [len(ids) for ids in ids_of([still, still, wide, wide])][::3] == [1, 1]


def test_a_head_is_followed_right_round(landmarker, astronaut):
    shape, tracker = shape_of(landmarker.detect(astronaut.image)[0]), Tracker()
    for number, roll in enumerate(range(0, 360, 6)):
        (face,) = tracker.update(scene((astronaut, MIDDLE, 160, roll)), number / 30)
        assert face.id == 0
        assert apart(face.points, as_xy(astronaut.place(shape, MIDDLE, 160, roll))) < 3


def test_results_are_the_callers_to_change(still):
    tracker = Tracker()
    (first,) = tracker.update(still, 0)
    kept = first.points.copy()
    first.points[:] = 0
    assert apart(tracker.update(still, 0.033)[0].points, kept) < 0.5


@pytest.mark.parametrize("stamp", [None, float("nan"), "1"])
def test_a_wrong_stamp_is_refused_and_the_next_frame_works(still, stamp):
    tracker = Tracker()
    with pytest.raises(InputError, match="stamp"):
        tracker.update(still, stamp)
    assert len(tracker.update(still, 0)) == 1


def test_any_run_of_frames_and_stamps_gives_finite_faces_with_distinct_ids(astronaut):
    rng, tracker, found = np.random.default_rng(0), Tracker(), 0
    for _ in range(300):
        size = [(1, 1), (3, 700), (320, 240), (320, 240), (320, 240), (801, 333)][rng.integers(6)]
        places = [
            (astronaut, complex(*rng.uniform(-20, 340, 2)), rng.uniform(20, 300), rng.normal(0, 50))
            for _ in range(rng.integers(4))
        ]
        faces = tracker.update(scene(*places, size=size), rng.choice([0, 1e-3, 5, 2e9]))
        assert len({face.id for face in faces}) == len(faces)
        assert all(np.isfinite(np.c_[face.points, face.pose.points]).all() for face in faces)
        found += len(faces)
    assert found > 20
