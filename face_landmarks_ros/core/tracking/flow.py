"""Carrying a fit into later frames by optical flow, which is all that an unchanged face needs.

Flow is always taken from the crop that was fitted, so its errors do not add up. It is noisy point
by point, so the shape moves only in the ways that faces do.
"""

from dataclasses import replace

import cv2
import numpy as np

from face_landmarks_ros.core.alignment.fitter import Refined
from face_landmarks_ros.core.arrays import Array, as_complex, as_flat, as_xy
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.pixels import contrast, from_crop_pixels, to_crop_pixels
from face_landmarks_ros.core.shape_model.refinement import Refiner

_PATCH = 8  # pixels of the crop; OpenCV is far quicker on rows of eight
_SIDE = 96  # the lengths below are in the pixels of a crop of this size
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
_FLOW_VARIANCE = 0.01
# A point's misfit is its unexplained flow in pixels, plus some for a patch that has changed by the
# face's whole contrast. That is more for a lid, whose moves are too small to show as flow.
_CHANGE = np.full(markup.POINTS, 1.5, np.float32)
_CHANGE[markup.RIGHT_EYE] = _CHANGE[markup.LEFT_EYE] = 8.4
# The most that a part's points may misfit, as a root mean square. The jaw's hold some background.
_ALLOWED = np.full(markup.POINTS, 0.72, np.float32)
_ALLOWED[markup.JAW] *= 2
_BY_PART = markup.PART_MEANS / _ALLOWED**2


class Flow:
    """Lucas-Kanade flow at the 68 points, held to likely moves of the whole shape."""

    def __init__(self, refiner: Refiner, reference: Array) -> None:
        rigid = np.array([refiner.mean**0, refiner.mean])
        moves = np.c_[
            refiner.basis.reshape(2 * markup.POINTS, -1), as_flat([*rigid, *1j * rigid]).T
        ]
        moves = moves.astype(float)
        covariance = cv2.invert(moves.T @ moves + _FLOW_VARIANCE * np.eye(moves.shape[1]))[1]
        self._encode = (moves @ covariance).astype(np.float32)
        self._decode = moves.T.astype(np.float32)
        self._reference = reference

    def carried(self, origin: Refined, anchor: Array, roi: Array, crop: Array) -> Refined | None:
        """An earlier result, moved into a new crop; None if flow does not explain all of that.

        The points are first sought where they lay in ``anchor``, the track's ROI of that time.
        """
        fit, size = origin.fit, len(crop)
        rois = np.array([fit.roi, anchor])
        before, guess = to_crop_pixels(regions.to_roi(origin.shape, rois), size)
        places, _, changes = cv2.calcOpticalFlowPyrLK(
            fit.crop,
            crop,
            as_xy(before),
            as_xy(guess),
            err=np.zeros((markup.POINTS, 1), np.float32),  # OpenCV leaves lost points' unset
            winSize=(_PATCH, _PATCH),
            maxLevel=0,
            criteria=_UNTIL,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
            minEigThreshold=0,
        )
        flow = as_complex(places) - before
        explained = as_flat(flow).dot(self._encode).dot(self._decode).view(np.complex64)
        changed = changes[:, 0] * (_CHANGE / (contrast(fit.crop) + 1))
        misfits = ((np.abs(flow - explained) * (_SIDE / size) + changed) ** 2).dot(_BY_PART)
        # The fit of a magnified face is noisy too, so its flow may be.
        if misfits.max() * min(1.0, 2 * abs(complex(roi[1])) / size) ** 2 >= 1:
            return None
        shape = regions.to_image(from_crop_pixels(before + explained, size), roi)
        aligned = regions.aligned_rois(shape, self._reference)
        moved = replace(fit, stages=0, shape=shape, aligned_roi=aligned, candidates=())
        return Refined(moved, shape, origin.confidence, origin.visibility)
