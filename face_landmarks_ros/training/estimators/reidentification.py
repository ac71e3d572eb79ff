"""Learning which changes of texture mean another person: a linear discriminant analysis."""

import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.linalg import eigh

from face_landmarks_ros.core.alignment.cascade import Cascade
from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.tracking.reidentification import Embedder, patterns, texture
from face_landmarks_ros.training.data.augment import Augmenter
from face_landmarks_ros.training.data.dataset import Photo
from face_landmarks_ros.training.estimators.trials import STEADY

_PLACES, _DIRECTIONS = 150, 64
_MAX_PHOTOS = 4000
# Texture slides this far under the points, in ROI coordinates, as a head turns or speaks.
_SLIDE = 0.015


def learn_embedder(photos: list[Photo], cascade: Cascade, augment: Augmenter) -> Embedder:
    """Learn from two views of each photo, under different light."""
    mesh, rng = _mesh(cascade.starts.shapes[0]), augment.rng
    pairs = []
    for index in rng.permutation(len(photos))[:_MAX_PHOTOS]:
        photo = photos[index]
        aligned = regions.aligned_rois(photo.shape, cascade.starts.reference)
        rois = np.array([augment.jittered(aligned, STEADY) for _ in range(2)])
        crops = [augment.degraded(crop, softest=6) for crop in cascade.crops(photo.image, rois)]
        slide = rng.normal(0, _SLIDE, (2, markup.POINTS, 2)) @ [1, 1j]
        shapes = regions.to_roi(photo.shape, rois) + slide
        pairs.append([texture(*view, mesh) for view in zip(crops, shapes, strict=True)])
    views: Array = np.moveaxis(np.array(pairs), 0, 2)
    first, second = (patterns(each, np.ones(mesh.shape[:2])) for each in views)
    return Embedder(mesh, first.mean(1), np.array(list(map(_directions, first, second))))


def _directions(first: Array, second: Array) -> Array:
    """The most telling directions for two views of each person, scaled to equal spread."""
    within = np.cov((first - second).T) / 2
    within += 0.3 * np.trace(within) / len(within) * np.eye(len(within))
    ratios, directions = eigh(np.cov(first.T), within)
    scaled: Array = directions[:, -_DIRECTIONS:] / np.maximum(ratios[-_DIRECTIONS:], 0.01) ** 0.5
    return scaled


def _mesh(shape: Array) -> Array:
    """A grid over the face with two rows on the forehead, in quarters of equally many places."""
    one_hot = np.eye(markup.POINTS)
    steps = np.linspace(-1, 1, 32) * regions.FACE_SIZE / 2
    inside = LinearNDInterpolator(as_xy(shape), one_hot)(*np.meshgrid(steps, steps))
    brows, up = one_hot[17:27], one_hot[markup.SELLION] - one_hot[33]
    mesh = np.concatenate([inside[np.isfinite(inside).all(-1)], brows + 0.2 * up, brows + 0.4 * up])
    places = mesh @ shape
    halves = np.array_split(places.imag.argsort(), [int(0.45 * len(mesh))])
    quarters = [
        each for half in halves for each in np.array_split(half[places[half].real.argsort()], 2)
    ]
    picks = [each[np.linspace(0, len(each) - 1, _PLACES).astype(int)] for each in quarters]
    quartered: Array = mesh[np.array(picks)].astype(np.float32)
    return quartered
