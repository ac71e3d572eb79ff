"""What each of the papers' parts adds: the pipeline with one part exchanged at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from face_landmarks_ros.core.alignment.fit import Fit
from face_landmarks_ros.core.alignment.fitter import Fitter
from face_landmarks_ros.core.arrays import Array, as_complex, as_xy
from face_landmarks_ros.core.detection.detector import smallest_face
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.core.model_folder import Models
from face_landmarks_ros.core.shape_model.refinement import Refiner
from face_landmarks_ros.evaluation import metrics
from face_landmarks_ros.evaluation.accuracy import label_box
from face_landmarks_ros.labels.samples import Sample


def proposed(landmarker: Landmarker, samples: Iterable[Sample]) -> Iterator[tuple[Sample, Array]]:
    """The measurable faces that the detector proposes, each with its ``(1, 2)`` ROI."""
    for sample in samples:
        true = regions.face_boxes(regions.box_rois(label_box(sample.truth))[None])
        size = smallest_face(landmarker.settings, sample.image, stream=False)
        rois, _ = landmarker.models.detector.detect(sample.image, size)
        near = regions.overlaps(regions.face_boxes(rois), true) > 0.3
        if near.any() and np.isfinite(markup.pupils(sample.truth)).all():
            yield sample, rois[near.argmax()][None]


def ablate(landmarker: Landmarker, samples: Iterable[Sample]) -> dict[str, Array]:
    """Each variant's NME on each face that the detector proposes. No fit is rejected."""
    models, settings = landmarker.models, landmarker.settings
    fitter = Fitter(models, settings)
    variants = {"default": fitter, "one start": Fitter(models, replace(settings, starts=1))}
    if models.refiner:
        variants["local detectors alone"] = Fitter(replace(models, refiner=None), settings)
    if isinstance(models.refiner, Refiner):
        gaussian = replace(models, refiner=_gaussian(models.refiner))
        variants["Gaussian prior"] = Fitter(gaussian, settings)
    errors = defaultdict(list)
    for (image, truth, *_), roi in proposed(landmarker, samples):
        for name, each in variants.items():
            (result,) = each.refine(each.multi_start(image, roi, each.settings.starts, 0))
            errors[name].append(metrics.nme(result.shape, truth))
        fits = fitter.launch(image, roi[0], models.cascade.starts.first(settings.starts), None)
        for name, pick in _picks(models, fits, truth).items():
            (result,) = fitter.refine([fitter.finished(image, pick)])
            errors[name].append(metrics.nme(result.shape, truth))
    return {name: np.array(each) for name, each in errors.items()}


def _picks(models: Models, fits: list[Fit], truth: Array) -> dict[str, Fit]:
    """What each other way of choosing among all the starts hands on."""
    shapes, weight = np.array([fit.shape for fit in fits]), models.ranker.shape_weight

    def at(shape: Array) -> Fit:
        roi = regions.aligned_rois(shape, models.cascade.starts.reference)
        measurement = fits[0].measurement._replace(shapes=regions.to_roi(shape, fits[0].roi[None]))
        return replace(fits[0], shape=shape, aligned_roi=roi, measurement=measurement)

    return {
        "starts averaged": at(shapes.mean(0)),
        "median of the starts": at(as_complex(np.median(as_xy(shapes), axis=0))),
        "ranked by appearance": min(fits, key=lambda fit: fit.appearance),
        "ranked by shape": min(fits, key=lambda fit: fit.deviation),
        "ranked by both": min(fits, key=lambda fit: fit.appearance + float(weight) * fit.deviation),
        "picked by the labels": fits[metrics.nme(shapes, truth[None]).argmin()],
    }


def _gaussian(refiner: Refiner) -> Refiner:
    """Without its weights, the RBM is the Gaussian with the shapes' own covariance."""
    rbm = refiner.rbm
    plain = replace(rbm, wx=0 * rbm.wx, w2=0 * rbm.w2, cx=0 * rbm.cx, precision=rbm.precision**0)
    return replace(refiner, rbm=plain)
