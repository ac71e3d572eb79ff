"""The patches of scenes and faces that the detector and the verifier both learn from."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import crop, to_crop_pixels
from face_landmarks_ros.training.data.augment import DETECTED, Augmenter
from face_landmarks_ros.training.data.dataset import Data, Scene

_LEAST_REACH = 32  # the half-side of a view of any place, in a scene's pixels


class DetectorBatch(NamedTuple):
    """Patches, and what the detector should make of each of their cells."""

    patches: Tensor  # (n, side, side)
    targets: Tensor  # (n, 4, cells, cells), as the network's output, with 0 or 1 for the logit
    counted: Tensor  # (n, cells, cells): 0 where either answer will do


class Patch(NamedTuple):
    """One row of a batch."""

    picture: Array
    targets: Array
    counted: Array


class Patches(ABC):
    """Makes the batch of any step from that step's random generator."""

    _side: int
    _smallest: int  # of the faces that it shows, in a scene's pixels
    # Up to which share the patches show a false detection, any place, and a face of a scene.
    _kinds: tuple[float, float, float]

    def __init__(self, data: Data, reference: Array) -> None:
        self._backgrounds = data.backgrounds
        self._false_detections = data.false_detections
        self._scenes = data.scenes or data.backgrounds
        self._photos = [
            (photo.image, regions.aligned_rois(photo.shape, reference)) for photo in data.photos
        ]
        self._portraits = [(p.image, p.roi) for p in data.portraits if p.roi is not None]
        # A face of a crowd is drawn less often, as its neighbours bring it along.
        faces = [
            (scene, roi, len(scene.boxes) ** -0.4)
            for scene in data.scenes
            for roi in regions.box_rois(scene.boxes[scene.clear])
            if abs(roi[1]) * regions.FACE_SIZE >= self._smallest
        ]
        self._faces = [face[:2] for face in faces]
        self._shares = np.cumsum([face[2] for face in faces])

    def __call__(self, rng: np.random.Generator, size: int) -> DetectorBatch:
        augment = Augmenter(rng, self._backgrounds)
        columns = zip(*(self._patch(augment) for _ in range(size)), strict=True)
        pictures, targets, counted = map(np.array, columns)
        return DetectorBatch(*map(torch.from_numpy, (self._inputs(pictures), targets, counted)))

    def _patch(self, augment: Augmenter) -> Patch:
        rng, kind = augment.rng, augment.rng.random()
        if kind < self._kinds[0] and self._false_detections:
            scene, roi = self._false_detections[rng.integers(len(self._false_detections))]
            return self._view(
                augment, scene, self._around(augment, roi, tilted=0), roi, framed=0.05
            )
        if kind < self._kinds[1]:
            scenes = self._scenes if augment.chance(0.6) else self._backgrounds
            scene = scenes[rng.integers(len(scenes))]
            roi = augment.anywhere(scene.image)
            roi[1] *= max(1.5, _LEAST_REACH / abs(roi[1]))
            return self._view(augment, scene, roi, roi * [1, 0.4], framed=0.4)
        if kind < self._kinds[2] and self._faces:
            scene, face = self._faces[
                np.searchsorted(self._shares, rng.random() * self._shares[-1])
            ]
            return self._view(
                augment, scene, self._around(augment, face, tilted=0.08), face, framed=0.06
            )
        faces = self._portraits if self._portraits and augment.chance(0.4) else self._photos
        image, face = faces[rng.integers(len(faces))]
        scene = scene_of(image, face)
        if augment.chance(0.06):  # the fine levels of a close-up show parts of a face
            part = augment.jittered(face * [1, rng.uniform(0.3, 0.7)], DETECTED)
            return self._view(augment, scene, part, part, framed=0)
        roi = self._around(augment, face, tilted=0.4)
        return self._view(augment, scene, roi, face, framed=0.45, pasted=True)

    def _around(self, augment: Augmenter, face: Array, *, tilted: float) -> Array:
        """An ROI in which a face must be detected; a share of them strongly rolled."""
        rng = augment.rng
        size, place = self._placed(rng, abs(face[1]) * regions.FACE_SIZE)
        roll = rng.uniform(-105, 105) if augment.chance(tilted) else rng.normal(0, 10)
        axis = face[1] * regions.FACE_SIZE * self._side / 2 / size * np.exp(1j * np.radians(roll))
        return np.array([face[0] + axis * place, axis])

    def _view(
        self,
        augment: Augmenter,
        scene: Scene,
        roi: Array,
        subject: Array,
        *,
        framed: float,
        pasted: bool = False,
    ) -> Patch:
        """The patch of an ROI, of which a share is ``framed`` closely round the subject's.

        A ``pasted`` scene may hold faces without boxes, so only what lies round it counts as none.
        """
        rng, picture = augment.rng, crop(scene.image, roi, self._side)
        faces = np.concatenate([subject[None], regions.box_rois(scene.boxes)])
        centres = to_crop_pixels(regions.to_roi(faces[:, 0], roi), self._side)
        sizes = np.abs(faces[:, 1] / roi[1]) * regions.FACE_SIZE * self._side / 2
        if augment.chance(0.5):
            picture, centres = picture[:, ::-1].copy(), self._side - 1 - centres.conj()
        known = picture == 0 if pasted else np.ones(picture.shape, bool)
        if pasted and augment.chance(0.7):
            picture = np.where(known, augment.patch(self._side), picture)
        if augment.chance(0.12):
            place = centres[0] + sizes[0] * complex(*rng.uniform(-0.5, 0.5, 2))
            outline = (
                (place.real, place.imag),
                rng.uniform(0.2, 0.7, 2) * sizes[0],
                rng.uniform(0, 180),
            )
            cv2.ellipse(picture, outline, (rng.uniform(0, 220),), -1)
        if augment.chance(0.05):  # what is left of a projector's dots in a scaled-down image
            speckle = rng.standard_normal(picture.shape, np.float32) * rng.uniform(0.03, 0.2)
            picture = cv2.convertScaleAbs(picture * (1 + speckle))
        picture = augment.degraded(picture, softest=1.6)
        shown = np.ones(len(faces), bool)
        if augment.chance(framed):
            picture, inside = _framed(augment, picture, centres[0], sizes[0])
            x, y = as_xy(centres).astype(int).clip(0, self._side - 1).T
            known, shown = known | ~inside, inside[y, x]
        shown[0] = False
        clear = np.r_[False, scene.clear]
        return Patch(picture, *self._targets(centres[shown], sizes[shown], clear[shown], known))

    @abstractmethod
    def _inputs(self, pictures: Array) -> Array:
        """What the network reads of some uint8 patches."""

    @abstractmethod
    def _placed(self, rng: np.random.Generator, own_size: float) -> tuple[float, complex]:
        """A face's size in a patch's pixels, and the patch's offset in its half-sides."""

    @abstractmethod
    def _targets(
        self, centres: Array, sizes: Array, clear: Array, known: Array
    ) -> tuple[Array, Array]:
        """A patch's targets and counted cells, from its faces and where all faces are ``known``."""


def scene_of(image: Array, face: Array) -> Scene:
    """A picture with the ROI of its one known face."""
    return Scene(image, regions.face_boxes(face[None]), np.ones(1, bool), "")


def _framed(
    augment: Augmenter, picture: Array, centre: complex, size: float
) -> tuple[Array, Array]:
    """A close-up, a tight crop on a plain ground or a cut face; and which pixels are left."""
    rng = augment.rng

    def within(reaches: Array) -> Array:
        edges = np.tile([centre.real, centre.imag], 2) + reaches * size * [-1, -1, 1, 1] + 1
        left, top, right, bottom = edges.astype(int).clip(0)
        inside = np.zeros(picture.shape, bool)
        inside[top:bottom, left:right] = True
        return inside

    kind = rng.random()
    if kind < 0.25:
        reaches = rng.permutation([rng.uniform(0.1, 0.5), *rng.uniform(0.5, 4, 3)])
    elif kind < 0.65:
        reaches = rng.uniform(0.33, 0.9) * np.exp(rng.normal(0, 0.2, 4))
    else:
        reaches = rng.uniform(0.45, 0.8) + rng.normal(0, 0.07, 4)
    ground = within(reaches + rng.uniform(0.3, 1.5)) * rng.integers(256) * (kind >= 0.65)
    inside = within(reaches)
    return np.where(inside, picture, ground.astype(np.uint8)), inside
