"""The RBM's x and y: shapes in any pose, each with the frontal shape of the same expression."""

from typing import NamedTuple

import numpy as np

from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.labels.signals import Blendshapes
from face_landmarks_ros.training.data.augment import TRACKED, Augmenter
from face_landmarks_ros.training.data.dataset import Photo
from face_landmarks_ros.training.data.heads import fit_heads, moved_heads
from face_landmarks_ros.training.data.shapes import aligned_shapes
from face_landmarks_ros.training.estimators.head_pose import frontal_points

_VIEWS = 3  # more of each photo, for each unit of its weight
# For each such view, this share gets a new pose, and as many a new person and expression too.
_SYNTHETIC = 0.5
_TURN = np.radians([8, 14])  # the spread of the pitch and yaw that are added to a photo's


class Pairs(NamedTuple):
    """``(n, 68)`` shapes."""

    posed: Array  # in nearly aligned ROIs
    frontal: Array  # as ``regions.normalised`` places them; NaN where unknown


def shape_pairs(
    photos: list[Photo], model: Blendshapes | None, reference: Array, augment: Augmenter
) -> Pairs:
    """Pairs from a head model that is fitted to each photo, or else from the photos' 3D points."""
    rng = augment.rng
    shapes = aligned_shapes(np.array([photo.shape for photo in photos]), reference)
    rows = np.arange(len(photos)).repeat(rng.poisson([_VIEWS * p.weight for p in photos]) + 1)
    if model:
        pairs = _modelled(shapes, rows, model, rng)
    else:
        unknown = np.full((markup.POINTS, 2), np.nan)
        points = [unknown if (own := frontal_points(p)) is None else own[:, :2] for p in photos]
        pairs = np.array([shapes, as_complex(points)])[:, rows]
    posed, frontal = np.where(rng.random((pairs.shape[1], 1)) < 0.5, pairs, markup.mirrored(pairs))
    rois = [augment.jittered(roi, TRACKED) for roi in regions.aligned_rois(posed, reference)]
    known = np.isfinite(frontal).all(1)
    frontal[known] = regions.normalised(frontal[known], reference)[0].view(np.complex64)
    return Pairs(regions.to_roi(posed, np.array(rois, np.complex64)), frontal)


def _modelled(shapes: Array, rows: Array, model: Blendshapes, rng: np.random.Generator) -> Array:
    """The posed and the frontal forms of some rows of the shapes, and of synthetic heads."""
    fit, count = fit_heads(shapes, model), int(_SYNTHETIC * len(rows))
    people, poses = rng.choice(rows, count), rng.choice(rows, 2 * count)
    acted = moved_heads(fit.resting[rows], model, count, rng).heads
    heads = np.concatenate([fit.heads[rows], fit.heads[people], acted])
    angles = np.r_[fit.angles[rows], fit.angles[poses] + rng.normal(0, _TURN, (2 * count, 2))]
    return np.array([fit.seen(heads, angles), fit.seen(heads, 0 * angles)])
