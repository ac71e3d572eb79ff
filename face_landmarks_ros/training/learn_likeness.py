"""Learning which changes of texture mean another person: a linear discriminant analysis."""

import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.linalg import eigh

from face_landmarks_ros.core import geometry, markup
from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.cascade import Cascade
from face_landmarks_ros.core.likeness import Likeness, texture, unit
from face_landmarks_ros.training.augment import Augmenter
from face_landmarks_ros.training.data import Photo
from face_landmarks_ros.training.trials import STEADY

_DIRECTIONS = 96
_MAX_PHOTOS = 4000
# Texture slides this far under the points, in window coordinates, as a head turns or speaks.
_SLIDE = 0.02


def learn_likeness(photos: list[Photo], cascade: Cascade, augment: Augmenter) -> Likeness:
    """Learn from two views of each photo, under different light."""
    mesh, rng = _mesh(cascade.starts.shapes[0]), augment.rng
    pairs = []
    for index in rng.permutation(len(photos))[:_MAX_PHOTOS]:
        photo = photos[index]
        level = geometry.level_windows(photo.shape, cascade.starts.reference)
        windows = np.array([augment.jittered(level, STEADY) for _ in range(2)])
        crops = [augment.degraded(crop, softest=8) for crop in cascade.crops(photo.image, windows)]
        slide = rng.normal(0, _SLIDE, (2, markup.POINTS, 2)) @ [1, 1j]
        shapes = geometry.to_window(photo.shape, windows) + slide
        pairs.append([unit(texture(*view, mesh)) for view in zip(crops, shapes, strict=True)])
    first, second = np.swapaxes(pairs, 0, 1)
    within = np.cov((first - second).T) / 2
    within += 0.3 * np.trace(within) / len(within) * np.eye(len(within))
    ratios, directions = eigh(np.cov(first.T), within)
    # Between equal weights and weights by how telling each direction is.
    directions = directions[:, -_DIRECTIONS:] / np.maximum(ratios[-_DIRECTIONS:], 1) ** 0.25
    return Likeness(mesh, first.mean(0), directions)


def _mesh(shape: Array) -> Array:
    """Weights that mix a grid over the face, and two rows on the forehead, from the 68 points."""
    points, one_hot = as_xy(shape), np.eye(markup.POINTS)
    steps = np.linspace(-1, 1, 23) * geometry.FACE_SIZE / 2
    inside = LinearNDInterpolator(points, one_hot)(*np.meshgrid(steps, steps))
    inside = inside[np.isfinite(inside).all(-1)]
    brows, up = one_hot[17:27], one_hot[markup.SELLION] - one_hot[33]
    return np.concatenate([inside, brows + 0.2 * up, brows + 0.4 * up]).astype(np.float32)
