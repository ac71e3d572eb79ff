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
from filelock import FileLock
from torch import Tensor, nn

from face_landmarks_ros.core.alignment.cascade import Starts
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import crop
from face_landmarks_ros.core.model_folder import DEFAULT_PLAN, Plan
from face_landmarks_ros.training.data.dataset import Data, Photo, Portrait, Split
from face_landmarks_ros.training.data.shapes import aligned_shapes, starting_shapes
from face_landmarks_ros.training.export.graphs import LargeMap, PointNetworks
from face_landmarks_ros.training.networks.crop_sizes import alternating, normalised_for
from face_landmarks_ros.training.networks.detector_batches import DetectorBatches
from face_landmarks_ros.training.networks.detector_net import DetectorLoss, DetectorNet, VerifierNet
from face_landmarks_ros.training.networks.feeding import MakeBatch, Relabel
from face_landmarks_ros.training.networks.labelling import Labeller, Labels, model_labelled
from face_landmarks_ros.training.networks.landmark_batches import LandmarkBatches
from face_landmarks_ros.training.networks.landmark_loss import LandmarkLoss
from face_landmarks_ros.training.networks.landmark_net import LandmarkNet, student_net
from face_landmarks_ros.training.networks.mining import Mined, mine, with_mined
from face_landmarks_ros.training.networks.optimise import optimise, save_whole
from face_landmarks_ros.training.networks.teacher_net import teacher_net
from face_landmarks_ros.training.networks.verifier_batches import VerifierBatches
from face_landmarks_ros.training.networks.weights import Origin
from face_landmarks_ros.training.papers import hog_cascade, learn_cascade, learn_patches, patch_net
from face_landmarks_ros.training.recipe import HogCascade, PatchDetectors, Recipe, Schedule

_ROUNDS = 6  # of the detector's training, with hard negatives mined between them
# The landmarks learn from what these rounds mined, so the others can run beside them.
_ROUNDS_BEFORE_LANDMARKS = 2
# The shares of the landmark batches that only teach what a face is.
_UNLABELLED, _UNLABELLED_IN_FINISH, _UNLABELLED_FOR_TEACHER = 0.14, 0.09, 0.05
_FINISH_FROM = 0.8
_BIAS_STEPS = 150
_FAVOURED = 3
_MULTI_POSE_PLAN = replace(DEFAULT_PLAN, realigns=np.array(False))
_WU_JI_PLAN = Plan(np.array(True), np.array(3), np.array(0))


@dataclass
class Networks:
    """Trains a recipe's networks, or finishes doing so."""

    split: Split
    recipe: Recipe
    work: Path
    origin: Origin | None = None
    backbone: Path | None = None  # the teacher's
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    losses: dict[str, Array] = field(default_factory=dict)  # rows of step and loss, by network

    def train_only(self, name: str) -> None:
        """Train one network, and whatever it learns from."""
        getattr(self, name)()

    def landmarks(self) -> PointNetworks:
        """What fits the points, of whichever kind the recipe names."""
        torch.manual_seed(self.recipe.seed)
        if self.recipe.hog_cascade:
            return self._hog_cascade(self.recipe.hog_cascade)
        if self.recipe.patch_detectors:
            return self._patch_detectors(self.recipe.patch_detectors)
        assert self.recipe.landmarks
        return self._student(self.recipe.landmarks)

    def teacher(self) -> tuple[LandmarkNet, Path]:
        """The network that labels the unlabelled faces, and its checkpoint."""
        schedule, training = self.recipe.teacher, self.split.training
        assert schedule
        assert self.backbone
        torch.manual_seed(self.recipe.seed)
        net = teacher_net(self.backbone, schedule.crop_size)
        checkpoint = self._checkpoint("teacher", schedule, self._labels())
        with FileLock(checkpoint.with_suffix(".lock")):
            batches = self._batches(net.crop_size, training, _UNLABELLED_FOR_TEACHER)
            self._optimise(self._loss(net, training), batches, schedule, checkpoint)
        return net, checkpoint

    def detector(self) -> tuple[DetectorNet, Array]:
        """The face detector, and examples of its input."""
        net, data, _ = self._detector_rounds(_ROUNDS)
        return net, self._examples(DetectorBatches(data, self.split.reference))

    def verifier(self) -> tuple[VerifierNet, Array]:
        """The network that judges the detector's proposals, and examples of its input."""
        schedule, (_, data, detected_by) = self.recipe.verifier, self._detector_rounds(_ROUNDS)
        assert schedule
        sources, reference = [detected_by.name], self.split.reference
        if self.recipe.teacher and schedule.steps:  # the detector's own boxes tend to be small
            teacher, taught_by = self.teacher()
            portraits = [
                Portrait(p.image, p.weight, p.name, regions.aligned_rois(p.shape, reference))
                for p in self._model_labelled(teacher, taught_by, flags=False)
            ]
            data, sources = replace(data, portraits=portraits), [*sources, taught_by.name]
        batches = VerifierBatches(data, reference)
        torch.manual_seed(self.recipe.seed)
        net = self.origin.verifier() if self.origin else VerifierNet()
        checkpoint = self._checkpoint("verifier", (schedule, *sources), [])
        loss = DetectorLoss(net, bfloat16=self.recipe.bfloat16)
        self._optimise(loss, batches, schedule, checkpoint)
        return net, self._examples(batches)

    def _detector_rounds(self, rounds: int) -> tuple[DetectorNet, Data, Path]:
        """Train the detector in rounds. Also returns the data with what they mined."""
        recipe, data, reference = self.recipe, self.split.training, self.split.reference
        torch.manual_seed(recipe.seed)
        net, origin = DetectorNet(), self.origin
        if origin:
            batches = DetectorBatches(data, reference)
            net = origin.detector(lambda: torch.from_numpy(self._examples(batches)))
        loss = DetectorLoss(net, bfloat16=recipe.bfloat16)
        portraits = [portrait.image for portrait in data.portraits]
        checkpoint = self._checkpoint("detector", recipe.detector, portraits + _files(origin))

        def mined(number: int) -> Mined:
            rng = np.random.default_rng([recipe.seed, number])
            return mine(partial(loss.cells, device=self.device), data, rng)

        for number in range(1, rounds + 1):
            path = checkpoint.with_name(f"{checkpoint.stem}-mined-{number}.pt")
            with FileLock(path.with_suffix(".lock")):  # the landmarks need these rounds too
                if not path.exists():
                    batches, until = DetectorBatches(data, reference), number / _ROUNDS
                    self._optimise(loss, batches, recipe.detector, checkpoint, until)
                if number < _ROUNDS:
                    data = with_mined(data, Mined(*_kept(path, partial(mined, number))))
        return net, data, checkpoint

    def _student(self, schedule: Schedule) -> PointNetworks:
        teacher, taught_by = self.teacher() if self.recipe.teacher else (None, Path())
        _, data, detected_by = self._detector_rounds(_ROUNDS_BEFORE_LANDMARKS)
        reference, poses, origin = self.split.reference, self._poses(), self.origin

        def examples(net: LandmarkNet) -> Tensor:
            return torch.from_numpy(self._examples(self._batches(net.crop_size, data, _UNLABELLED)))

        torch.manual_seed(self.recipe.seed)
        net = origin.landmarks(examples) if origin else student_net(self.recipe.design)
        inherited = origin is not None and origin.knows_visibility
        sources, share = [taught_by.name, detected_by.name], self.recipe.distilled
        distil = partial(self._labeller(teacher).distil, share) if teacher and share else None
        if schedule.steps and (teacher or origin):
            flags = inherited or teacher is not None
            more = self._model_labelled(teacher or net, taught_by, flags=flags)
            data = replace(data, photos=data.photos + more)
        portraits = [each for each in data.portraits if each.roi is not None]
        weights = [[portrait.weight for portrait in portraits], *self._labels()]
        settings = schedule, self.recipe.design, share, sources
        checkpoint = self._checkpoint("landmarks", settings, weights + _files(origin))
        usual, *larger = self._teach(net, data, schedule, checkpoint, distil)
        large = None
        if larger:
            if origin and not schedule.steps:
                features = origin.large_features(net.features)
            else:
                features = normalised_for(net.features, larger[0], schedule, self.recipe.seed)
                net.features = normalised_for(net.features, usual, schedule, self.recipe.seed)
            large = LargeMap(features, self._examples(larger[0]))
        starts, taught = Starts.rolled(reference, poses), inherited or schedule.steps > 0
        crops = self._examples(usual)
        return PointNetworks(
            net, starts, DEFAULT_PLAN, crops, quantisable=True, knows_visibility=taught, large=large
        )

    def _labeller(self, net: LandmarkNet) -> Labeller:
        frontal, bfloat16 = self._poses()[0], self.recipe.bfloat16
        return Labeller(net, self.split.reference, frontal, self.device, bfloat16)

    def _model_labelled(self, net: LandmarkNet, taught_by: Path, *, flags: bool) -> list[Photo]:
        """The portraits as the teacher labels them, or else the origin's network."""
        _, data, detected_by = self._detector_rounds(_ROUNDS_BEFORE_LANDMARKS)
        if not (portraits := [each for each in data.portraits if each.roi is not None]):
            return []
        files = _files(None if self.recipe.teacher else self.origin)
        path = self._checkpoint("labels", [taught_by.name, detected_by.name], files)
        labels = Labels(*_kept(path, lambda: self._labeller(net).label(portraits)))
        return model_labelled(portraits, labels, flags=flags)

    def _teach(
        self, net: LandmarkNet, data: Data, schedule: Schedule, checkpoint: Path, distil: Relabel
    ) -> list[LandmarkBatches]:
        """Run the student's steps and its finish. Returns the last batches' maker for each size."""
        finish = self.recipe.finish if schedule.steps else None
        loss, sizes = self._loss(net, data), self.recipe.design.crop_sizes
        makers = [self._batches(size, data, _UNLABELLED) for size in sizes]
        if self.origin and not checkpoint.exists():
            rng, steps = np.random.default_rng(self.recipe.seed), min(_BIAS_STEPS, schedule.steps)
            loss.fit_biases(partial(makers[0], rng, schedule.batch), steps)
        until = _FINISH_FROM if finish else 1
        self._optimise(loss, alternating(makers), schedule, checkpoint, until, distil)
        if finish:
            data = _favouring_first_labellers(data)
            makers = [self._batches(size, data, _UNLABELLED_IN_FINISH) for size in sizes]
            path = self._checkpoint("finish", (finish, checkpoint.name), [])
            self._optimise(loss, alternating(makers), finish, path, 1, distil)
        return makers

    def _loss(self, net: LandmarkNet, data: Data) -> LandmarkLoss:
        labellers = max(photo.labellers for photo in data.photos) + 1
        return LandmarkLoss(net, labellers, bfloat16=self.recipe.bfloat16)

    def _batches(self, size: int, data: Data, unlabelled: float) -> LandmarkBatches:
        return LandmarkBatches(data, self.split.reference, self._poses(), size, unlabelled)

    def _optimise(
        self,
        loss: nn.Module,
        batches: MakeBatch,
        schedule: Schedule,
        path: Path,
        until: float = 1,
        relabel: Relabel = None,
    ) -> None:
        curve = optimise(loss, batches, schedule, self.recipe, path, self.device, until, relabel)
        self.losses[path.stem.partition("-")[0]] = curve

    def _hog_cascade(self, settings: HogCascade) -> PointNetworks:
        starts = learn_cascade.triangle_starts(self.split, settings.poses)
        net, seed = hog_cascade.HogNet(starts.shapes[0], settings.cells), self.recipe.seed
        self._once(
            net,
            settings,
            partial(learn_cascade.fit_hog_net, net, self.split, starts, settings, seed),
        )
        crops = self._crops(hog_cascade.CROP_SIZE)
        return PointNetworks(net, starts, _MULTI_POSE_PLAN, crops, quantisable=False)

    def _patch_detectors(self, settings: PatchDetectors) -> PointNetworks:
        net, seed = patch_net.PatchNet(settings), self.recipe.seed
        self._once(
            net,
            settings,
            lambda: learn_patches.fit_responses(net.features, self.split, settings, seed),
        )
        starts = Starts(self.split.reference, self._poses()[:1], np.zeros(1))
        learn_patches.fit_start_search(net, self.split, starts.shapes[0], seed)
        crops = self._crops(patch_net.CROP_SIZE)
        return PointNetworks(
            net, starts, _WU_JI_PLAN, crops, quantisable=settings.features == "dbm"
        )

    def _poses(self) -> Array:
        shapes = np.array([photo.shape for photo in self.split.training.photos])
        return starting_shapes(aligned_shapes(shapes, self.split.reference))

    def _crops(self, size: int) -> Array:
        photos, reference = self.split.training.photos[:8], self.split.reference
        return np.array(
            [crop(p.image, regions.aligned_rois(p.shape, reference), size) for p in photos]
        )

    def _examples(self, batches: MakeBatch) -> Array:
        return np.asarray(batches(np.random.default_rng(self.recipe.seed), 256)[0])

    def _once(self, net: nn.Module, settings: object, fit: Callable[[], None]) -> None:
        """Fit a network that takes only minutes, unless an earlier run has."""
        checkpoint = self._checkpoint("landmarks", settings, [])
        if not checkpoint.exists():
            fit()
            save_whole(net.state_dict(), checkpoint)
        net.load_state_dict(torch.load(checkpoint, weights_only=True))
        net.eval()

    def _labels(self) -> list[Any]:
        """What a landmark network reads of the photos, and the detector does not."""
        photos = self.split.training.photos
        flags = [photo.visible for photo in photos if photo.visible is not None]
        return [[(photo.weight, photo.labellers) for photo in photos], flags]

    def _checkpoint(self, name: str, settings: object, more: list[Any]) -> Path:
        """Changes with anything that would make an earlier checkpoint the wrong one to resume."""
        digest = hashlib.sha256(repr((settings, self.recipe.seed)).encode())
        data = self.split.training
        parts: list[tuple[Any, ...]] = [
            *((photo.image, photo.shape[photo.labelled]) for photo in data.photos),
            *((scene.image, scene.boxes, scene.clear) for scene in data.scenes + data.backgrounds),
        ]
        for part in itertools.chain(*parts, more):
            digest.update(np.asarray(part).tobytes())
        return self.work / f"{name}-{digest.hexdigest()[:8]}.pt"


def _files(origin: Origin | None) -> list[Any]:
    return list(origin.files.values()) if origin else []


def _favouring_first_labellers(data: Data) -> Data:
    photos = [
        p if p.labellers or p.model_labelled else replace(p, weight=_FAVOURED * p.weight)
        for p in data.photos
    ]
    return replace(data, photos=photos)


def _kept(path: Path, make: Callable[[], tuple[Tensor, ...]]) -> tuple[Tensor, ...]:
    """Some tensors, which are made only if no earlier run has left them in a file."""
    if not path.exists():
        save_whole(tuple(make()), path)
    return tuple(torch.load(path, weights_only=True))
