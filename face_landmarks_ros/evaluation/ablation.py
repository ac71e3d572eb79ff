"""What each of the papers' parts adds: the pipeline with one part exchanged at a time."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from face_landmarks_ros.core import geometry, markup
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.fitting import fit_level
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.core.models import Models
from face_landmarks_ros.core.search import EARLY_STAGES, launch, search
from face_landmarks_ros.evaluation import metrics
from face_landmarks_ros.evaluation.accuracy import Sample


def ablate(landmarker: Landmarker, samples: Iterable[Sample]) -> dict[str, Array]:
    """Each variant's NME on each face that the detector proposes. No fit is rejected."""
    models, settings = landmarker.models, landmarker.settings
    finishes = {
        "local detectors alone": (models, replace(settings, refine=False)),
        "Gaussian prior": (_with_gaussian_prior(models), settings),
    }
    errors = defaultdict(list)
    for image, truth, _ in samples:
        true = geometry.box_windows(geometry.bounding_boxes(truth[np.isfinite(truth)]))
        windows, _ = models.detector.find(image, settings)
        near = (
            geometry.overlaps(geometry.face_boxes(windows), geometry.face_boxes(true[None])) > 0.3
        )
        if not near.any() or np.isnan(markup.eye_distance(truth)):
            continue
        picks = _picks(models, image, windows[near.argmax()][None], settings.starts, truth)
        variants = {name: (shape, models, settings) for name, shape in picks.items()}
        variants |= {name: (picks["default"], *finish) for name, finish in finishes.items()}
        for name, (shape, its_models, its_settings) in variants.items():
            level = geometry.level_windows(shape[None], models.cascade.starts.reference)
            (fit,) = fit_level(its_models, its_settings, image, level)
            errors[name].append(metrics.nme(fit.shape, truth))
    return {name: np.array(each) for name, each in errors.items()}


def _picks(
    models: Models, image: Array, window: Array, starts: int, truth: Array
) -> dict[str, Array]:
    """The shape that each way of choosing among the starts hands on to the final fit."""
    cascade = models.cascade
    windows, maps, shapes = launch(cascade, image, window, starts)
    shapes = cascade.regress(maps, shapes, slice(EARLY_STAGES, None))
    ranks = models.ranker.rank(cascade.measure(maps, shapes), cascade.starts.reference)
    shapes = geometry.to_image(shapes, windows)
    return {
        "default": search(cascade, models.ranker, image, window, starts)[0].shape,
        "one start": shapes[0],
        "starts averaged": shapes.mean(0),
        "ranked by appearance": shapes[ranks.appearance.argmin()],
        "ranked by shape": shapes[ranks.shape.argmin()],
        "picked by the labels": shapes[metrics.nme(shapes, truth[None]).argmin()],
    }


def _with_gaussian_prior(models: Models) -> Models:
    """Without its weights, the RBM is the Gaussian with the shapes' own covariance."""
    rbm = models.refiner.rbm
    plain = replace(rbm, wx=0 * rbm.wx, w2=0 * rbm.w2, cx=0 * rbm.cx, precision=rbm.precision**0)
    return replace(models, refiner=replace(models.refiner, rbm=plain))
