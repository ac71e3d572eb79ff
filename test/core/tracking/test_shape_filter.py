import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import apart, scene

from face_landmarks_ros import Tracker
from face_landmarks_ros.core.alignment.cascade import Measurement
from face_landmarks_ros.core.arrays import as_complex
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.geometry.rotations import from_angles
from face_landmarks_ros.core.tracking.shape_filter import ShapeFilter, likely_moves

LOWER_FACE = np.r_[5:12, 31:36, 48:68]
LIMIT = 0.5
MOVES = likely_moves(Tracker().models)


@pytest.fixture(scope="module")
def shape(landmarker):
    return landmarker.models.cascade.starts.shapes[0]


def remembering(measurement):
    return ShapeFilter(measurement, MOVES)


def measured(shape, unsure=(), fall=2):
    log_precision = np.full(68, 8, np.float32)
    log_precision[np.array(unsure, int)] -= fall
    factors = np.exp(log_precision / 2)[:, None] * np.float32([1, 0, 1])
    return Measurement(shape[None], factors[None], log_precision[None], np.zeros((1, 0)))


def joined(memory, measurement, seconds=1 / 30):
    return memory.update(measurement, memory.hidden(measurement, LIMIT), seconds).shapes[0]


@given(st.complex_numbers(max_magnitude=0.3), st.complex_numbers(max_magnitude=0.3))
def test_hidden_points_move_with_the_rest_of_the_face(shape, shift, turn):
    memory, truth = remembering(measured(shape)), shape * (1 + turn) + shift
    wrong = truth + 0.2 * np.isin(np.arange(68), LOWER_FACE)
    for _ in range(3):
        assert np.abs(joined(memory, measured(wrong, LOWER_FACE)) - truth).max() < 0.02


@pytest.mark.parametrize("angles", [(0, 20, 0), (12, 0, 0)])
def test_hidden_points_turn_with_the_head(landmarker, shape, angles):
    head = landmarker.models.head.head
    move = as_complex((head @ from_angles(np.array(angles)).T - head)[:, :2])
    truth = shape + move * shape.std() / as_complex(head[:, :2]).std()
    wrong = truth + 0.2 * np.isin(np.arange(68), LOWER_FACE)
    result = joined(remembering(measured(shape)), measured(wrong, LOWER_FACE))
    assert np.abs(result - truth)[LOWER_FACE].mean() < 0.02


def test_a_hidden_lip_follows_the_jaw(shape):
    dropped = shape + 0.1j * np.isin(np.arange(68), np.r_[5:12, 55:60, 65:68])
    result = joined(remembering(measured(shape)), measured(dropped, np.r_[31:36, 48:68, 8]))
    assert (result[57] - result[51] - shape[57] + shape[51]).imag > 0.02


@pytest.mark.parametrize("unsure", [np.r_[36:48], np.r_[markup.LIPS], np.r_[:68]])
def test_a_blink_a_word_or_a_blur_hides_nothing(shape, unsure):
    assert remembering(measured(shape)).hidden(measured(shape, unsure), LIMIT) is None


@pytest.mark.parametrize("logit", [-4, 4])
def test_a_cover_of_the_lips_alone_is_told_from_a_word_by_visibility(shape, logit):
    lips = measured(shape, np.r_[markup.LIPS])._replace(visibility=np.full((1, 68), logit, "f"))
    assert (remembering(measured(shape)).hidden(lips, LIMIT) is None) == (logit > 0)


@pytest.mark.parametrize(("logit", "followed"), [(-3, 0), (3, 1)])
def test_points_that_lose_precision_are_held_only_if_they_look_hidden(shape, logit, followed):
    jaw, moved = np.r_[:8], shape.copy()
    moved[jaw] += 0.05
    measurement = measured(moved, jaw)._replace(visibility=np.full((1, 68), logit, "f"))
    result = joined(remembering(measured(shape)), measurement)
    assert (result - shape)[jaw].real.mean() / 0.05 == pytest.approx(followed, abs=0.25)


def test_the_far_side_of_a_turned_head_is_not_held_back(landmarker, shape):
    turned = landmarker.models.cascade.starts.shapes[3]
    result = joined(remembering(measured(shape)), measured(turned, np.r_[:6]))
    assert np.abs(result - turned).max() < 0.005


def test_a_lasting_cover_is_forgotten(shape):
    memory, covered = remembering(measured(shape)), measured(shape, LOWER_FACE)
    for _ in range(10):
        joined(memory, covered, seconds=1)
    assert memory.hidden(covered, LIMIT) is None


def test_a_cover_is_noticed_on_a_face_that_was_first_seen_under_one(shape):
    memory, covered = remembering(measured(shape, LOWER_FACE)), measured(shape, LOWER_FACE)
    joined(memory, measured(shape))
    assert memory.hidden(covered, LIMIT)[LOWER_FACE].min() == 1


def test_smoothing_holds_a_tremor_and_lets_a_moving_part_through(shape):
    memory = remembering(measured(shape))
    memory.smoothed(100 * shape, 100, 0, 1)
    moved = 100 * shape + 0.2
    moved[markup.LIPS] += 5j
    shown = memory.smoothed(moved, 100, 1 / 30, 1)
    assert np.abs(shown - moved)[markup.LIPS].max() < 0.1
    assert np.abs(shown - 100 * shape)[markup.JAW].max() < 0.04
    assert np.abs(memory.smoothed(moved, 100, 3, 1) - moved).max() < 0.01


@pytest.mark.parametrize("level", [40, 130])
def test_points_behind_a_cover_stay_where_the_face_is(astronaut, level):
    clear = scene((astronaut, 320 + 240j, 160))
    covered = clear.copy()
    covered[235:325, 270:370] = level
    errors = []
    for tracker in (Tracker(), Tracker(refine=False)):
        faces = [tracker.update(f, n / 30)[0] for n, f in enumerate([clear] * 3 + [covered] * 10)]
        assert {face.id for face in faces} == {0}
        errors.append(apart(faces[-1].points[markup.LIPS], faces[2].points[markup.LIPS]))
    assert errors[0] < 0.7 * errors[1]


def test_a_still_face_under_noise_hardly_trembles(astronaut):
    noise = np.random.default_rng(0).normal(0, 4, (30, 240, 320, 1))
    frames = (scene((astronaut, 160 + 120j, 160), size=(320, 240)) + noise).clip(0, 255)
    tracker = Tracker(fit_interval=0)
    points = [tracker.update(f, n / 30)[0].points for n, f in enumerate(frames.astype(np.uint8))]
    assert apart(points[1:], points[:-1]) < 0.0006 * apart(points[0][36], points[0][45])
