import numpy as np
import pytest
from scenes import scene, shape_of

from face_landmarks_ros import Tracker
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.training.data.warps import close_eye


@pytest.mark.parametrize("eyes", [(markup.RIGHT_EYE, markup.LEFT_EYE), (markup.LEFT_EYE,)])
def test_a_three_frame_blink_or_wink_survives_the_smoothing(landmarker, astronaut, eyes):
    awake = scene((astronaut, 320 + 240j, 160))
    blinking = awake.copy()
    for eye in eyes:
        close_eye(blinking, shape_of(landmarker.detect(awake)[0])[eye], 1.0)
    tracker = Tracker()
    frames = [awake] * 10 + [blinking] * 3 + [awake] * 3
    faces = [tracker.update(frame, number / 30)[0] for number, frame in enumerate(frames)]
    assert {face.id for face in faces} == {0}
    openings = markup.eye_openings(np.array([shape_of(face) for face in faces]))
    for eye, shares in zip(markup.EYES, (openings / openings[9]).T, strict=True):
        assert shares[10:13].max() < 0.5 if eye in eyes else shares[10:13].min() > 0.75
        assert shares[14] > 0.8
