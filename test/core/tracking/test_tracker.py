import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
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
    assert [len(face.candidates) for face in faces] == [1] * 100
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


@pytest.mark.parametrize(("size", "roll"), [(120, -55), (120, 55), (540, 0)])
def test_a_stream_finds_what_a_photo_does(landmarker, astronaut, size, roll):
    frame = scene((astronaut, MIDDLE, size, roll))
    assert len(landmarker.detect(frame)) == 1
    assert ids_of([frame] * 8)[-1] == [0]


@pytest.mark.parametrize("rate", [15, 30])
@pytest.mark.parametrize("period", [2, 3, 4])
def test_the_search_cannot_lock_to_a_flicker(still, rate, period):
    for phase in range(period):
        lit = [n > 0 and n % period == phase for n in range(3 * rate)]
        ids = ids_of([still if on else still // 100 for on in lit], np.arange(len(lit)) / rate)
        assert [each for each, on in zip(ids, lit, strict=True) if on][-3:] == [[0]] * 3


def test_a_face_that_jumps_is_searched_for_in_the_same_frame(astronaut, still):
    jumped = scene((astronaut, MIDDLE + 190, 160))
    assert ids_of([still, jumped], [0, 0.2]) == [[0], [0]]


def test_a_fast_face_is_followed_by_its_velocity_without_a_search(astronaut, monkeypatch):
    tracker, places = Tracker(max_faces=1), 60 + np.cumsum(np.minimum(np.arange(14) * 5, 45))
    tracker.update(scene((astronaut, 60 + 240j, 60)), 0)
    monkeypatch.setattr(tracker.models.detector, "detect", lambda *_: pytest.fail("searched"))
    frames = [scene((astronaut, x + 240j, 60)) for x in places]
    assert ids_of(frames, np.arange(1, 15) / 30, tracker) == [[0]] * 14


def test_a_face_that_is_off_centre_in_its_roi_is_fitted_again(astronaut, still):
    tracker, moved = Tracker(fit_interval=0), scene((astronaut, MIDDLE + 30, 160, 25))
    tracker.update(still, 0)
    assert len(tracker.update(moved, 0.2)) == 1
    assert tracker._tracks[0].fit.misalignment < 0.1


def test_twins_keep_their_ids_by_their_motion(astronaut):
    tracker, pairs = Tracker(), set()
    for step in range(8):
        twins = ((astronaut, 200 + 240j + 9 * step, 80), (astronaut, 330 + 240j + 9 * step, 70))
        left, right = sorted(tracker.update(scene(*twins), step / 5), key=lambda face: face.box[0])
        pairs.add((left.id, right.id))
    assert len(pairs) == 1


def test_a_face_far_from_a_lost_twin_gets_an_id_of_its_own(astronaut):
    here, there = (scene((astronaut, x + 240j, 50)) for x in (60, 580))
    assert ids_of([here] + [there] * 6) == [[0]] + [[1]] * 6


def test_an_unlike_face_in_a_lost_persons_place_waits_for_them(still):
    tracker = Tracker(fit_interval=0)
    tracker.models = replace(tracker.models, limits=replace(tracker.models.limits, stranger=0.99))
    blurred = cv2.blur(still[:, ::-1], (9, 1))
    assert ids_of([still, *[blurred] * 4, still], None, tracker) == [[0], [], [], [], [], [0]]


def scoring(tracker, score):
    """Makes every fit get one score."""
    ranker = tracker.models.ranker
    bias = np.float32([*ranker.bias[:2], math.log(score / (1 - score))])
    ranker = replace(ranker, weights=ranker.weights * np.float32([1, 1, 0]), bias=bias)
    tracker.models = replace(tracker.models, ranker=ranker)
    return tracker


def test_a_tracked_face_is_kept_at_a_score_that_a_new_one_could_not_start_with(still):
    tracker = Tracker(max_faces=1, fit_interval=0)
    assert ids_of([still], [0], tracker) == [[0]]
    assert ids_of([still], [0.03], scoring(tracker, 0.4)) == [[0]]
    assert ids_of([still], [0.06], scoring(tracker, 0.1)) == [[]]
    assert ids_of([still] * 8, None, scoring(Tracker(), 0.4)) == [[]] * 8


def test_a_face_that_jumps_is_kept_at_such_a_score_too(astronaut, still):
    tracker, jumped = Tracker(detect_interval=0), scene((astronaut, MIDDLE + 190, 160))
    assert ids_of([still], [0], tracker) == [[0]]
    assert ids_of([jumped], [0.2], scoring(tracker, 0.4)) == [[0]]


def test_a_doubtful_face_must_last_to_be_reported(still):
    tracker = scoring(Tracker(min_score=0.5, max_faces=1), 0.55)
    assert ids_of([still] * 8, None, tracker) == [[]] * 6 + [[0]] * 2


def test_a_tentative_track_that_does_not_last_is_dropped(still):
    tracker = scoring(Tracker(min_score=0.5, max_faces=1, detect_interval=10), 0.55)
    tracker.update(still, 0)
    ids_of([still] * 8, np.arange(1, 9) / 30, scoring(tracker, 0.4))
    assert not tracker._tracks


def test_a_track_keeps_its_gibbs_chains_and_sweeps_once_a_frame(still):
    tracker = Tracker(fit_interval=0)
    ids_of([still] * 10, None, tracker)
    assert tracker._tracks[0].chains.sweeps == 4 + 9


def test_too_small_a_min_face_size_is_refused_in_every_frame(still):
    tracker = Tracker(min_face_size=1)
    for number in range(10):
        with pytest.raises(InputError, match="min_face_size must be at least 2"):
            tracker.update(still, number / 30)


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


SEATS = [55 + 60j, 265 + 60j, 160 + 180j]
STEPS = st.tuples(
    st.sets(st.integers(0, 2)), st.sampled_from([1 / 30, 0.1, 0.3, 0.7, 0, -5]), st.integers(1, 4)
)


@given(st.lists(STEPS, min_size=2, max_size=6))
def test_people_who_come_and_go_are_reported_only_where_they_are(astronaut, steps):
    """And when nobody has left for a while, every person is reported."""
    tracker, stamp, gone, last_ids = Tracker(memory=0), 0.0, set(), {}
    for present, seconds, frames in [*steps, (steps[-1][0], 0.3, 2)]:
        frame = scene(*((astronaut, SEATS[seat], 60) for seat in present), size=(320, 240))
        for _ in range(frames):
            stamp += seconds
            faces = tracker.update(frame, stamp)
            ids = [face.id for face in faces]
            seats = [np.abs(np.subtract(SEATS, shape_of(face).mean())).argmin() for face in faces]
            assert ids == sorted(set(ids))
            assert len(set(seats)) == len(seats)
            assert present >= set(seats) >= present & last_ids.keys()
            now = dict(zip(seats, ids, strict=True))
            assert all(now[seat] == last_ids[seat] for seat in present & last_ids.keys())
            assert gone.isdisjoint(ids)
            gone |= set(last_ids.values()) - set(ids)
            last_ids = now
    assert last_ids.keys() == present


def test_max_faces_can_be_lowered_on_a_running_tracker(astronaut):
    tracker, crowd = Tracker(), clips.crowd(astronaut, 3, clips.VGA)
    assert len(tracker.update(crowd, 0)) == 3
    tracker.settings = replace(tracker.settings, max_faces=1)
    assert len(tracker.update(crowd, 0.03)) == 1
