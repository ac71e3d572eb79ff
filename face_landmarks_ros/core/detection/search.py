"""The search for faces that are not yet known, which serves photos and streams alike."""

import numpy as np

from face_landmarks_ros.core.alignment.fit import Fit
from face_landmarks_ros.core.alignment.fitter import Fitter
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import Image

# People in one picture are mostly at like distances. So a faint detection is not tried if it is
# this many times as large or small as every face there.
_UNLIKE_SIZE = 2.5


def new_faces(
    fitter: Fitter, image: Image, rois: Array, probabilities: Array, known: list[Fit]
) -> tuple[list[Fit], Array]:
    """Fit the detections that no ``known`` face explains. Returns faces, and the rejected ROIs."""
    models, settings = fitter.models, fitter.settings
    hopeless = min(float(models.limits.hopeless), settings.min_score)
    # Some detections are false, but not so many that a crowd need be fitted to keep a few.
    most = 2 * settings.max_faces + 10
    is_clear = probabilities[:most] >= models.detector.thresholds.clear
    faces, rejected = list(known), [rois[:0]]
    for clear in (True, False):  # most faint detections are false, so they get one start
        tried = rois[:most][is_clear == clear]
        if faces and len(tried):
            theirs = np.array([fit.aligned_roi for fit in faces])
            ratios = np.abs(tried[:, 1:] / theirs[:, 1])
            like_size = (np.maximum(ratios, 1 / ratios) < _UNLIKE_SIZE).any(1)
            tried = tried[(like_size | clear) & ~regions.same_place(tried, theirs).any(1)]
        fits = fitter.multi_start(image, tried, settings.starts if clear else 1, hopeless)
        faces += [fit for fit in fits if fit.score >= settings.min_score]
        rejected.append(tried[[fit.score < settings.min_score for fit in fits]])
    return faces[len(known) :], np.concatenate(rejected)
