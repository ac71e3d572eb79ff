"""The parts of the Associate step, on one real face and made-up changes of it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import scene

from face_landmarks_ros.core.alignment.fitter import Fitter
from face_landmarks_ros.core.tracking.association import associate
from face_landmarks_ros.core.tracking.motion import Motion
from face_landmarks_ros.core.tracking.reidentification import Appearance
from face_landmarks_ros.core.tracking.track import Track

LOWER_FACE = np.isin(np.arange(68), np.r_[2:15, 29:36, 48:68]).astype(np.float32)


@pytest.fixture(scope="module")
def models(landmarker):
    return landmarker.models


@pytest.fixture(scope="module")
def fit(landmarker, astronaut):
    image, roi = scene((astronaut, 320 + 240j, 160)), np.array([(320 + 240j, 100)], "F")
    return Fitter(landmarker.models, landmarker.settings).multi_start(image, roi, 1, 0)[0]


def disguised(fit, seed, share=1.0):
    """The same points, with blotches for a share of the texture."""
    blotches = np.random.default_rng(seed).integers(40, 220, (24, 24), np.uint8)
    crop = cv2.addWeighted(fit.crop, 1 - share, cv2.resize(blotches, fit.crop.shape), share, 0)
    return replace(fit, crop=crop)


def matched(models, fit, others, period=1 / 30):
    track = Track(models, fit, 0)
    observation = associate(models.limits, [track], others, period, period).get(track)
    return observation and observation.fit


def test_another_texture_in_the_same_place_is_another_person(models, fit):
    assert matched(models, fit, [fit]) is fit
    assert matched(models, fit, [disguised(fit, 0)]) is None


def test_of_two_twins_the_nearer_is_taken(models, fit):
    far = replace(fit, aligned_roi=fit.aligned_roi + np.array([100, 0]))
    assert matched(models, fit, [far, fit]) is fit


def test_a_known_person_comes_before_a_tentative_track(models, fit):
    known, tentative = Track(models, disguised(fit, 0, 0.3), 0), Track(models, fit, 0)
    known.id, known.motion.centre = 0, known.motion.centre + 20
    assert list(associate(models.limits, [tentative, known], [fit], 0.03, 0.03)) == [known]


def test_less_likeness_is_asked_at_a_low_frame_rate(models, fit):
    fading = [disguised(fit, 0, share) for share in np.linspace(0.2, 1, 17)]
    fast, slow = (sum(bool(matched(models, fit, [f], s)) for f in fading) for s in (1 / 30, 0.5))
    assert 0 < fast < slow - 1


def test_hidden_parts_do_not_count(models, fit):
    crop, side = fit.crop.copy(), len(fit.crop)
    crop[side * 42 // 100 :] = 10
    appearance = Appearance(models.embedder, fit)
    counted, left_out = (
        appearance.compare(replace(fit, crop=crop), h)[0] for h in (None, LOWER_FACE)
    )
    assert left_out > counted + 0.1


def test_a_part_of_a_face_proves_less_than_the_whole(models, fit):
    embedder, texture = models.embedder, models.embedder.texture(fit)
    whole, half = (
        embedder.similarity(texture, [texture], embedder.weights(h)) for h in (None, LOWER_FACE)
    )
    assert whole == pytest.approx(1, abs=1e-3)
    assert half < 0.95


def test_both_the_last_look_and_the_usual_one_are_known(models, fit):
    appearance, other = Appearance(models.embedder, fit), disguised(fit, 0)
    appearance.update(other, models.embedder.texture(other), 1 / 30, clear=True)
    for known in (fit, other):
        assert appearance.compare(replace(known, crop=known.crop // 2), None)[0] > 0.9


def test_a_look_of_a_while_ago_is_still_known(models, fit):
    first, earlier, last = (disguised(fit, seed) for seed in range(3))
    appearance = Appearance(models.embedder, first)
    for each in (earlier, last):
        appearance.update(each, models.embedder.texture(each), 1, clear=False)
    assert appearance.compare(replace(earlier, crop=earlier.crop // 2), None)[0] > 0.9


def test_an_unchanged_face_needs_no_embedding(models, fit):
    assert Appearance(models.embedder, fit).compare(disguised(fit, 0, 0.05), None) == (1, None)


def test_an_roi_ignores_a_tremor_and_follows_a_move():
    motion = Motion(np.array([300, 100]), 0)
    motion.update(np.array([301, 100.5]), 0.1)
    assert motion.predicted(0.2)[:2] == (300, 100)
    motion.update(np.array([310, 100]), 0.2)
    assert motion.predicted(0.2)[:2] == (310, 100)
