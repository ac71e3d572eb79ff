from dataclasses import replace

import numpy as np
import pytest
from scenes import scene

from face_landmarks_ros import Landmarker, Tracker
from face_landmarks_ros.core.alignment.cascade import Cascade
from face_landmarks_ros.core.alignment.fitter import Fitter
from face_landmarks_ros.core.alignment.ranking import Ranker
from face_landmarks_ros.core.arrays import as_complex
from face_landmarks_ros.core.geometry import regions

ROI = np.array([(320 + 240j, 100)], np.complex64)


@pytest.fixture(scope="module")
def image(astronaut):
    return scene((astronaut, 320 + 240j, 160))


def with_share(landmarker, share):
    plan = replace(landmarker.models.plan, cascades_share=np.float32(share))
    return Fitter(replace(landmarker.models, plan=plan), landmarker.settings)


def measured(fit):
    return regions.to_image(fit.measurement.shapes[0], fit.roi)


def test_the_measurement_is_averaged_with_the_cascades_result(landmarker, image):
    (plain,), (mixed,) = (with_share(landmarker, share).follow(image, ROI) for share in (0, 0.5))
    assert np.abs(plain.shape - measured(plain)).mean() > 0.05
    assert measured(mixed) == pytest.approx((plain.shape + measured(plain)) / 2, abs=1e-3)


@pytest.mark.parametrize(("shift", "share"), [(1, 0.5), (20, 0)])
def test_a_new_faces_two_fits_are_averaged_if_they_agree(landmarker, image, shift, share):
    fitter = with_share(landmarker, 0.5)
    (first,) = fitter.follow(image, ROI)
    (second,) = fitter.follow(image, first.aligned_roi[None])
    finished = fitter.finished(image, replace(first, shape=measured(second) + shift))
    assert measured(finished) == pytest.approx(measured(second) + share * shift, abs=1e-3)


def test_the_large_crops_measurement_is_averaged_in(landmarker, image):
    fitter, models = Fitter(landmarker.models, landmarker.settings), landmarker.models
    (usual,) = fitter.follow(image, ROI)
    (large,) = replace(fitter, models=replace(models, cascade=models.cascade.large)).follow(
        image, ROI
    )
    (both,) = fitter.with_large_crops(image, [usual])
    assert (usual.crop.shape, large.crop.shape) == ((112, 112), (160, 160))
    assert 0.1 < np.abs(measured(usual) - measured(large)).mean() < 2
    assert measured(both) == pytest.approx((measured(usual) + measured(large)) / 2, abs=1e-3)
    assert (both.crop is usual.crop, both.rating) == (True, usual.rating)


def test_the_shape_model_moves_the_mean_of_two_measurements_less_than_one(landmarker, image):
    fitter = Fitter(landmarker.models, landmarker.settings)
    fits = fitter.follow(image, ROI)
    (both,) = fitter.with_large_crops(image, fits)
    (as_two,), (as_one,) = fitter.refine_photo(image, fits), fitter.refine([both])
    less, more = (np.abs(each.shape - measured(both)).mean() for each in (as_two, as_one))
    assert 0 < less < 0.9 * more


@pytest.mark.parametrize(
    ("setting", "photo", "stream"), [("never", 0, 0), ("photos", 1, 0), ("always", 1, 1)]
)
def test_the_setting_says_where_the_large_crop_is_used(image, monkeypatch, setting, photo, stream):
    sizes, run = [], Cascade.run_frontal
    monkeypatch.setattr(
        Cascade, "run_frontal", lambda own, crops: sizes.append(len(crops[0])) or run(own, crops)
    )
    assert len(Landmarker(large_crop=setting).detect(image)) == 1
    assert sizes.count(160) == photo
    assert len(Tracker(large_crop=setting).update(image, 0)) == 1
    assert sizes.count(160) == photo + stream


@pytest.mark.parametrize(("factor", "least", "most"), [(100, 0.4, 1.1), (2, -0.1, 0.1)])
def test_fine_detail_is_kept_only_from_precise_points(landmarker, image, factor, least, most):
    refiner = replace(landmarker.models.refiner, freedom=np.float32(0))
    (fit,) = with_share(landmarker, 0).follow(image, ROI)
    factors = np.tile(np.float32([factor, 0, factor]), (1, 68, 1))
    detail = 0.02 * as_complex(refiner.detail[:, 0].reshape(68, 2))
    before, after = (
        refiner.refine(fit.measurement._replace(shapes=refiner.mean[None] + each, factors=factors))
        for each in (0, detail)
    )
    assert least < (np.vdot(detail, after - before) / np.vdot(detail, detail)).real < most


def test_theta_is_worked_out_only_if_a_lone_candidate_is_read(landmarker, image, monkeypatch):
    calls, deviations = [], Ranker.deviations
    monkeypatch.setattr(Ranker, "deviations", lambda *given: calls.append(1) or deviations(*given))
    (face,) = landmarker.detect(image)
    assert not calls
    (only,) = face.candidates
    assert 0 < only.appearance < only.ranking
    assert (face.candidates[0], calls) == (only, [1])


def test_the_other_starts_rescue_a_face_that_was_detected_too_small(landmarker, image):
    fitter = Fitter(landmarker.models, landmarker.settings)
    (one,), (all_five,) = (fitter.multi_start(image, ROI * [1, 0.44], n, 0.1) for n in (1, 5))
    assert one.score < 0.5 < 0.9 < all_five.score
