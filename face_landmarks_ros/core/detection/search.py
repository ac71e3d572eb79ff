"""The search for faces that are not yet known, which serves photos and streams alike."""

import numpy as np

from face_landmarks_ros.core.alignment.fit import Fit
from face_landmarks_ros.core.alignment.fitter import Fitter
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import Image

# People in one picture are mostly at like distances. So a faint detection is not tried if it is
# this many times as large or small as every face there.
_UNLIKE_SIZE = 1.6


def new_faces(fitter: Fitter, image: Image, known: list[Fit], min_size: float) -> list[Fit]:
    """Fits of the faces besides the ``known`` ones, from ``min_size`` pixels wide."""
    models, settings = fitter.models, fitter.settings
    rois, probabilities = models.detector.detect(image, min_size, settings.rotation)
    is_clear = probabilities >= models.detector.thresholds.clear
    hopeless = min(float(models.limits.hopeless), settings.min_score)
    # Some detections are false, but not so many that a crowd need be fitted to keep a few.
    most = 2 * settings.max_faces + 10
    faces = list(known)
    for clear in (True, False):  # most faint detections are false, so they get one start
        tried = rois[:most][is_clear[:most] == clear]
        if faces and len(tried):
            theirs = np.array([fit.aligned_roi for fit in faces])
            ratios = np.abs(tried[:, 1:] / theirs[:, 1])
            like_size = (np.maximum(ratios, 1 / ratios) < _UNLIKE_SIZE).any(1)
            tried = tried[(like_size | clear) & ~regions.same_place(tried, theirs).any(1)]
        fits = fitter.multi_start(image, tried, settings.starts if clear else 1, hopeless)
        faces += [fit for fit in fits if fit.score >= settings.min_score]
    return faces[len(known) :]
