"""Running the trained graphs on what they never saw, to learn what their errors look like."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from face_landmarks_ros.core import geometry
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.cascade import Cascade, Maps
from face_landmarks_ros.core.detector import Detector, Thresholds
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.pixels import to_crop_pixels
from face_landmarks_ros.core.search import EARLY_STAGES, launch
from face_landmarks_ros.core.settings import Settings
from face_landmarks_ros.training.augment import DETECTED, Augmenter, Jitter
from face_landmarks_ros.training.data import Data, Scene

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
    """Fits, row by row, with the truth. Shapes are in the coordinates of their windows."""

    measured: Array
    roots: Array
    appearance: Array
    truth: Array
    labelled: Array
    weight: Array

    def errors(self, shapes: Array) -> Array:
        """Mean distance from the labelled points, as a share of the face's size."""
        distances = (np.abs(shapes - self.truth) * self.labelled).sum(1) / self.labelled.sum(1)
        sides = np.diff(geometry.bounding_boxes(self.truth).reshape(-1, 2, 2), axis=1)
        errors: Array = distances / sides.max((1, 2))
        return errors


def joined(parts: list[Trials]) -> Trials:
    """The rows of several trials."""
    return Trials(*map(np.concatenate, zip(*parts, strict=True)))


def views(data: Data, reference: Array, augment: Augmenter, each: int) -> Iterator[View]:
    """Views of the photos, rolled at random. Half are otherwise as they were taken."""
    for photo in tqdm((data.photos * each)[:_MAX_VIEWS], "held-out faces", mininterval=5):
        window = geometry.level_windows(photo.shape, reference)
        roll = augment.rng.uniform(-1, 1) * augment.rng.choice([20, 65, 180], p=[0.5, 0.35, 0.15])
        window[1] *= 1.5 * np.exp(1j * np.radians(roll))
        image, shape, labelled = augment.view(photo, window, _VIEW_SIZE)
        if augment.chance(0.5):
            image = augment.covered(image) if augment.chance(0.5) else image
            image = augment.degraded(image, softest=6)
        yield View(image, to_crop_pixels(shape, _VIEW_SIZE), labelled, photo.weight)


def try_starts(
    cascade: Cascade, detector: Detector, view: View, augment: Augmenter
) -> tuple[Trials, Trials]:
    """All the starts, after the early stages and after all, from our own detector's window."""
    true = geometry.box_windows(geometry.bounding_boxes(view.shape))
    found, _ = detector.find(view.image, Settings(min_face_size=_VIEW_SIZE // 4))
    found = found[geometry.same_place(found, true[None])[:, 0]]
    window = found[0] if len(found) else augment.jittered(true, Jitter(0.1, DETECTED.scale, 0))
    starts = cascade.starts.first(Settings().starts)
    windows, maps, early = launch(cascade, view.image, window[None], starts)
    late = cascade.regress(maps, early, slice(EARLY_STAGES, None))
    return _trials(cascade, view, windows, maps, early), _trials(cascade, view, windows, maps, late)


def try_level(cascade: Cascade, view: View, augment: Augmenter) -> Trials:
    """The fit in a nearly level window, as a tracked face gets."""
    level = geometry.level_windows(view.shape, cascade.starts.reference)
    windows = augment.jittered(level, STEADY)[None]
    maps = cascade.maps(cascade.crops(view.image, windows))
    shapes = cascade.regress_frontal(maps)
    if cascade.stages:  # a window made from the labels would tell the shape model where they are
        fitted = geometry.to_image(cascade.measure(maps, shapes).shapes, windows)
        windows = geometry.level_windows(fitted, cascade.starts.reference)
        maps = cascade.maps(cascade.crops(view.image, windows))
        shapes = cascade.regress_frontal(maps)
    else:  # the rounds that decide the result search from near the truth
        truth = geometry.to_window(view.shape, windows)
        shapes = truth + augment.rng.uniform(0, 0.3) * (shapes - truth)
    return _trials(cascade, view, windows, maps, shapes)


def _trials(cascade: Cascade, view: View, windows: Array, maps: Maps, shapes: Array) -> Trials:
    count = len(shapes)
    return Trials(
        *cascade.measure(maps, shapes),
        geometry.to_window(view.shape, windows).astype(np.complex64),
        np.tile(view.labelled, (count, 1)),
        np.full(count, view.weight),
    )


def finds_in(detector: Detector, scene: Scene) -> tuple[Array, Array, Array, Array]:
    """A scene's windows and chances, and which of them are clear faces and which are none."""
    windows, chances = detector.find(scene.image, Settings())
    overlaps = geometry.overlaps(geometry.face_boxes(windows), scene.boxes)
    best_clear, best = (each.max(1, initial=0) for each in (overlaps[:, scene.clear], overlaps))
    return windows, chances, best_clear > 0.4, best < 0.1


def eager_detector(graph: Graph) -> Detector:
    """A detector with the lowest thresholds that are ever of use."""
    return Detector(graph, Thresholds(_LOWEST_THRESHOLD, _LOWEST_THRESHOLD))


def choose_thresholds(graph: Graph, scenes: list[Scene], faint_finds: float) -> Thresholds:
    """The detector thresholds that give few false finds a scene, and ``faint_finds`` of them."""
    finds = (finds_in(eager_detector(graph), scene) for scene in scenes)
    false = [chances[none] for _, chances, _, none in finds]
    ranked = np.sort(np.concatenate([*false, [_LOWEST_THRESHOLD]]))[::-1].clip(max=0.9)
    allowed = [int(max(_CLEAR_FALSE_FINDS, each) * len(scenes)) for each in (0, faint_finds)]
    return Thresholds(*ranked.take(allowed, mode="clip"))


def try_scenes(cascade: Cascade, detector: Detector, scenes: list[Scene]) -> tuple[Array, Array]:
    """The appearance features of the fits of a detector's finds, and which are of faces."""
    features, is_face = [], []
    for scene in tqdm(scenes, "scenes", mininterval=5):
        windows, _, face, none = finds_in(detector, scene)
        for window, label in list(zip(windows[face | none], face[face | none], strict=True))[:20]:
            level = window[None]
            for _ in range(2):  # as found, and then levelled
                maps = cascade.maps(cascade.crops(scene.image, level))
                shapes = cascade.regress_frontal(maps)
                level = geometry.level_windows(
                    geometry.to_image(shapes, level), cascade.starts.reference
                )
                features.append(cascade.measure(maps, shapes).appearance[0])
                is_face.append(label)
    return np.array(features), np.array(is_face, bool)
