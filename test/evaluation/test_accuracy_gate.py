"""The shipped models on public test data, with their own detector and default settings."""

import numpy as np
import pytest
from scenes import samples

from face_landmarks_ros import Landmarker
from face_landmarks_ros.evaluation.accuracy import evaluate
from face_landmarks_ros.evaluation.conditions import rolled

SETS = {"full": ("helen/testset", "lfpw/testset", "ibug"), "private": ("private_indoor",)}


@pytest.fixture(scope="module")
def sets(data):
    return {
        name: samples(*(data / "300w" / part for part in parts)) for name, parts in SETS.items()
    }


@pytest.mark.parametrize(("name", "count", "limit"), [("full", 689, 3.75), ("private", 292, 4.6)])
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


def test_head_angles(landmarker, data):
    errors = evaluate(landmarker, samples(data / "merl_rav/testset")).angle_errors
    errors = errors[np.isfinite(errors).all(1)]
    assert len(errors) > 200
    assert np.mean(errors) <= 6
