"""The search for faces that are not yet known, which serves photos and streams alike."""

import numpy as np

from face_landmarks_ros.core.alignment.fit import Fit
from face_landmarks_ros.core.alignment.fitter import Fitter
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import Image
from face_landmarks_ros.core.settings import Settings

# People in one picture are mostly at like distances. So a faint detection is not tried if it is
# this many times as large or small as every face there.
_UNLIKE_SIZE = 2.5


def unexplained(rois: Array, faces: list[Fit]) -> Array:
    """Which ROIs lie on none of the faces."""
    theirs = np.array([fit.aligned_roi for fit in faces]).reshape(-1, 2)
    free: Array = ~regions.same_place(rois, theirs).any(1)
    return free


def new_faces(
    fitter: Fitter, image: Image, rois: Array, probabilities: Array, known: list[Fit], least: float
) -> list[Fit]:
    """Fit the detections that no ``known`` face explains, and keep those that score ``least``."""
    models, settings = fitter.models, fitter.settings
    hopeless = min(float(models.limits.hopeless), settings.min_score)
    # Some detections are false, but not so many that a crowd need be fitted to keep a few.
    most = 2 * settings.max_faces + 10
    is_clear = probabilities[:most] >= models.detector.thresholds.clear
    faces = list(known)
    # Most faint detections are false, so they get one start. But a face that lies down is often
    # faint too, and more starts than the default ask for those.
    faint_starts = settings.starts if settings.starts > Settings.starts else 1
    for clear, starts in ((True, settings.starts), (False, faint_starts)):
        tried = rois[:most][is_clear == clear]
        if faces and len(tried):
            ratios = np.abs(tried[:, 1:] / [fit.aligned_roi[1] for fit in faces])
            like_size = (np.maximum(ratios, 1 / ratios) < _UNLIKE_SIZE).any(1)
            tried = tried[(like_size | clear) & unexplained(tried, faces)]
        fits = fitter.multi_start(image, tried, starts, hopeless)
        faces += [fit for fit in fits if fit.score >= least]
    return faces[len(known) :]
