"""MediaPipe Face Mesh and dlib, to compare against. Needs the ``benchmark`` extra."""

from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.evaluation.accuracy import best_match
from face_landmarks_ros.labels.samples import Sample

DLIB_MODEL = Path("/usr/share/dlib/shape_predictor_68_face_landmarks.dat")


class MediaPipe:
    """Face Mesh, on RGB images."""

    def __init__(self, faces: int, *, photos: bool, refine: bool = False) -> None:
        import mediapipe

        self._mesh = mediapipe.solutions.face_mesh.FaceMesh(photos, faces, refine)

    def count(self, rgb: Array) -> int:
        """Find the faces, without the cost of reading their points out."""
        return len(self._mesh.process(rgb).multi_face_landmarks or ())

    def shapes(self, rgb: Array) -> list[Array]:
        """The complex points of each face's mesh."""
        height, width = rgb.shape[:2]
        return [
            np.array([complex(p.x * width - 0.5, p.y * height - 0.5) for p in face.landmark])
            for face in self._mesh.process(rgb).multi_face_landmarks or ()
        ]


class Dlib:
    """The HOG detector and the 68-point shape predictor, on RGB images."""

    def __init__(self, model: Path) -> None:
        import dlib

        if not model.is_file():
            raise InputError(f"{model}: dlib's model is not there; Debian has it in libdlib-data")
        self._detect = dlib.get_frontal_face_detector()
        self._predict = dlib.shape_predictor(str(model))

    def count(self, rgb: Array) -> int:
        """Find the faces and their points."""
        return len([self._predict(rgb, box) for box in self._detect(rgb)])

    def shapes(self, rgb: Array) -> list[Array]:
        """The complex points of each face."""
        fits = (self._predict(rgb, box).parts() for box in self._detect(rgb))
        return [np.array([complex(point.x, point.y) for point in fit]) for fit in fits]


def matched_shapes(
    find: Callable[[Array], list[Array]], samples: Iterable[Sample]
) -> tuple[Array, Array]:
    """A peer's shapes, and the truth, for the wholly labelled faces that it finds."""
    pairs = []
    for image, truth, *_ in samples:
        to_rgb = cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_BGR2RGB
        shapes = find(cv2.cvtColor(image, to_rgb))
        index = best_match(np.array([regions.bounding_boxes(each) for each in shapes]), truth)
        if index is not None and np.isfinite(truth).all():
            pairs.append((shapes[index], truth))
    if not pairs:
        raise InputError("a peer found none of the labelled faces")
    return np.array([pair[0] for pair in pairs]), np.array([pair[1] for pair in pairs])


def mesh_mapping(meshes: Array, truth: Array) -> Callable[[Array], Array]:
    """A linear map from meshes to the 68 points, so that no error is due to the mark-up."""
    centres = meshes.mean(1, keepdims=True)
    sizes = meshes.std(1, keepdims=True)
    inputs, targets = ((each - centres) / sizes for each in (meshes, truth))
    inputs, targets = (np.r_[each.real, each.imag] for each in (inputs, targets))
    weights = np.linalg.solve(
        inputs.T @ inputs + 0.05 * np.eye(meshes.shape[1]), inputs.T @ targets
    )

    def mapped(shapes: Array) -> Array:
        middle = shapes.mean(1, keepdims=True)
        points: Array = (shapes - middle) @ weights + middle
        return points

    return mapped
