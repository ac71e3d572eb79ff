"""Following a fit into later frames by optical flow, which is all that an unchanged face needs.

Flow is always taken from the crop that was fitted, so its errors do not add up. It is noisy point
by point, so the shape moves only in the ways that faces do.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from face_landmarks_ros.core.alignment.fitting import Fit
from face_landmarks_ros.core.arrays import Array, as_complex, as_flat, as_xy
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.pixels import contrast, from_crop_pixels, to_crop_pixels
from face_landmarks_ros.core.shape_model.refinement import Refiner

_PATCH = (8, 8)  # pixels of the crop
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
# Smooth bends that add to the shape model's axes: their number, reach and size in the ROI.
# One more would make the products large enough to wake the threads of NumPy 1's BLAS.
_BENDS, _BEND_REACH, _BEND_SIZE = 15, 0.25, 0.08
# In a new fit, the weight of the flow where it fits perfectly, and the misfit that halves that.
_WEIGHT, _HALVED = 0.3, 1.2


def _per_point(*, jaw: float, eyes: float, lips: float, others: float) -> Array:
    values = np.full(markup.POINTS, others, np.float32)
    values[markup.JAW] = jaw
    values[markup.RIGHT_EYE] = values[markup.LEFT_EYE] = eyes
    values[markup.OUTER_LIPS] = values[markup.INNER_LIPS] = lips
    return values


# The variance of a point's flow. The jaw's patches hold some background.
_NOISE = _per_point(jaw=0.04, eyes=0.01, lips=0.01, others=0.01)
# A point's misfit is its unexplained flow in pixels, plus this many for a patch that has changed
# by the face's whole contrast. A lid is smaller than a patch, so only that shows it moving.
_CHANGE = _per_point(jaw=1.5, eyes=4, lips=1.5, others=1.5)
_LOST = np.float32(1)  # in place of that, for a patch that is blank or beyond the crop
# The most that a part's points may misfit, as a root mean square.
_ALLOWED = _per_point(jaw=1.3, eyes=0.6, lips=0.72, others=0.85)
_BY_PART = markup.PART_MEANS / _ALLOWED**2


class Followed(NamedTuple):
    """Where the flow takes a fit, in the crop of a later frame."""

    origin: Fit
    roi: Array
    crop: Array
    shape_in_crop: Array
    misfits: Array  # (68,) the mean square of each point's part, where 1 is the most allowed

    @property
    def holds(self) -> bool:
        """Whether the flow explains all that has happened to the face."""
        return bool(self.misfits.max() < 1)

    def carried(self, reference: Array) -> Fit:
        """The earlier fit, moved to its new place."""
        shape = regions.to_image(self.shape_in_crop, self.roi)
        chosen = next(each for each in self.origin.candidates if each.chosen)
        return replace(
            self.origin,
            shape=shape,
            roi=regions.aligned_rois(shape, reference),
            candidates=(replace(chosen, points=as_xy(shape).copy(), stages=0),),
            crop=self.crop,
            shape_in_crop=self.shape_in_crop,
            origin=self.origin,
        )

    def fused(self, fit: Fit) -> Fit:
        """A new fit, averaged with the flow in the parts where that is good."""
        apart = regions.to_image(self.shape_in_crop, self.roi) - fit.shape
        step = apart * (_WEIGHT / (1 + (self.misfits / _HALVED) ** 2))
        in_crop = fit.shape_in_crop + step / fit.roi[1]
        return replace(fit, shape=fit.shape + step, shape_in_crop=in_crop)


class Flow:
    """Lucas-Kanade flow at the 68 points, held to likely moves of the whole shape."""

    def __init__(self, refiner: Refiner) -> None:
        moves = _moves(refiner)
        weighted = moves / _NOISE.repeat(2)[:, None]
        covariance = cv2.invert(moves.T @ weighted + np.eye(moves.shape[1]))[1]
        self._encode = (weighted @ covariance).astype(np.float32)
        self._decode = moves.T.astype(np.float32)

    def follow(self, last: Fit, roi: Array, crop: Array) -> Followed:
        """Follow the ``last`` frame's fit into the crop of the ROI where it is now expected."""
        origin, size = last.origin or last, len(crop)
        before = to_crop_pixels(origin.shape_in_crop, size)
        guess = to_crop_pixels(regions.to_roi(last.shape, last.roi), size)
        places, found, changes = cv2.calcOpticalFlowPyrLK(
            origin.crop,
            crop,
            as_xy(before),
            as_xy(guess),
            err=np.zeros((markup.POINTS, 1), np.float32),  # OpenCV leaves lost points' unset
            winSize=_PATCH,
            maxLevel=0,
            criteria=_UNTIL,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
            minEigThreshold=0,
        )
        flow = as_complex(places) - before
        explained = (as_flat(flow) @ self._encode @ self._decode).view(np.complex64)
        changed = np.where(found.T, changes.T * _CHANGE / (contrast(origin.crop) + 1), _LOST)[0]
        misfits = (np.abs(flow - explained) + changed) ** 2 @ _BY_PART
        misfits *= min(1.0, 2 * abs(roi[1]) / size)  # the fit of a magnified face is noisy too
        return Followed(origin, roi, crop, from_crop_pixels(before + explained, size), misfits)


def _moves(refiner: Refiner) -> Array:
    """The ``(136, k)`` ways in which a shape may move: whole, as faces do, and by smooth bends."""
    mean, ones = refiner.mean, np.ones(markup.POINTS)
    nearness = np.exp(-((np.abs(mean[:, None] - mean) / _BEND_REACH) ** 2) / 2)
    _, variances, axes = cv2.eigen(nearness)
    bends = (_BEND_SIZE * axes * np.sqrt(np.abs(variances)))[:_BENDS]
    free = np.r_[[ones, mean], bends]
    moves: Array = np.c_[refiner.basis.reshape(2 * len(mean), -1), as_flat([*free, *1j * free]).T]
    return moves.astype(float)
