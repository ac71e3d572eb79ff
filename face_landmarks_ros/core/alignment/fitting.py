"""The final fit of a face in an aligned ROI: one candidate, scored, measured and refined."""

from dataclasses import dataclass, replace

import numpy as np

from face_landmarks_ros.core.alignment.cascade import Maps, Measurement, select
from face_landmarks_ros.core.alignment.confidence import confidence_features
from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.face import Candidate
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.markup import POINTS
from face_landmarks_ros.core.geometry.pixels import Image
from face_landmarks_ros.core.model_folder import Models
from face_landmarks_ros.core.settings import Settings

# Faces are fitted this many at a time, which bounds the memory and suits the processor's cache.
CHUNK = 4
# In ROI coordinates: how far a shape's aligned ROI may be from the one that it was fitted in.
_WELL_FRAMED = 0.16
# And how near a winner must be to its level fit, to be averaged with it.
_AGREEING = 0.03
# A fit that scores under this share of ``min_score`` is not worth more work.
HOPELESS = 0.07


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted shape, before it is known to be a face or whose."""

    shape: Array  # (68,) in the image
    roi: Array  # the aligned ROI of that shape
    confidence: Array
    score: float
    ranking: float  # P
    candidates: tuple[Candidate, ...]
    crop: Array
    shape_in_crop: Array
    origin: "Fit | None" = None  # the earlier frame's fit, if this one was only carried on from it


def finish(
    models: Models, settings: Settings, image: Image, rois: Array, shapes: Array
) -> list[Fit]:
    """The fits that follow from the ``shapes`` that won in some ROIs."""
    if models.plan.levels:
        level = regions.aligned_rois(shapes, models.cascade.starts.reference)
        fits = fit_level(models, settings, image, level)
        share = float(models.plan.cascades_share) if settings.refine else 0.0
        return [_averaged(fit, winner, share) for fit, winner in zip(fits, shapes, strict=True)]
    parts = models.cascade.crops(image, rois), rois, regions.to_roi(shapes, rois)
    rows = zip(*(part[:, None] for part in parts), strict=True)
    return [_fit_once(models, settings, *row)[0] for row in rows]


def _averaged(fit: Fit, winner: Array, share: float) -> Fit:
    apart = winner - fit.shape
    agree = np.abs(apart).mean() < _AGREEING * abs(fit.roi[1])
    return replace(fit, shape=fit.shape + share * apart) if agree else fit


def fit_level(
    models: Models, settings: Settings, image: Image, rois: Array, crops: Array | None = None
) -> list[Fit]:
    """Fit faces whose aligned ROIs are known. One that proves badly framed is fitted again."""
    crops = models.cascade.crops(image, rois) if crops is None else crops
    fits = []
    for first in range(0, len(rois), CHUNK):
        fits += _fit_once(models, settings, crops[first:][:CHUNK], rois[first:][:CHUNK])
    for index, (fit, (centre, axis)) in enumerate(zip(fits, rois.tolist(), strict=True)):
        new_centre, new_axis = fit.roi.tolist()
        framing = (abs(new_centre - centre) + abs(new_axis - axis)) / abs(axis)
        if framing > _WELL_FRAMED and fit.score >= HOPELESS * settings.min_score:
            crop = models.cascade.crop(image, fit.roi)
            fits[index] = _fit_once(models, settings, crop[None], fit.roi[None])[0]
    return fits


def _fit_once(
    models: Models, settings: Settings, crops: Array, rois: Array, regressed: Array | None = None
) -> list[Fit]:
    cascade, reference = models.cascade, models.cascade.starts.reference
    maps = cascade.maps(crops)
    if regressed is None:
        regressed = cascade.regress_frontal(maps)
    measurement = cascade.measure(maps, regressed)
    ranks = models.ranker.rank(measurement, reference)
    shapes = measurement.shapes
    if settings.refine:
        shapes = _settle(models, maps, regressed, measurement, int(models.plan.rounds))
        shapes = shapes + float(models.plan.cascades_share) * (regressed - shapes)
    features = confidence_features(shapes, measurement.factors, ranks.appearance)
    confidence = models.calibration.confidence(features) * ranks.score[:, None]

    in_image = regions.to_image(shapes, rois)
    level = regions.aligned_rois(in_image, reference)
    total = models.ranker.total(ranks.appearance, ranks.shape)
    facts = zip(ranks.appearance.tolist(), ranks.shape.tolist(), total.tolist(), strict=True)
    points, stages = as_xy(regions.to_image(regressed, rois)), len(cascade.stages)
    return [
        Fit(
            in_image[row],
            level[row],
            confidence[row],
            float(ranks.score[row]),
            fact[-1],
            (Candidate(0, points[row], *fact, stages, chosen=True),),
            crops[row],
            shapes[row],
        )
        for row, fact in enumerate(facts)
    ]


def _settle(
    models: Models, maps: Maps, centres: Array, measurement: Measurement, rounds: int
) -> Array:
    """Refine a measurement taken round ``centres``; measure again round shapes that moved far."""
    if models.refiner is None:
        return measurement.shapes
    shapes = models.refiner.refine(measurement)
    moving = np.abs(shapes - centres).sum(1) > models.plan.settled * POINTS
    if rounds > 1 and moving.any():
        maps, centres = select(maps, moving), shapes[moving]
        again = models.cascade.measure(maps, centres)
        shapes[moving] = _settle(models, maps, centres, again, rounds - 1)
    return shapes


def taken(rois: Array, fits: list[Fit]) -> Array:
    """Whether each ROI lies on one of the fits."""
    if not (fits and len(rois)):
        return np.zeros(len(rois), bool)
    return np.asarray(regions.same_place(rois, np.array([fit.roi for fit in fits])).any(1))


def distinct(fits: list[Fit]) -> list[int]:
    """The indices of the fits from the best down, without those that lie on a better one."""
    if len(fits) < 2:
        return list(range(len(fits)))
    # Two fits of one face can differ in outline, and so in ROI, but they share its features.
    places = np.array([(fit.shape.sum() / POINTS, fit.roi[1]) for fit in fits])
    same = regions.same_place(places, places)
    kept: list[int] = []
    for index in sorted(range(len(fits)), key=lambda index: -fits[index].confidence.sum()):
        if not same[index, kept].any():
            kept.append(index)
    return kept
