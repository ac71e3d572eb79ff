"""The shipped models on public test data, with their own detector and default settings."""

import numpy as np
import pytest
from scenes import samples

from face_landmarks_ros import Landmarker
from face_landmarks_ros.evaluation.accuracy import evaluate
from face_landmarks_ros.evaluation.conditions import CONDITIONS, rolled
from face_landmarks_ros.evaluation.detection import count_detections, read_scenes

SETS = {"full": ("helen/testset", "lfpw/testset", "ibug"), "private": ("private_indoor",)}


@pytest.fixture(scope="module")
def sets(data):
    return {
        name: samples(*(data / "300w" / part for part in parts)) for name, parts in SETS.items()
    }


@pytest.mark.parametrize(("name", "count", "limit"), [("full", 689, 3.2), ("private", 292, 3.85)])
def test_accuracy_and_that_refinement_adds_to_it(landmarker, sets, name, count, limit):
    figures = evaluate(landmarker, sets[name]).summary()
    assert figures["faces"] == count
    assert figures["found"] >= 98
    assert figures["nme"] <= limit
    assert figures["nme"] < evaluate(Landmarker(refine=False), sets[name]).summary()["nme"]


def test_several_starts_fail_less_often_than_one_on_rolled_faces(landmarker, sets):
    faces = list(rolled(sets["full"] + sets["private"]))
    several, one = (evaluate(each, faces).summary() for each in (landmarker, Landmarker(starts=1)))
    assert several["failures"] < one["failures"]


def test_faces_are_found_in_scenes_and_not_in_backgrounds(landmarker, data):
    boxes = data / "wider_face/val_bbx_gt.txt"
    scenes = count_detections(landmarker, read_scenes(data / "wider_face/val", boxes, pytest.fail))
    assert scenes["recall"] >= 88
    assert scenes["false_finds"] <= 0.1 * scenes["pictures"]
    empty = count_detections(landmarker, read_scenes(data / "backgrounds/test", None, pytest.fail))
    assert empty["pictures_with_false_finds"] <= 1


@pytest.mark.parametrize("condition", ["overflowing", "32-in-vga"])
def test_the_largest_and_smallest_faces_are_found(landmarker, sets, condition):
    assert evaluate(landmarker, CONDITIONS[condition](sets["private"])).summary()["found"] >= 98


def test_masked_faces_are_found(landmarker, sets):
    assert evaluate(landmarker, CONDITIONS["masked"](sets["private"])).summary()["found"] >= 93


def test_visibility_tells_covered_points(landmarker, data):
    figures = evaluate(landmarker, samples(data / "merl_rav/testset")).summary()
    assert figures["visibility_auroc"] >= 0.93


def test_upside_down_faces_seldom_get_confident_nonsense(landmarker, sets):
    assert evaluate(landmarker, CONDITIONS["upside-down"](sets["private"])).nonsense.mean() < 0.01


def test_head_angles(landmarker, data):
    errors = evaluate(landmarker, samples(data / "merl_rav/testset")).angle_errors
    errors = errors[np.isfinite(errors).all(1)]
    assert len(errors) > 200
    assert np.mean(errors) <= 6
