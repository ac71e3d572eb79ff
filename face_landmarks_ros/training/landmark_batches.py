"""Batches for the landmark networks: altered faces, and things that are not upright faces."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from face_landmarks_ros.core import geometry
from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.markup import POINTS
from face_landmarks_ros.core.pixels import crop
from face_landmarks_ros.training.augment import DETECTED, TRACKED, Augmenter, Jitter
from face_landmarks_ros.training.data import Data
from face_landmarks_ros.training.landmark_net import CROP_SIZE
from face_landmarks_ros.training.shapes import turn_of

# A point inferred from the others counts this much against a labelled one.
_INFERRED_WEIGHT = 0.15


class Batch(NamedTuple):
    """Crops, and what the networks should make of them."""

    crops: Tensor  # (n, size, size) uint8
    starts: Tensor  # (n, 68, 2)
    shapes: Tensor  # (n, 68, 2)
    weights: Tensor  # (n, 68); zero where the shape is unknown
    is_face: Tensor  # (n,)
    noise: Tensor  # (n, 68, 2), to displace the local detectors


class LandmarkBatches:
    """Makes the batch of any step from that step's random generator."""

    def __init__(self, data: Data, reference: Array, starts: Array) -> None:
        self._data = data
        self._starts = starts
        self._start_turns = turn_of(starts)
        shapes = np.array([photo.shape for photo in data.photos])
        self._windows = geometry.level_windows(shapes, reference)
        weights = np.array([photo.weight for photo in data.photos])
        self._shares = np.cumsum(weights) / weights.sum()
        self._boxed = [
            (scene.image, geometry.box_windows(box))
            for scene in data.scenes
            for box in scene.boxes[scene.clear]
            if box[2] - box[0] >= 22
        ]

    def __call__(self, rng: np.random.Generator, size: int) -> Batch:
        augment = Augmenter(rng, self._data.backgrounds)
        rows = []
        for kind in rng.random(size):
            if kind < 0.88:
                picture, shape, weights = self._labelled(augment)
            else:
                picture = self._face(augment) if kind < 0.91 else self._non_face(augment)
                shape, weights = self._starts[0], np.zeros(POINTS, np.float32)
            if augment.chance(0.3):
                picture = augment.covered(picture)
            start = self._start(augment, shape)
            is_face = np.float32(kind < 0.91)
            rows.append((augment.degraded(picture), as_xy(start), as_xy(shape), weights, is_face))
        noise = rng.normal(size=(size, POINTS, 2)) * rng.uniform(-0.02, 0.025, (size, 1, 1)).clip(0)
        columns = [*zip(*rows, strict=True), noise.astype(np.float32)]
        return Batch(*(torch.from_numpy(np.array(column)) for column in columns))

    def _pick(self, augment: Augmenter) -> int:
        return int(np.searchsorted(self._shares[:-1], augment.rng.random()))

    def _labelled(self, augment: Augmenter) -> tuple[Array, Array, Array]:
        index = self._pick(augment)
        window = augment.jittered(
            self._windows[index], TRACKED if augment.chance(0.6) else DETECTED
        )
        picture, shape, labelled = augment.view(self._data.photos[index], window, CROP_SIZE)
        if augment.chance(0.6):
            picture, shape = augment.deformed(picture, shape)
        return picture, shape, np.where(labelled, 1, _INFERRED_WEIGHT).astype(np.float32)

    def _face(self, augment: Augmenter) -> Array:
        if not self._boxed:
            return self._labelled(augment)[0]
        image, window = self._boxed[augment.rng.integers(len(self._boxed))]
        return crop(image, augment.jittered(window, Jitter(0.05, 0.07, 8.0)), CROP_SIZE)

    def _non_face(self, augment: Augmenter) -> Array:
        rng, kind = augment.rng, augment.rng.random()
        if kind < 0.4:  # a face on its side or upside down, or just a part of one
            index = self._pick(augment)
            window = augment.jittered(self._windows[index], TRACKED)
            if kind < 0.28:
                window[1] *= np.exp(1j * np.radians(rng.uniform(95, 265)))
            else:
                window[0] += window[1] * complex(*rng.uniform(-0.8, 0.8, 2))
                window[1] *= rng.uniform(0.2, 0.45)
            return augment.view(self._data.photos[index], window, CROP_SIZE)[0]
        if kind < 0.8 and self._data.scenes:
            scene = self._data.scenes[rng.integers(len(self._data.scenes))]
            window = augment.anywhere(scene.image)
            if not (geometry.overlaps(geometry.face_boxes(window[None]), scene.boxes) > 0.1).any():
                return crop(scene.image, window, CROP_SIZE)
        return augment.patch(CROP_SIZE)

    def _start(self, augment: Augmenter, shape: Array) -> Array:
        """Mostly the frontal start, which tracking uses, or the one that the triangle chooses."""
        kind = augment.rng.random()
        nearest = np.abs(self._start_turns - turn_of(shape)).argmin()
        index = 0 if kind < 0.55 else nearest if kind < 0.87 else augment.rng.integers(1, 3)
        start: Array = self._starts[index]
        return start
