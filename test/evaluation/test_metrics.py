import numpy as np
import pytest

from face_landmarks_ros.evaluation import metrics


@pytest.fixture
def truth():
    shape = np.zeros((1, 68), complex)
    shape[0, 36:42], shape[0, 42:48] = np.linspace(-50, -10, 6), np.linspace(30, 30, 6)
    shape[0, 42], shape[0, 45] = 10, 50
    return shape  # outer corners 100 apart, pupils 60


def test_errors_are_shares_of_their_own_eye_distance(truth):
    assert metrics.nme(truth + 3j, truth) == pytest.approx([0.03])
    assert metrics.me68(truth + 3j, truth) == pytest.approx([0.05])
    assert metrics.me17(truth + 3j, truth) == pytest.approx([0.05])


def test_me17_leaves_the_jaw_out_and_nme_the_unlabelled(truth):
    shapes = truth.copy()
    shapes[0, :17] += 40
    assert metrics.me17(shapes, truth) == [0]
    assert metrics.nme(shapes, truth) == pytest.approx([0.1])
    truth[0, :17] = np.nan
    assert metrics.nme(shapes, truth) == [0]


def test_a_missed_face_counts_against_the_curve():
    errors = np.array([0, 0.04, 0.2, np.nan])
    assert metrics.share_within(errors, 0.08) == 0.5
    assert metrics.auc(errors) == pytest.approx(1.5 / 4)


def test_confidence_is_scored_for_order_and_for_honesty():
    right = np.array([True, True, False, False])
    assert metrics.auroc(np.array([0.9, 0.5, 0.5, 0.1]), right) == 0.875
    assert metrics.calibration_error(np.full(4, 0.5), right) == 0
    assert metrics.calibration_error(np.ones(4), right) == 0.5
