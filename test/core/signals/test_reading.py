import logging
import math
import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import scene, shape_of

from face_landmarks_ros import Landmarker, Tracker
from face_landmarks_ros.core import face as face_module
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.signals import gaze
from face_landmarks_ros.core.signals.expression import FROM_POINTS, beyond_rest, next_rest
from face_landmarks_ros.core.signals.reading import BLENDSHAPES, Reading
from face_landmarks_ros.training.data.warps import close_eye


@pytest.fixture(scope="module")
def picture(astronaut):
    return scene((astronaut, 320 + 240j, 200))


@pytest.fixture(scope="module")
def face(landmarker, picture):
    return landmarker.detect(picture)[0]


def outputs(face):
    return [*face.expression.values(), *face.gaze, face.eye_contact, face.gaze_from_eyes]


def degrees_apart(first, second):
    return np.degrees(np.arccos(min(1, first @ second)))


def test_the_astronaut_smiles_at_the_lens(face):
    assert tuple(face.expression) == BLENDSHAPES
    assert all(0 <= weight <= 1 for weight in face.expression.values())
    strong = {name for name, weight in face.expression.items() if weight > 0.5}
    assert {"mouthSmileLeft", "mouthSmileRight"} <= strong
    assert not any(name.startswith(("eye", "brow")) for name in strong)
    assert np.linalg.norm(face.gaze) == pytest.approx(1)
    assert face.gaze_from_eyes
    assert face.eye_contact > 0.5


@pytest.mark.parametrize(("centre", "roll"), [(110 + 110j, 0), (520 + 350j, 35)])
def test_a_look_at_the_lens_points_at_it_from_anywhere(landmarker, astronaut, centre, roll):
    (face,) = landmarker.detect(scene((astronaut, centre, 150, roll)))
    towards = -face.pose.position / np.linalg.norm(face.pose.position)
    assert degrees_apart(face.gaze, towards) < 10 < degrees_apart(face.gaze, [0, 0, -1])


def test_the_gaze_and_the_pupils_follow_the_irises(landmarker, picture, face):
    eyes = [face.points[eye].astype(np.int32) for eye in markup.EYES]
    inside = cv2.dilate(cv2.fillPoly(np.zeros((480, 640), np.uint8), eyes, 1), np.ones((3, 3))) > 0
    known = shape_of(face), np.ones(68), face.pose, np.zeros(len(FROM_POINTS))
    their_right, their_left = (
        Reading(landmarker.models.signals, np.where(inside[..., None], moved, picture), *known)
        for moved in (np.roll(picture, -8, axis=1), np.roll(picture, 8, axis=1))
    )
    gazes = their_right.gaze, their_left.gaze
    assert gazes[1].direction[0] - gazes[0].direction[0] > 0.25
    assert min(each.eye_contact for each in gazes) < 0.5
    for reading, names in ((their_left, "OutLeft InRight"), (their_right, "InLeft OutRight")):
        assert all(reading.expression[f"eyeLook{name}"] > 0 for name in names.split())
    first, second = (gaze.pupil_points(face.pose, each.direction) for each in gazes)
    assert ((second - first)[:, 0] > 0.003).all()


@pytest.mark.parametrize("shut", [("Right",), ("Left",), ("Right", "Left")])
def test_each_eye_blinks_on_its_own(landmarker, picture, face, shut):
    image = picture.copy()
    for side, eye in zip(("Right", "Left"), markup.EYES, strict=True):
        if side in shut:
            close_eye(image, shape_of(face)[eye].copy(), 1.0)
    (blinking,) = landmarker.detect(image)
    for side in ("Right", "Left"):
        assert (blinking.expression[f"eyeBlink{side}"] > 0.5) == (side in shut)
        assert math.isnan(blinking.expression[f"eyeLookUp{side}"]) == (side in shut)
    assert blinking.gaze_from_eyes == (len(shut) == 1)
    assert blinking.gaze_from_eyes or blinking.eye_contact < 0.3


@pytest.mark.parametrize(
    ("hidden", "unknown"),
    [(slice(48, 68), ("mouth", "jaw")), (slice(36, 48), ("eye",)), (slice(0), ())],
)
def test_a_weight_is_nan_where_its_points_are_hidden(landmarker, picture, face, hidden, unknown):
    visibility, rest = np.ones(68), np.zeros(len(FROM_POINTS))
    visibility[hidden] = 0.2
    signals = landmarker.models.signals
    reading = Reading(signals, picture, shape_of(face), visibility, face.pose, rest)
    for name, weight in reading.expression.items():
        assert math.isnan(weight) == name.startswith(unknown)
    assert reading.gaze.from_eyes == ("eye" not in unknown)
    assert 0 < reading.gaze.eye_contact < 1


def test_tiny_eyes_give_the_heads_direction(landmarker, astronaut):
    (face,) = landmarker.fit(scene((astronaut, 100 + 100j, 30)), [(85, 85, 115, 115)])
    assert not face.gaze_from_eyes
    assert np.array_equal(face.gaze, face.pose.rotation[:, 0])


def test_a_face_with_its_eyes_beyond_the_image_can_be_read(landmarker, picture, face):
    for shift in (-2000 - 2000j, 2000j):
        shape, rest = shape_of(face) + shift, np.zeros(len(FROM_POINTS))
        reading = Reading(landmarker.models.signals, picture, shape, np.zeros(68), face.pose, rest)
        assert not reading.gaze.from_eyes


@pytest.mark.parametrize("grey", [False, True])
def test_reading_late_and_backwards_from_a_reused_buffer_changes_nothing(astronaut, grey):
    frames = [scene((astronaut, 320 + 240j + 3 * n, 120, n)) for n in range(8)]
    frames = [frame[..., 1].copy() for frame in frames] if grey else frames
    prompt, late, buffer, faces = Tracker(), Tracker(), frames[0].copy(), []
    expected = [outputs(prompt.update(frame, n / 4)[0]) for n, frame in enumerate(frames)]
    for number, frame in enumerate(frames):
        buffer[:] = frame
        faces += late.update(buffer, number / 4)
        faces[-1].points[:] = buffer[:] = 0
    assert [outputs(face) for face in faces[::-1]] == expected[::-1]


def test_a_pickled_face_is_small_and_whole(landmarker, picture, face):
    data = pickle.dumps(landmarker.detect(picture)[0])
    assert outputs(pickle.loads(pickle.dumps(pickle.loads(data)))) == outputs(face)
    assert len(data) < 12_000


def test_nothing_runs_until_it_is_read(picture):
    landmarker, calls = Landmarker(), []
    signals = landmarker.models.signals
    counted = replace(signals.gaze, graph=lambda c: calls.append(1) or signals.gaze.graph(c))
    landmarker.models = replace(landmarker.models, signals=replace(signals, gaze=counted))
    (face,) = landmarker.detect(picture)
    assert not calls
    outputs(face)
    assert calls == [1]


def test_models_without_signals_give_none_and_say_so_once(picture, monkeypatch):
    landmarker = Landmarker()
    landmarker.models = replace(landmarker.models, signals=None)
    told = []
    monkeypatch.setattr(logging.getLogger("face_landmarks_ros"), "warning", told.append)
    face_module._missing.cache_clear()
    (face,) = landmarker.detect(picture)
    assert [face.expression, face.gaze, face.gaze_from_eyes, face.eye_contact] == [None] * 4
    assert len(told) == 1


@pytest.mark.parametrize(
    ("name", "held", "read"),
    [
        ("browDownLeft", 0.6, (0.2, 0.4)),
        ("eyeBlinkLeft", 0.55, (0.2, 0.3)),
        ("mouthSmileLeft", 0.3, (0, 0.01)),
        ("mouthSmileLeft", 0.6, (0.6, 0.6)),
        ("eyeBlinkLeft", 0.9, (0.9, 0.9)),
    ],
)
def test_a_resting_face_is_learned_but_a_held_smile_or_shut_eye_is_not(name, held, read):
    weights = np.where([each == name for each in FROM_POINTS], held, np.nan)
    rest = np.zeros(len(weights))
    for step in range(240):
        rest = next_rest(rest, weights, 0.5, step / 2)
    assert read[0] <= beyond_rest(weights, rest)[FROM_POINTS.index(name)] <= read[1]
    assert np.count_nonzero(rest) <= 1


def test_a_stream_settles_on_the_resting_face_and_keeps_the_smile(picture):
    tracker = Tracker()
    first, *_, last = (tracker.update(picture, n / 2)[0].expression for n in range(40))
    faint = [name for name in FROM_POINTS[2:] if first[name] < 0.3]
    assert sum(last[name] for name in faint) < 0.5 * sum(first[name] for name in faint)
    assert last["mouthSmileLeft"] == pytest.approx(first["mouthSmileLeft"], abs=0.05)
