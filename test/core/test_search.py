"""Which detections get a fit. The proposals are given."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from scenes import scene

from face_landmarks_ros import Landmarker, Tracker
from face_landmarks_ros.core.alignment.fitter import Fitter
from face_landmarks_ros.core.detection.redetection import Redetection

FACE = (160 + 240j, 100)


@pytest.fixture
def fitted(monkeypatch):
    """The half-side and the number of starts of each ROI that gets a multi-start fit."""
    calls, multi_start = [], Fitter.multi_start

    def watched(self, image, rois, starts, hopeless):
        calls.extend((round(abs(axis)), starts) for _, axis in rois.tolist())
        return multi_start(self, image, rois, starts, hopeless)

    monkeypatch.setattr(Fitter, "multi_start", watched)
    return calls


def proposing(finder, *rows, verified=False):
    rois, probabilities = np.array(rows, np.complex64)[:, :2], np.array(rows)[:, 2].real
    detector = finder.models.detector
    detector.propose = lambda *_: (rois, probabilities)
    detector.verifier = detector.verifier if verified else None
    return finder


def test_a_faint_detection_gets_one_start_and_only_beside_a_face_of_its_size(astronaut, fitted):
    rows = (FACE[0], 64, 1), (FACE[0] + 9, 65, 0.1), (500 + 90j, 70, 0.1), (500 + 400j, 20, 0.1)
    assert len(proposing(Landmarker(), *rows).detect(scene((astronaut, *FACE)))) == 1
    assert fitted == [(64, 5), (70, 1)]


def test_a_faint_detection_gets_every_start_where_people_may_lie_down(fitted):
    proposing(Landmarker(starts=7), (500 + 90j, 70, 0.1)).detect(scene())
    assert fitted == [(70, 7)]


def test_a_false_proposal_gets_no_fit_once_it_is_verified(astronaut, fitted):
    rows = (130 + 330j, 60, 0.5), (420 + 200j, 50, 0.5)  # a badge, and a model of a rocket
    assert proposing(Landmarker(), *rows, verified=True).detect(astronaut.image) == []
    assert fitted == []


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_the_verifier_moves_a_proposal_onto_its_face(landmarker, astronaut, rotation):
    image, upright = scene((astronaut, *FACE, -rotation)), (-1j) ** (rotation // 90)
    proposal = np.array([(FACE[0] + 18 - 10j, 80 * upright)])
    ((centre, axis),), _ = landmarker.models.detector.verify(image, proposal, np.array([0.5]))
    assert abs(centre - FACE[0]) < 8
    assert abs(axis - 64 * upright) < 8


@pytest.mark.parametrize(
    ("faces", "rate", "sizes"), [(0, 30, [32] * 4), (1, 30, [32, 64] * 2), (1, 2, [32] * 4)]
)
def test_the_smallest_faces_are_sought_half_as_often_beside_another(astronaut, faces, rate, sizes):
    tracker, sought = Tracker(), []
    propose, frame = tracker.models.detector.propose, scene(*[(astronaut, *FACE)] * faces)
    tracker.models.detector.propose = lambda *given: sought.append(given[1]) or propose(*given)
    for number in range(30):
        tracker.update(frame, number / rate)
    assert sought[:4] == sizes


@pytest.mark.parametrize("arrival", range(1, 16, 2))
def test_a_far_newcomer_is_found_within_two_intervals(astronaut, arrival):
    near, tracker = (astronaut, *FACE), Tracker()
    frames = [scene(near)] * arrival + [scene(near, (astronaut, 500 + 200j, 40))] * 16
    *_, faces = (tracker.update(frame, number / 30) for number, frame in enumerate(frames))
    assert len(faces) == 2


def test_a_small_pyramid_takes_one_call_and_a_large_level_its_own(landmarker, monkeypatch):
    detector, calls = landmarker.models.detector, []
    graph = detector.graph
    monkeypatch.setattr(detector, "graph", lambda sheet: calls.append(sheet.shape) or graph(sheet))
    detector.propose(scene(), 64)
    detector.propose(scene(), 32)
    assert calls == [calls[0], (1, 240, 320), calls[0]]


def test_a_stream_tries_a_false_proposal_once(fitted):
    tracker = proposing(Tracker(), (200 + 200j, 30, 0.1))
    for number in range(6):
        tracker.update(scene(), 0.3 * number)
    assert fitted == [(30, 1)]


@pytest.mark.parametrize(
    ("roi", "probability", "now", "worth"),
    [
        ((103, 31), 0.5, 1, False),
        ((103, 31), 0.5, 3, True),
        ((103, 31), 0.99, 0.25, True),
        ((130, 30), 0.5, 1, True),
        ((100, 90), 0.5, 1, True),
    ],
)
def test_only_what_was_rejected_is_left_alone_and_not_for_long(roi, probability, now, worth):
    redetection = Redetection()
    redetection.reject(np.array([(100, 30)]), 0)
    assert redetection.is_fresh(np.array([roi]), np.array([probability]), now) == [worth]


def test_a_stream_backs_off_from_a_likely_proposal_that_is_never_a_face(fitted):
    tracker = proposing(Tracker(), (200 + 200j, 30, 0.85))
    for number in range(40):
        tracker.update(scene(), 0.25 * number)
    assert 3 <= len(fitted) <= 6  # and 14 if each rejection counted alike


def test_a_face_that_just_misses_the_score_is_tried_in_every_search(astronaut, fitted):
    tracker = proposing(Tracker(min_score=1), (FACE[0], 64, 0.7))
    blurred = cv2.blur(scene((astronaut, *FACE)), (5, 5))
    assert not any(tracker.update(blurred, 0.3 * number) for number in range(5))
    assert len(fitted) == 5


def test_a_hopeless_candidate_is_not_finished(landmarker):
    fitter, rois = Fitter(landmarker.models, landmarker.settings), np.array([(320 + 240j, 80)], "F")
    (left,), (finished,) = (fitter.multi_start(scene(), rois, 1, least) for least in (0.5, 0))
    assert np.array_equal(left.roi, rois[0])
    assert not np.array_equal(finished.roi, rois[0])


def test_a_detector_that_was_not_taught_close_ups_proposes_the_whole_image():
    detector = Landmarker(model=Path(__file__).parent / "version_2").models.detector
    rois, _ = detector.detect(scene(), 32)
    assert any(centre == 320 + 240j and abs(axis) > 240 for centre, axis in rois)
