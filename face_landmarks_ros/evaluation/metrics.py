"""The field's measures of error. Shapes are ``(n, 68)`` complex; NaN marks what is absent."""

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry import markup

# A face fails when it is missed or its error is above this share of eye distance.
FAILURE = 0.08
# With the two pupils, Cristinacce and Cootes's 17 points: brow ends, nose tip, nostrils, eye
# corners, mouth corners and the middle of each lip.
_INTERIOR = [17, 21, 22, 26, 30, 32, 34, 36, 39, 42, 45, 48, 51, 54, 57]


def _mean_distance(shapes: Array, truth: Array) -> Array:
    labelled = np.isfinite(truth)
    mean: Array = np.where(labelled, np.abs(shapes - truth), 0).sum(-1) / labelled.sum(-1)
    return mean


def nme(shapes: Array, truth: Array) -> Array:
    """Each face's mean point error over the distance between its outer eye corners."""
    error: Array = _mean_distance(shapes, truth) / markup.eye_distance(truth)
    return error


def me68(shapes: Array, truth: Array) -> Array:
    """Each face's mean point error over the distance between its pupils."""
    error: Array = _mean_distance(shapes, truth) / _pupil_distance(truth)
    return error


def me17(shapes: Array, truth: Array) -> Array:
    """As ``me68``, on 17 interior points."""
    interior = (np.c_[each[:, _INTERIOR], markup.pupils(each)] for each in (shapes, truth))
    error: Array = _mean_distance(*interior) / _pupil_distance(truth)
    return error


def point_errors(shapes: Array, truth: Array) -> Array:
    """Each point's mean error over pupil distance, on the faces that have it; else NaN."""
    errors = np.ma.masked_invalid(np.abs(shapes - truth) / _pupil_distance(truth)[:, None])
    means: Array = errors.mean(0).astype(float).filled(np.nan)
    return means


def _pupil_distance(shapes: Array) -> Array:
    distance: Array = np.abs(np.diff(markup.pupils(shapes))[..., 0])
    return distance


def share_within(errors: Array, limit: float) -> float:
    """The share of faces whose error is at most ``limit``. A missed face is not within."""
    return float(np.mean(errors <= limit))


def auc(errors: Array, limit: float = FAILURE) -> float:
    """The area under the cumulative error curve up to ``limit``, from 0 to 1."""
    return float(np.mean(np.nan_to_num(1 - errors / limit).clip(0)))


def auroc(confidence: Array, right: Array) -> float:
    """The chance that a right point has more confidence than a wrong one; NaN without both."""
    if right.all() or not right.any():
        return float("nan")
    wrong = np.sort(confidence[~right])
    below = sum(np.searchsorted(wrong, confidence[right], side) for side in ("left", "right"))
    return float(np.mean(below) / 2 / len(wrong))


def calibration_error(confidence: Array, right: Array, bins: int = 10) -> float:
    """The mean gap between confidence and the share of right points, over equal bins."""
    which = np.minimum(confidence * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(which, confidence - right)).sum() / max(len(which), 1))
