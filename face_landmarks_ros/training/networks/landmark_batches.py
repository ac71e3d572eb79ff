"""Batches for the landmark networks: altered faces, and things that are not upright faces."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.markup import POINTS
from face_landmarks_ros.core.geometry.pixels import crop
from face_landmarks_ros.training.data.augment import DETECTED, TRACKED, Augmenter, Jitter
from face_landmarks_ros.training.data.dataset import Data
from face_landmarks_ros.training.data.shapes import turn_of
from face_landmarks_ros.training.data.warps import deformed, morphed
from face_landmarks_ros.training.networks.landmark_net import CROP_SIZE

# A point inferred from the others counts this much against a labelled one.
_INFERRED_WEIGHT = 0.15
_MORPHED = 0.55
# Faces with an eye that is open less than this are rare, so they are drawn thrice as often.
_SHUT = 0.15
# A style of labelling is one group of labellers, mirrored or not. Its departure from the first
# style is a polynomial of the head's turn, with this many terms.
POSE_TERMS = 3


class Batch(NamedTuple):
    """Crops, and what the networks should make of them."""

    crops: Tensor  # (n, size, size) uint8
    starts: Tensor  # (n, 68, 2)
    shapes: Tensor  # (n, 68, 2)
    weights: Tensor  # (n, 68); zero where the shape is unknown
    is_face: Tensor  # (n,)
    noise: Tensor  # (n, 68, 2), to displace the local detectors
    biases: Tensor  # (n, k): the terms of each other style's polynomial
    axes: Tensor  # (n, 1, 2): the axis of the aligned ROI, which turns and scales that departure


class LandmarkBatches:
    """Makes the batch of any step from that step's random generator."""

    def __init__(self, data: Data, reference: Array, starts: Array) -> None:
        self._data = data
        self._starts = starts
        self._start_turns = turn_of(starts)
        shapes = np.array([photo.shape for photo in data.photos])
        self._rois = regions.aligned_rois(shapes, reference)
        self._reference = reference
        self._shapes = regions.to_roi(shapes, self._rois)
        self._styles = np.eye(2 * max(photo.labellers for photo in data.photos) + 2)[:, 1:]
        weights = np.array([photo.weight for photo in data.photos])
        weights = weights * np.where(markup.eye_openings(shapes).min(1) < _SHUT, 3, 1)
        self._shares = np.cumsum(weights) / weights.sum()
        self._boxed = [
            (scene.image, regions.box_rois(box))
            for scene in data.scenes
            for box in scene.boxes[scene.clear]
            if box[2] - box[0] >= 22
        ]

    def __call__(self, rng: np.random.Generator, size: int) -> Batch:
        augment = Augmenter(rng, self._data.backgrounds)
        rows = []
        for kind in rng.random(size):
            is_face = kind < 0.9
            if kind < 0.85:
                picture, shape, weights, style = self._labelled(augment)
            else:
                picture = self._face(augment) if is_face else self._non_face(augment)
                shape, weights = self._starts[0], np.zeros(POINTS, np.float32)
                style = self._styles[0]
            if augment.chance(0.25):
                picture = augment.covered(picture)
            elif kind < 0.025:
                picture = augment.masked(picture, shape)
            start = self._start(augment, shape)
            rows.append((augment.degraded(picture), start, shape, weights, is_face, style))
        crops, starts, shapes, weights, faces, styles = map(np.array, zip(*rows, strict=True))
        noise = rng.normal(size=(size, POINTS, 2)) * rng.uniform(-0.02, 0.025, (size, 1, 1)).clip(0)
        axes = regions.aligned_rois(shapes, self._reference)[:, 1:]
        poses = turn_of(shapes)[:, None] ** np.arange(POSE_TERMS)
        biases = (styles[..., None] * poses[:, None]).reshape(size, -1)
        floats = (as_xy(starts), as_xy(shapes), weights, faces, noise, biases, as_xy(axes))
        return Batch(torch.from_numpy(crops), *(torch.from_numpy(each).float() for each in floats))

    def _pick(self, augment: Augmenter, count: int = 1) -> Array:
        return np.searchsorted(self._shares[:-1], augment.rng.random(count))

    def _labelled(self, augment: Augmenter) -> tuple[Array, Array, Array, Array]:
        """A crop, its shape, the points' weights, and the share of each style in its labels."""
        jitter = TRACKED if augment.chance(0.7) else DETECTED
        shift, change = augment.jittered(np.array([0j, 1]), jitter)
        mirror = augment.chance(0.5)

        def view(index: int, blinks: float) -> tuple[Array, Array, Array, Array]:
            photo, (centre, axis) = self._data.photos[index], self._rois[index]
            roi = np.array([centre + axis * shift, axis * change])
            picture, shape, known = augment.view(
                photo, roi, CROP_SIZE, mirror=mirror, blinks=blinks
            )
            weights = np.where(known, 1, _INFERRED_WEIGHT)
            return picture, shape, weights, self._styles[2 * photo.labellers + mirror]

        (index,) = self._pick(augment)
        if augment.chance(_MORPHED):
            others = self._pick(augment, 24)
            other = others[np.abs(self._shapes[others] - self._shapes[index]).sum(1).argmin()]
            pictures, shapes, both, styles = map(
                np.array, zip(view(index, 0), view(other, 0), strict=True)
            )
            share = augment.rng.uniform(0.15, 0.5)
            picture, shape = morphed(pictures, shapes, share)
            return picture, shape, [1 - share, share] @ both, [1 - share, share] @ styles
        picture, shape, weights, style = view(index, 0.16)
        if augment.chance(0.7):
            picture, shape = deformed(picture, shape, augment.rng)
        return picture, shape, weights, style

    def _face(self, augment: Augmenter) -> Array:
        if not self._boxed:
            return self._labelled(augment)[0]
        image, roi = self._boxed[augment.rng.integers(len(self._boxed))]
        return crop(image, augment.jittered(roi, Jitter(0.05, 0.07, 8.0)), CROP_SIZE)

    def _non_face(self, augment: Augmenter) -> Array:
        rng, kind = augment.rng, augment.rng.random()
        if self._data.false_detections and augment.chance(0.5):
            scene, roi = self._data.false_detections[rng.integers(len(self._data.false_detections))]
            return crop(scene.image, augment.jittered(roi, Jitter(0.08, 0.1, 12.0)), CROP_SIZE)
        if kind < 0.6:  # a face on its side or upside down, or just a part of one
            (index,) = self._pick(augment)
            roi = augment.jittered(self._rois[index], TRACKED)
            if kind < 0.45:
                roi[1] *= np.exp(1j * np.radians(rng.uniform(95, 265)))
            else:
                roi[0] += roi[1] * complex(*rng.uniform(-0.8, 0.8, 2))
                roi[1] *= rng.uniform(0.2, 0.45)
            return augment.view(self._data.photos[index], roi, CROP_SIZE)[0]
        if kind < 0.85 and self._data.scenes:
            scene = self._data.scenes[rng.integers(len(self._data.scenes))]
            roi = augment.anywhere(scene.image)
            if not (regions.overlaps(regions.face_boxes(roi[None]), scene.boxes) > 0.1).any():
                return crop(scene.image, roi, CROP_SIZE)
        return augment.patch(CROP_SIZE)

    def _start(self, augment: Augmenter, shape: Array) -> Array:
        """Mostly the frontal start, which tracking uses, or the one that the triangle chooses."""
        kind = augment.rng.random()
        nearest = np.abs(self._start_turns - turn_of(shape)).argmin()
        index = 0 if kind < 0.55 else nearest if kind < 0.87 else augment.rng.integers(1, 3)
        start: Array = self._starts[index]
        return start
