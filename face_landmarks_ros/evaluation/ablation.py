"""What each of the papers' parts adds: the pipeline with one part exchanged at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from face_landmarks_ros.core.alignment.fitting import finish
from face_landmarks_ros.core.alignment.newcomers import fit_new
from face_landmarks_ros.core.alignment.search import EARLY_STAGES, launch
from face_landmarks_ros.core.arrays import Array, as_complex, as_xy
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.core.model_folder import Models
from face_landmarks_ros.core.settings import Settings
from face_landmarks_ros.core.shape_model.refinement import Refiner
from face_landmarks_ros.evaluation import metrics
from face_landmarks_ros.evaluation.accuracy import label_box
from face_landmarks_ros.labels.samples import Sample


def proposed(landmarker: Landmarker, samples: Iterable[Sample]) -> Iterator[tuple[Sample, Array]]:
    """The measurable faces that the detector proposes, each with its ``(1, 2)`` ROI."""
    for sample in samples:
        true = regions.face_boxes(regions.box_rois(label_box(sample.truth))[None])
        rois, _ = landmarker.models.detector.find(sample.image, landmarker.settings)
        near = regions.overlaps(regions.face_boxes(rois), true) > 0.3
        if near.any() and np.isfinite(markup.pupils(sample.truth)).all():
            yield sample, rois[near.argmax()][None]


def ablate(landmarker: Landmarker, samples: Iterable[Sample]) -> dict[str, Array]:
    """Each variant's NME on each face that the detector proposes. No fit is rejected."""
    models, settings = landmarker.models, landmarker.settings
    variants = {
        "default": (models, settings),
        "one start": (models, replace(settings, starts=1)),
    }
    if models.refiner:
        variants["local detectors alone"] = replace(models, refiner=None), settings
    if isinstance(models.refiner, Refiner):
        variants["Gaussian prior"] = replace(models, refiner=_gaussian(models.refiner)), settings
    errors = defaultdict(list)
    for (image, truth, *_), roi in proposed(landmarker, samples):
        fits = {
            name: fit_new(*variant, image, roi, least_score=0)[0]
            for name, variant in variants.items()
        }
        picks = _picks(models, settings, image, roi, truth)
        shapes = np.array(list(picks.values()))
        finished = finish(models, settings, image, roi.repeat(len(picks), 0), shapes)
        for name, fit in (fits | dict(zip(picks, finished, strict=True))).items():
            assert fit is not None
            errors[name].append(metrics.nme(fit.shape, truth))
    return {name: np.array(each) for name, each in errors.items()}


def _picks(
    models: Models, settings: Settings, image: Array, roi: Array, truth: Array
) -> dict[str, Array]:
    """The shape that each other way of choosing among all the starts hands on."""
    cascade, ranker = models.cascade, models.ranker
    rois, maps, shapes = launch(cascade, image, roi, cascade.starts.first(settings.starts))
    shapes = cascade.regress(maps, shapes, slice(EARLY_STAGES, None))
    ranks = ranker.rank(cascade.measure(maps, shapes), cascade.starts.reference)
    shapes = regions.to_image(shapes, rois)
    return {
        "starts averaged": shapes.mean(0),
        "median of the starts": as_complex(np.median(as_xy(shapes), axis=0)),
        "ranked by appearance": shapes[ranks.appearance.argmin()],
        "ranked by shape": shapes[ranks.shape.argmin()],
        "ranked by both": shapes[ranker.total(ranks.appearance, ranks.shape).argmin()],
        "picked by the labels": shapes[metrics.nme(shapes, truth[None]).argmin()],
    }


def _gaussian(refiner: Refiner) -> Refiner:
    """Without its weights, the RBM is the Gaussian with the shapes' own covariance."""
    rbm = refiner.rbm
    plain = replace(rbm, wx=0 * rbm.wx, w2=0 * rbm.w2, cx=0 * rbm.cx, precision=rbm.precision**0)
    return replace(refiner, rbm=plain)
