"""Training the networks, each with a checkpoint that belongs to its data and settings."""

import hashlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from face_landmarks_ros.core.alignment.cascade import Starts
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import crop
from face_landmarks_ros.core.model_folder import DEFAULT_PLAN, Plan
from face_landmarks_ros.training.data.dataset import Data, Split
from face_landmarks_ros.training.data.shapes import aligned_shapes, starting_shapes
from face_landmarks_ros.training.data.teacher import taught
from face_landmarks_ros.training.export.graphs import Fitter
from face_landmarks_ros.training.networks.detector_batches import DetectorBatches
from face_landmarks_ros.training.networks.detector_net import DetectorLoss, DetectorNet
from face_landmarks_ros.training.networks.landmark_batches import LandmarkBatches
from face_landmarks_ros.training.networks.landmark_loss import LandmarkLoss
from face_landmarks_ros.training.networks.landmark_net import LandmarkNet
from face_landmarks_ros.training.networks.optimise import MakeBatch, optimise, save_whole
from face_landmarks_ros.training.networks.weights import Origin
from face_landmarks_ros.training.papers import hog_cascade, learn_patches, patch_net
from face_landmarks_ros.training.recipe import HogCascade, PatchDetectors, Recipe, Schedule

_MULTI_POSE_PLAN = replace(DEFAULT_PLAN, realigns=np.array(False))
_WU_JI_PLAN = Plan(np.array(True), np.array(10), np.array(0))


@dataclass
class Networks:
    """Trains a recipe's networks, or finishes doing so."""

    split: Split
    recipe: Recipe
    work: Path
    origin: Origin | None = None
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    losses: dict[str, Array] = field(default_factory=dict)  # rows of step and loss, by network

    def fitter(self) -> Fitter:
        """What fits the points, of whichever kind the recipe names."""
        torch.manual_seed(self.recipe.seed)
        if self.recipe.hog_cascade:
            return self._hog_cascade(self.recipe.hog_cascade)
        if self.recipe.patch_detectors:
            return self._patch_detectors(self.recipe.patch_detectors)
        assert self.recipe.landmarks
        return self._landmarks(self.recipe.landmarks)

    def detector(self) -> tuple[DetectorNet, Array]:
        """The face detector, and examples of its input."""
        torch.manual_seed(self.recipe.seed)
        loss = DetectorLoss(DetectorNet(), bfloat16=self.recipe.bfloat16)
        batches = partial(DetectorBatches, reference=self.split.reference)
        patches = self._descend("detector", loss, self.recipe.detector, batches)
        return loss.net, patches

    def _landmarks(self, schedule: Schedule) -> Fitter:
        training, reference, poses = self.split.training, self.split.reference, self._poses()
        labellers = max(photo.labellers for photo in training.photos) + 2  # and the earlier models
        loss = LandmarkLoss(LandmarkNet(), labellers, bfloat16=self.recipe.bfloat16)
        batches = partial(LandmarkBatches, reference=reference, starts=poses)
        crops = self._descend("landmarks", loss, schedule, batches)
        starts = Starts.rolled(reference, poses)
        return Fitter(loss.net, starts, DEFAULT_PLAN, crops, quantisable=True)

    def _hog_cascade(self, settings: HogCascade) -> Fitter:
        net = hog_cascade.HogNet(settings)
        starts = hog_cascade.triangle_starts(self.split, settings.poses)
        seed = self.recipe.seed
        self._once(
            net, settings, lambda: hog_cascade.fit_hog_net(net, self.split, starts, settings, seed)
        )
        crops = self._crops(hog_cascade.CROP_SIZE)
        return Fitter(net, starts, _MULTI_POSE_PLAN, crops, quantisable=False)

    def _patch_detectors(self, settings: PatchDetectors) -> Fitter:
        net, seed = patch_net.PatchNet(settings), self.recipe.seed
        self._once(
            net,
            settings,
            lambda: learn_patches.fit_responses(net.features, self.split, settings, seed),
        )
        starts = Starts(self.split.reference, self._poses()[:1], np.zeros(1))
        crops = self._crops(patch_net.CROP_SIZE)
        return Fitter(net, starts, _WU_JI_PLAN, crops, quantisable=settings.features == "dbm")

    def _poses(self) -> Array:
        shapes = np.array([photo.shape for photo in self.split.training.photos])
        return starting_shapes(aligned_shapes(shapes, self.split.reference))

    def _crops(self, size: int) -> Array:
        photos, reference = self.split.training.photos[:8], self.split.reference
        return np.array(
            [crop(p.image, regions.aligned_rois(p.shape, reference), size) for p in photos]
        )

    def _descend(
        self,
        name: str,
        loss: LandmarkLoss | DetectorLoss,
        schedule: Schedule,
        batches_of: Callable[[Data], MakeBatch],
    ) -> Array:
        """Train a network, and return examples of its input."""
        training, origin = self.split.training, self.origin
        examples = batches_of(training)(np.random.default_rng(self.recipe.seed), 256)[0]
        if origin:
            origin.initialise(name, loss.net, examples)

        def batches() -> MakeBatch:
            faces = isinstance(loss, LandmarkLoss)
            return batches_of(taught(origin.models, training, faces=faces) if origin else training)

        checkpoint = self._checkpoint(name, schedule)
        self.losses[name] = optimise(loss, batches, schedule, self.recipe, checkpoint, self.device)
        return np.asarray(examples)

    def _once(self, net: nn.Module, settings: object, fit: Callable[[], None]) -> None:
        """Fit a network that takes only minutes, unless an earlier run has."""
        checkpoint = self._checkpoint("landmarks", settings)
        if not checkpoint.exists():
            fit()
            save_whole(net.state_dict(), checkpoint)
        net.load_state_dict(torch.load(checkpoint, weights_only=True))
        net.eval()

    def _checkpoint(self, name: str, settings: object) -> Path:
        """Changes with anything that would make an earlier checkpoint the wrong one to resume."""
        digest = hashlib.sha256(repr((settings, self.recipe.seed)).encode())
        data = self.split.training
        parts: list[tuple[Any, ...]] = [
            *((p.image, p.shape[p.labelled], p.weight, p.labellers) for p in data.photos),
            *((scene.image, scene.boxes, scene.clear) for scene in data.scenes + data.backgrounds),
        ]
        if self.origin:
            digest.update(b"".join(self.origin.files.values()))
            parts += [(portrait.image, portrait.weight) for portrait in data.portraits]
        for part in itertools.chain.from_iterable(parts):
            digest.update(np.asarray(part).tobytes())
        return self.work / f"{name}-{digest.hexdigest()[:8]}.pt"
