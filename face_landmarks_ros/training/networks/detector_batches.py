"""Batches for the face detector: small patches, each as one level of the pyramid would show it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.detection.detector import CELL, SMALLEST_FACE, log_brightness
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import crop, to_crop_pixels
from face_landmarks_ros.training.data.augment import Augmenter
from face_landmarks_ros.training.data.dataset import Data, Scene

_PATCH = 96
_CELLS = CELL * (np.arange(_PATCH // CELL) + 1j * np.arange(_PATCH // CELL)[:, None])
# Face sizes, in octaves above the smallest, that must be found, and that may be.
_WANTED = (-0.2, 1.2)
_ALLOWED = (-0.9, 1.8)


class DetectorBatch(NamedTuple):
    """Patches, and what the detector should make of each of their cells."""

    patches: Tensor  # (n, side, side) log brightness
    targets: Tensor  # (n, 4, cells, cells), as the network's output, with 0 or 1 for the logit
    counted: Tensor  # (n, cells, cells): 0 where either answer will do


class DetectorBatches:
    """Makes the batch of any step from that step's random generator."""

    def __init__(self, data: Data, reference: Array) -> None:
        self._backgrounds = data.backgrounds
        self._false_detections = data.false_detections
        self._scenes = data.scenes or data.backgrounds
        self._photos = [
            (photo.image, regions.aligned_rois(photo.shape, reference)) for photo in data.photos
        ]
        # A face of a crowd is drawn less often, as its neighbours bring it along.
        faces = [
            (scene, roi, len(scene.boxes) ** -0.5)
            for scene in data.scenes
            for roi in regions.box_rois(scene.boxes[scene.clear])
            if abs(roi[1]) * regions.FACE_SIZE >= SMALLEST_FACE
        ]
        self._faces = [face[:2] for face in faces]
        self._shares = np.cumsum([face[2] for face in faces])

    def __call__(self, rng: np.random.Generator, size: int) -> DetectorBatch:
        augment = Augmenter(rng, self._backgrounds)
        rows = []
        for kind in rng.random(size):
            if kind < 0.2 and self._false_detections:
                scene, find = self._false_detections[rng.integers(len(self._false_detections))]
                patch, targets, counted = _view(augment, scene, _around(augment, find))
            elif kind < 0.3:
                patch, targets, counted = self._anywhere(augment)
            elif kind < 0.77 and self._faces:
                share = rng.random() * self._shares[-1]
                scene, face = self._faces[np.searchsorted(self._shares, share)]
                patch, targets, counted = _view(augment, scene, _around(augment, face))
            else:
                patch, targets, counted = self._pasted(augment)
            rows.append((log_brightness(augment.degraded(patch, softest=1.6)), targets, counted))
        columns = zip(*rows, strict=True)
        return DetectorBatch(*(torch.from_numpy(np.array(column)) for column in columns))

    def _anywhere(self, augment: Augmenter) -> tuple[Array, Array, Array]:
        scenes = self._scenes if augment.chance(0.6) else self._backgrounds
        scene = scenes[augment.rng.integers(len(scenes))]
        roi = augment.anywhere(scene.image)
        roi[1] *= max(1.5, 0.4 * _PATCH / abs(roi[1]))
        return _view(augment, scene, roi)

    def _pasted(self, augment: Augmenter) -> tuple[Array, Array, Array]:
        """A labelled photo on black or on a background. Its other faces are unknown."""
        image, face = self._photos[augment.rng.integers(len(self._photos))]
        roi = _around(augment, face)
        scene = Scene(image, regions.face_boxes(face[None]), np.ones(1, bool), "")
        patch, targets, counted = _view(augment, scene, roi)
        outside = patch == 0
        if augment.chance(0.7):
            patch = np.where(outside, augment.patch(_PATCH), patch)
        return patch, targets, counted * np.maximum(targets[0], outside[::CELL, ::CELL])


def _around(augment: Augmenter, face: Array) -> Array:
    """An ROI that shows a face somewhere, rolled, at a size that must be found."""
    rng = augment.rng
    own_size = abs(face[1]) * regions.FACE_SIZE
    size = min(SMALLEST_FACE * 2 ** rng.uniform(*_WANTED), 1.3 * own_size)
    roll = rng.uniform(-70, 70) if augment.chance(0.25) else rng.normal(0, 10)
    axis = face[1] * regions.FACE_SIZE * _PATCH / 2 / size * np.exp(1j * np.radians(roll))
    return np.array([face[0] + axis * complex(*rng.uniform(-0.85, 0.85, 2)), axis])


def _view(augment: Augmenter, scene: Scene, roi: Array) -> tuple[Array, Array, Array]:
    patch = crop(scene.image, roi, _PATCH)
    faces = regions.box_rois(scene.boxes)
    centres = to_crop_pixels(regions.to_roi(faces[:, 0], roi), _PATCH)
    sizes = np.abs(faces[:, 1] / roi[1]) * regions.FACE_SIZE * _PATCH / 2
    if augment.chance(0.5):
        patch, centres = patch[:, ::-1].copy(), _PATCH - 1 - centres.conj()
    octaves = np.log2(sizes / SMALLEST_FACE)
    targets = np.zeros((4, *_CELLS.shape), np.float32)
    counted = np.ones(_CELLS.shape, np.float32)
    near = np.abs(centres - _PATCH / 2 * (1 + 1j)) < _PATCH
    for index in np.flatnonzero(near & (octaves > _ALLOWED[0]) & (octaves < _ALLOWED[1])):
        offsets = centres[index] - _CELLS
        distances = np.abs(offsets)
        counted[distances < 0.4 * sizes[index] + 3] = 0
        if scene.clear[index] and _WANTED[0] <= octaves[index] <= _WANTED[1]:
            on = distances < max(0.72 * CELL, 0.22 * sizes[index])
            targets[0, on], targets[3, on] = 1, octaves[index]
            targets[1, on], targets[2, on] = offsets[on].real / CELL, offsets[on].imag / CELL
    return patch, targets, np.maximum(counted, targets[0])
