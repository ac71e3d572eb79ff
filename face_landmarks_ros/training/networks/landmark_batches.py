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
from face_landmarks_ros.training.data.warps import deformed, eye_grafted, morphed, mouth_widened

# A point inferred from the others counts this much against a labelled one.
_INFERRED_WEIGHT = 0.15
# Where the labels do not say which points are visible, all are taken to be, with this weight.
_UNFLAGGED_WEIGHT = 0.15
# Faces with real labels are few, so this share of them is morphed with another.
_MORPHED = 0.5
# Faces with an eye that is open less than this are rare, so they are drawn thrice as often.
_SHUT = 0.15
# So are those whose lips are further apart than this, in ROI coordinates.
_WIDE_OPEN = 0.22
# Without winks, a network reads one eye partly from the other. So this share of the faces that are
# not morphed gets another's eye. Only half of those are shut, so the graft itself tells nothing.
_GRAFTED = 0.3
# A style of labelling is one group of labellers, mirrored or not. Its departure from the first
# style is a polynomial of the head's turn, with this many terms.
POSE_TERMS = 3


class Batch(NamedTuple):
    """Crops, and what the networks should make of them."""

    crops: Tensor  # (n, size, size) uint8
    starts: Tensor  # (n, 68, 2)
    shapes: Tensor  # (n, 68, 2)
    weights: Tensor  # (n, 68); zero where the shape is unknown
    visible: Tensor  # (n, 68) from 0 to 1
    flagged: Tensor  # (n, 68): the weights of those
    is_face: Tensor  # (n,)
    noise: Tensor  # (n, 68, 2), to displace the local detectors
    biases: Tensor  # (n, k): the terms of each other style's polynomial
    axes: Tensor  # (n, 1, 2): the axis of the aligned ROI, which turns and scales that departure


class _View(NamedTuple):
    picture: Array
    shape: Array
    weights: Array
    visible: Array
    flagged: Array
    style: Array  # the share of each style in its labels


class LandmarkBatches:
    """Makes the batch of any step from that step's random generator."""

    def __init__(
        self, data: Data, reference: Array, starts: Array, size: int, unlabelled: float
    ) -> None:
        """Of the crops, ``size`` pixels wide, a share is ``unlabelled`` and mostly no face."""
        self._size, self._unlabelled = size, unlabelled
        self._data = data
        self._starts = starts
        self._start_turns = turn_of(starts)
        shapes = np.array([photo.shape for photo in data.photos])
        self._rois = regions.aligned_rois(shapes, reference)
        self._reference = reference
        self._shapes = regions.to_roi(shapes, self._rois)
        self._styles = np.eye(2 * max(photo.labellers for photo in data.photos) + 2)[:, 1:]
        weights = np.array([photo.weight for photo in data.photos])
        shut = markup.eye_openings(shapes).min(1) < _SHUT
        self._shut = np.flatnonzero(shut & [not photo.model_labelled for photo in data.photos])
        weights = weights * np.where(shut, 3, 1)
        weights *= np.where(_lip_gap(self._shapes) > _WIDE_OPEN, 3, 1)
        self._shares = np.cumsum(weights) / weights.sum()
        self._boxed = [
            (scene.image, regions.box_rois(box))
            for scene in data.scenes
            for box in scene.boxes[scene.clear]
            if box[2] - box[0] >= 22
        ]

    def __call__(self, rng: np.random.Generator, size: int) -> Batch:
        augment = Augmenter(rng, self._data.backgrounds)
        rows = [self._row(augment) for _ in range(size)]
        crops, shapes, *labels, styles, starts = map(np.array, zip(*rows, strict=True))
        noise = rng.normal(size=(size, POINTS, 2)) * rng.uniform(-0.02, 0.025, (size, 1, 1)).clip(0)
        axes = regions.aligned_rois(shapes, self._reference)[:, 1:]
        poses = turn_of(shapes)[:, None] ** np.arange(POSE_TERMS)
        biases = (styles[..., None] * poses[:, None]).reshape(size, -1)
        floats = (as_xy(starts), as_xy(shapes), *labels, noise, biases, as_xy(axes))
        return Batch(torch.from_numpy(crops), *(torch.from_numpy(each).float() for each in floats))

    def _row(self, augment: Augmenter) -> tuple[Array, ...]:
        kind = augment.rng.random() / self._unlabelled
        is_face = kind > 2 / 3
        if kind > 1:
            view = self._labelled(augment)
        else:
            picture = self._face(augment) if is_face else self._non_face(augment)
            none = np.zeros(POINTS)
            view = _View(picture, self._starts[0], none, none, none, self._styles[0])
        picture, hidden = augment.spoiled(view.picture, view.shape)
        visible, flagged = (
            view.visible * ~hidden,
            np.maximum(view.flagged, 0.6 * hidden * (kind > 1)),
        )
        labels = view.weights, visible, flagged, np.array(is_face)
        return picture, view.shape, *labels, view.style, self._start(augment, view.shape)

    def _pick(self, augment: Augmenter, count: int = 1) -> Array:
        return np.searchsorted(self._shares[:-1], augment.rng.random(count))

    def _labelled(self, augment: Augmenter) -> _View:
        jitter = TRACKED if augment.chance(0.7) else DETECTED
        shift, change = augment.jittered(np.array([0j, 1]), jitter)
        mirror = augment.chance(0.5)
        order = markup.MIRROR if mirror else slice(None)

        def view(index: int, blinks: float) -> _View:
            photo, (centre, axis) = self._data.photos[index], self._rois[index]
            roi = np.array([centre + axis * shift, axis * change])
            picture, shape, known = augment.view(
                photo, roi, self._size, mirror=mirror, blinks=blinks
            )
            weights = np.where(known, 1, _INFERRED_WEIGHT)
            visible = np.ones(POINTS) if photo.visible is None else photo.visible[order]
            flagged = np.full(POINTS, _UNFLAGGED_WEIGHT if photo.visible is None else 1)
            style = self._styles[2 * photo.labellers + mirror]
            return _View(picture, shape, weights, visible, flagged, style)

        (index,) = self._pick(augment)
        if not self._data.photos[index].model_labelled and augment.chance(_MORPHED):
            others = self._pick(augment, 24)
            other = others[np.abs(self._shapes[others] - self._shapes[index]).sum(1).argmin()]
            both = zip(view(index, 0), view(other, 0), strict=True)
            pictures, shapes, *labels = map(np.array, both)
            share = augment.rng.uniform(0.15, 0.5)
            mixed = (np.array([1 - share, share]) @ each for each in labels)
            return _View(*morphed(pictures, shapes, share), *mixed)
        if len(self._shut) and augment.chance(_GRAFTED):
            donors = self._shut if augment.chance(0.5) else self._pick(augment)
            donor = int(augment.rng.choice(donors))
            picture, shape, *labels = _with_eye_of(view(index, 0), view(donor, 0))
        else:
            picture, shape, *labels = view(index, 0.16)
        if (gap := _lip_gap(shape)) > 0.1 and augment.chance(0.25):
            drop = min(0.35, float(gap) * augment.rng.uniform(0.3, 1.8))
            picture, shape = mouth_widened(picture, shape, drop)
        elif augment.chance(0.7):
            picture, shape = deformed(picture, shape, augment.rng)
        return _View(picture, shape, *labels)

    def _face(self, augment: Augmenter) -> Array:
        if not self._boxed:
            return self._labelled(augment)[0]
        image, roi = self._boxed[augment.rng.integers(len(self._boxed))]
        return crop(image, augment.jittered(roi, Jitter(0.05, 0.07, 8.0)), self._size)

    def _non_face(self, augment: Augmenter) -> Array:
        rng, kind = augment.rng, augment.rng.random()
        if self._data.false_detections and augment.chance(0.5):
            scene, roi = self._data.false_detections[rng.integers(len(self._data.false_detections))]
            return crop(scene.image, augment.jittered(roi, Jitter(0.08, 0.1, 12.0)), self._size)
        if kind < 0.6:  # a face on its side or upside down, or just a part of one
            (index,) = self._pick(augment)
            roi = augment.jittered(self._rois[index], TRACKED)
            if kind < 0.45:
                roi[1] *= np.exp(1j * np.radians(rng.uniform(95, 265)))
            else:
                roi[0] += roi[1] * complex(*rng.uniform(-0.8, 0.8, 2))
                roi[1] *= rng.uniform(0.2, 0.45)
            return augment.view(self._data.photos[index], roi, self._size)[0]
        if kind < 0.85 and self._data.scenes:
            scene = self._data.scenes[rng.integers(len(self._data.scenes))]
            roi = augment.anywhere(scene.image)
            if not (regions.overlaps(regions.face_boxes(roi[None]), scene.boxes) > 0.1).any():
                return crop(scene.image, roi, self._size)
        return augment.patch(self._size)

    def _start(self, augment: Augmenter, shape: Array) -> Array:
        """Mostly the frontal start, which tracking uses, or the one that the triangle chooses."""
        kind = augment.rng.random()
        nearest = np.abs(self._start_turns - turn_of(shape)).argmin()
        index = 0 if kind < 0.55 else nearest if kind < 0.87 else augment.rng.integers(1, 3)
        start: Array = self._starts[index]
        return start


def _with_eye_of(view: _View, donor: _View) -> _View:
    """A view with the donor's narrower eye, if both eyes are seen, labelled and alike in width."""
    eye = markup.EYES[markup.eye_openings(donor.shape).argmin()]
    eyes = np.array([view.shape[eye], donor.shape[eye]])
    widths = np.abs(eyes[:, 3] - eyes[:, 0])
    sure = min((each.weights * each.visible)[eye].min() for each in (view, donor))
    if sure < 0.8 or widths.min() <= 0.7 * widths.max():
        return view
    shape = view.shape.copy()
    picture, shape[eye] = eye_grafted(np.array([view.picture, donor.picture]), eyes)
    return view._replace(picture=picture, shape=shape)


def _lip_gap(shapes: Array) -> Array:
    gap: Array = np.abs(shapes[..., 66] - shapes[..., 62])
    return gap
