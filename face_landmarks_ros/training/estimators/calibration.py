"""Running the finished pipeline on held-out faces, to learn its limits and its confidence."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from face_landmarks_ros.core.alignment.cascade import EARLY_STAGES
from face_landmarks_ros.core.alignment.confidence import TOLERANCE, Calibration, confidence_features
from face_landmarks_ros.core.alignment.fit import Fit
from face_landmarks_ros.core.alignment.fitter import Fitter
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.model_folder import Limits, Models
from face_landmarks_ros.core.settings import Settings
from face_landmarks_ros.core.tracking.shape_filter import precision_fall
from face_landmarks_ros.training.data.augment import Augmenter
from face_landmarks_ros.training.data.dataset import Photo, person_of
from face_landmarks_ros.training.estimators.ranking import PROPER, logistic
from face_landmarks_ros.training.estimators.trials import STEADY, View, detected_roi

# Placeholders, under which every start is tried.
UNCALIBRATED = Calibration(np.zeros(3), np.zeros(markup.POINTS))
NO_LIMITS = Limits(*np.array([0, np.inf, 0, np.inf]))
_MAX_PHOTOS, _STRANGERS = 400, 4000


def learn_limits(
    models: Models, views: Iterable[View], photos: list[Photo], augment: Augmenter
) -> Limits:
    """From held-out faces, within bounds that keep them sane on little data."""
    fitter = Fitter(models, Settings())
    early_scores, rescued_scores = [], []
    starts = models.cascade.starts.first(fitter.settings.starts)
    for view in views:
        roi = detected_roi(models.detector, view, augment)
        frontal, best = (
            fitter.multi_start(view.image, roi[None], n, 0)[0] for n in (1, len(starts))
        )
        if _error(best, view) < PROPER:
            early = fitter.launch(view.image, roi, starts, EARLY_STAGES)
            early_scores.append(max(fit.score for fit in early))
            if _error(frontal, view) > 1.5 * _error(best, view):
                rescued_scores.append(frontal.score)

    falls, textures = [], []
    for photo in photos[:_MAX_PHOTOS]:
        aligned = regions.aligned_rois(photo.shape, models.cascade.starts.reference)
        rois = np.array([augment.jittered(aligned, STEADY) for _ in range(2)])
        first, second = fitter.follow(photo.image, rois)
        falls.append(precision_fall(first.measurement.log_precision[0], second.measurement).max())
        textures.append(models.embedder.texture(first))
    whole = models.embedder.weights(None)
    strangers = [
        models.embedder.similarity(textures[one], [textures[other]], whole)
        for one, other in augment.rng.integers(len(textures), size=(_STRANGERS, 2))
        if person_of(photos[one].name) != person_of(photos[other].name)
    ]
    return Limits(
        hopeless=_quantile(early_scores, 0.002, 0.01, 0.1),
        convincing=_quantile(rescued_scores, 0.9, 0.9, 1),
        stranger=np.clip(np.mean(strangers or 0) + 6 * np.std(strangers or 0), 0.3, 0.55),
        hidden=_quantile(falls, 0.9, 0.3, 2),
    )


def learn_calibration(models: Models, views: Iterable[View], augment: Augmenter) -> Calibration:
    """Fit the probability that each returned point is near enough to its label."""
    fitter = Fitter(replace(models, calibration=UNCALIBRATED), Settings())
    inputs, near, weights = [], [], []
    for view in views:
        roi = detected_roi(models.detector, view, augment)
        fits = fitter.multi_start(view.image, roi[None], fitter.settings.starts, 0)
        ((fit, shape, *_),) = fitter.refine_photo(view.image, fits)
        in_roi, appearance = regions.to_roi(shape, fit.roi[None]), np.array([fit.rating.appearance])
        features = confidence_features(in_roi, fit.measurement.factors, appearance)[0]
        inputs.append(np.c_[features, np.eye(markup.POINTS, dtype=np.float32)][view.labelled])
        errors = np.abs(shape - view.shape)[view.labelled]
        near.append(errors < TOLERANCE * markup.eye_distance(view.shape))
        weights.append(np.full(len(errors), view.weight * fit.score))  # supposing it is a face
    model = logistic(*map(np.concatenate, (inputs, near, weights)))
    slopes, bias = np.split(model.coef_[0], [-markup.POINTS])
    return Calibration(slopes, bias + model.intercept_[0])


def _error(fit: Fit, view: View) -> float:
    """As a share of the face's size."""
    size = np.ptp(regions.bounding_boxes(view.shape).reshape(2, 2), axis=0).max()
    measured = regions.to_image(fit.measurement.shapes[0], fit.roi)
    return float(np.abs(measured - view.shape)[view.labelled].mean() / size)


def _quantile(values: list[float], share: float, low: float, high: float) -> Array:
    return np.array(np.clip(np.quantile(values or [low], share), low, high))
