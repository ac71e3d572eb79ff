"""Running the trained detector on scenes, to choose its thresholds and teach the score."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from face_landmarks_ros.core.alignment.cascade import Cascade
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.detection.detector import Detector, Thresholds
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import crop
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.training.data.dataset import Data, Photo, Scene

_CLEAR_FALSE_DETECTIONS = 0.25  # per scene at the most, as more starts give them more chances
_FALSE_PROPOSALS = 4  # per scene, where a verifier rejects them
_LOWEST = np.array(0.1)  # threshold that is ever of use
_MIN_SIZE = 32


def detections_in(detector: Detector, scene: Scene) -> tuple[Array, Array, Array, Array]:
    """A scene's ROIs and probabilities, and which of them are clear faces and which are none."""
    rois, probabilities = detector.detect(scene.image, _MIN_SIZE)
    overlaps = regions.overlaps(regions.face_boxes(rois), scene.boxes)
    best_clear, best = (each.max(1, initial=0) for each in (overlaps[:, scene.clear], overlaps))
    return rois, probabilities, best_clear > 0.4, best < 0.1


def choose_thresholds(
    graph: Graph, verifier: Graph | None, held_out: Data, faint_finds: float
) -> Thresholds:
    """The thresholds that give few false detections a scene, and ``faint_finds`` of them."""
    scenes, never = held_out.scenes + held_out.backgrounds, np.array(0)

    def passed_by(detector: Detector, *counts: float) -> Array:
        """The probabilities that so many of a detector's false detections a scene exceed."""
        found = (detections_in(detector, scene) for scene in scenes)
        false = [probabilities[none] for _, probabilities, _, none in found]
        ranked = np.sort(np.concatenate([*false, [_LOWEST]]))[::-1].clip(max=0.9)
        return ranked.take([int(count * len(scenes)) for count in counts], mode="clip")

    counts = faint_finds, min(faint_finds / 10, _CLEAR_FALSE_DETECTIONS)
    eager = Detector(graph, None, Thresholds(_LOWEST, never, _LOWEST, _LOWEST))
    proposed, faint, clear = passed_by(eager, _FALSE_PROPOSALS if verifier else counts[0], *counts)
    if verifier:
        eager = Detector(graph, verifier, Thresholds(proposed, never, _LOWEST, _LOWEST))
        faint, clear = passed_by(eager, *counts)
    thresholds = Thresholds(proposed, never, faint, clear)
    detector = Detector(graph, verifier, thresholds)
    seen = np.mean([_sees_close_up(detector, photo) for photo in held_out.photos[:300]])
    return replace(thresholds, close_up=proposed * (seen < 0.995))


def _sees_close_up(detector: Detector, photo: Photo) -> bool:
    """Whether a face is detected when it is a little taller than a 4:3 image."""
    face = regions.box_rois(regions.bounding_boxes(photo.shape))
    rois, _ = detector.detect(crop(photo.image, face * [1, 0.92], 160)[20:-20], _MIN_SIZE)
    return bool(regions.same_place(rois[np.abs(rois[:, 1]) > 50], np.array([[80 + 60j, 87]])).any())


def try_scenes(cascade: Cascade, detector: Detector, scenes: list[Scene]) -> tuple[Array, Array]:
    """The appearance features of the fits of some scenes' detections, and which are of faces."""
    features, is_face = [], []
    for scene in tqdm(scenes, "scenes", mininterval=5):
        rois, _, face, none = detections_in(detector, scene)
        for found, label in list(zip(rois[face | none], face[face | none], strict=True))[:20]:
            roi = found[None]
            for _ in range(2):  # as detected, and then aligned
                _, shapes, _, (row,) = cascade.run_frontal(cascade.crops(scene.image, roi))
                roi = regions.aligned_rois(regions.to_image(shapes, roi), cascade.starts.reference)
                features.append(row)
                is_face.append(label)
    return np.array(features), np.array(is_face, bool)
