"""Running the trained graphs on what they never saw, to learn what their errors look like."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from face_landmarks_ros.core.alignment.cascade import Cascade, Maps
from face_landmarks_ros.core.alignment.search import EARLY_STAGES, launch
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.detection.detector import Detector, Thresholds
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import to_crop_pixels
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.settings import Settings
from face_landmarks_ros.training.data.augment import DETECTED, Augmenter, Jitter
from face_landmarks_ros.training.data.dataset import Data, Scene

_VIEW_SIZE = 288
_MAX_VIEWS = 6000
STEADY = Jitter(0.025, 0.025, 2.0)
_CLEAR_FALSE_FINDS = 0.5  # per scene
_LOWEST_THRESHOLD = np.array(0.15)


class View(NamedTuple):
    """An altered picture of a labelled face."""

    image: Array
    shape: Array
    labelled: Array
    weight: float


class Trials(NamedTuple):
    """Fits, row by row, with the truth. Shapes are in the coordinates of their ROIs."""

    measured: Array
    factors: Array
    appearance: Array
    truth: Array
    labelled: Array
    weight: Array

    def errors(self, shapes: Array) -> Array:
        """Mean distance from the labelled points, as a share of the face's size."""
        distances = (np.abs(shapes - self.truth) * self.labelled).sum(1) / self.labelled.sum(1)
        sides = np.diff(regions.bounding_boxes(self.truth).reshape(-1, 2, 2), axis=1)
        errors: Array = distances / sides.max((1, 2))
        return errors


def joined(parts: list[Trials]) -> Trials:
    """The rows of several trials."""
    return Trials(*map(np.concatenate, zip(*parts, strict=True)))


def views(data: Data, reference: Array, augment: Augmenter, each: int) -> Iterator[View]:
    """Views of the photos, rolled at random. Half are otherwise as they were taken."""
    for photo in tqdm((data.photos * each)[:_MAX_VIEWS], "held-out faces", mininterval=5):
        roi = regions.aligned_rois(photo.shape, reference)
        roll = augment.rng.uniform(-1, 1) * augment.rng.choice([20, 65, 180], p=[0.5, 0.35, 0.15])
        roi[1] *= 1.5 * np.exp(1j * np.radians(roll))
        image, shape, labelled = augment.view(photo, roi, _VIEW_SIZE)
        if augment.chance(0.5):
            image = augment.covered(image) if augment.chance(0.5) else image
            image = augment.degraded(image, softest=6)
        yield View(image, to_crop_pixels(shape, _VIEW_SIZE), labelled, photo.weight)


def try_starts(
    cascade: Cascade, detector: Detector, view: View, augment: Augmenter
) -> tuple[Trials, Trials]:
    """All the starts, after the early stages and after all, from our own detector's ROI."""
    true = regions.box_rois(regions.bounding_boxes(view.shape))
    found, _ = detector.find(view.image, Settings(min_face_size=_VIEW_SIZE // 4))
    found = found[regions.same_place(found, true[None])[:, 0]]
    roi = found[0] if len(found) else augment.jittered(true, Jitter(0.1, DETECTED.scale, 0))
    starts = cascade.starts.first(Settings().starts)
    rois, maps, early = launch(cascade, view.image, roi[None], starts)
    late = cascade.regress(maps, early, slice(EARLY_STAGES, None))
    return _trials(cascade, view, rois, maps, early), _trials(cascade, view, rois, maps, late)


def try_aligned(cascade: Cascade, view: View, augment: Augmenter) -> Trials:
    """The fit in a nearly aligned ROI, as a tracked face gets."""
    level = regions.aligned_rois(view.shape, cascade.starts.reference)
    rois = augment.jittered(level, STEADY)[None]
    maps = cascade.maps(cascade.crops(view.image, rois))
    shapes = cascade.regress_frontal(maps)
    if cascade.stages:  # an ROI made from the labels would tell the shape model where they are
        fitted = regions.to_image(cascade.measure(maps, shapes).shapes, rois)
        rois = regions.aligned_rois(fitted, cascade.starts.reference)
        maps = cascade.maps(cascade.crops(view.image, rois))
        shapes = cascade.regress_frontal(maps)
    else:  # the rounds that decide the result search from near the truth
        truth = regions.to_roi(view.shape, rois)
        shapes = truth + augment.rng.uniform(0, 0.3) * (shapes - truth)
    return _trials(cascade, view, rois, maps, shapes)


def _trials(cascade: Cascade, view: View, rois: Array, maps: Maps, shapes: Array) -> Trials:
    count = len(shapes)
    return Trials(
        *cascade.measure(maps, shapes),
        regions.to_roi(view.shape, rois).astype(np.complex64),
        np.tile(view.labelled, (count, 1)),
        np.full(count, view.weight),
    )


def detections_in(detector: Detector, scene: Scene) -> tuple[Array, Array, Array, Array]:
    """A scene's ROIs and chances, and which of them are clear faces and which are none."""
    rois, chances = detector.find(scene.image, Settings())
    overlaps = regions.overlaps(regions.face_boxes(rois), scene.boxes)
    best_clear, best = (each.max(1, initial=0) for each in (overlaps[:, scene.clear], overlaps))
    return rois, chances, best_clear > 0.4, best < 0.1


def eager_detector(graph: Graph) -> Detector:
    """A detector with the lowest thresholds that are ever of use."""
    return Detector(graph, Thresholds(_LOWEST_THRESHOLD, _LOWEST_THRESHOLD))


def choose_thresholds(graph: Graph, scenes: list[Scene], faint_finds: float) -> Thresholds:
    """The detector thresholds that give few false detections a scene, and ``faint_finds``."""
    finds = (detections_in(eager_detector(graph), scene) for scene in scenes)
    false = [chances[none] for _, chances, _, none in finds]
    ranked = np.sort(np.concatenate([*false, [_LOWEST_THRESHOLD]]))[::-1].clip(max=0.9)
    allowed = [int(max(_CLEAR_FALSE_FINDS, each) * len(scenes)) for each in (0, faint_finds)]
    return Thresholds(*ranked.take(allowed, mode="clip"))


def try_scenes(cascade: Cascade, detector: Detector, scenes: list[Scene]) -> tuple[Array, Array]:
    """The appearance features of the fits of a detector's finds, and which are of faces."""
    features, is_face = [], []
    for scene in tqdm(scenes, "scenes", mininterval=5):
        rois, _, face, none = detections_in(detector, scene)
        for roi, label in list(zip(rois[face | none], face[face | none], strict=True))[:20]:
            level = roi[None]
            for _ in range(2):  # as found, and then levelled
                maps = cascade.maps(cascade.crops(scene.image, level))
                shapes = cascade.regress_frontal(maps)
                level = regions.aligned_rois(
                    regions.to_image(shapes, level), cascade.starts.reference
                )
                features.append(cascade.measure(maps, shapes).appearance[0])
                is_face.append(label)
    return np.array(features), np.array(is_face, bool)
