"""Landmarks in single photos."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from face_landmarks_ros.core.alignment.fit import distinct
from face_landmarks_ros.core.alignment.fitter import Fitter, Refined
from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.detection.detector import smallest_face
from face_landmarks_ros.core.detection.search import new_faces
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.camera import Camera
from face_landmarks_ros.core.geometry.pixels import Image, checked_image
from face_landmarks_ros.core.model_folder import Models, load_models
from face_landmarks_ros.core.settings import Settings, changed


class Landmarker:
    """Finds 68 landmarks on each face of a photo. The same image always gives the same result.

    Keyword arguments are the fields of ``Settings``, as in ``Landmarker(starts=1)``.
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = changed(Settings(), settings)
        self.models = load_models(self.settings)

    def detect(self, image: Image, camera: Camera | None = None) -> list[Face]:
        """The faces in a uint8 BGR or grey image, the largest first."""
        image, fitter = checked_image(image), Fitter(self.models, self.settings)
        min_size = smallest_face(self.settings, image, stream=False)
        detections = self.models.detector.detect(image, min_size, self.settings.rotation)
        fits, _ = new_faces(fitter, image, *detections, known=[])
        fits = sorted(distinct(fits), key=lambda fit: -abs(fit.aligned_roi[1]))
        return self._faces(fitter.refine(fits[: self.settings.max_faces]), image, camera)

    def fit(self, image: Image, boxes: ArrayLike, camera: Camera | None = None) -> list[Face]:
        """One face for each box x0, y0, x1, y1, in their order and whatever its score."""
        image, fitter = checked_image(image), Fitter(self.models, self.settings)
        rois = regions.box_rois(_checked_boxes(boxes, image))
        rois[:, 1] *= (-1j) ** (self.settings.rotation // 90)
        fits = fitter.multi_start(image, rois, self.settings.starts, hopeless=0)
        return self._faces(fitter.refine(fits), image, camera)

    def _faces(self, results: list[Refined], image: Image, camera: Camera | None) -> list[Face]:
        camera = camera or assumed_camera(self.settings, image)
        return make_faces(self.models, dict(enumerate(results)), camera)


def assumed_camera(settings: Settings, image: Image) -> Camera:
    """The camera that stands in for an uncalibrated one."""
    return Camera.from_field_of_view(settings.field_of_view, image.shape[1], image.shape[0])


def make_faces(models: Models, results: dict[int, Refined], camera: Camera) -> list[Face]:
    """The faces of some results, which are keyed by their ids."""
    if not results:
        return []
    shapes, reference = (
        np.array([r.shape for r in results.values()]),
        models.cascade.starts.reference,
    )
    poses = models.head.estimate(shapes, reference, camera) if models.head else [None] * len(shapes)
    return [
        Face(number, points, r.confidence, r.fit.score, pose, r.fit.candidates, r.visibility)
        for (number, r), points, pose in zip(results.items(), as_xy(shapes), poses, strict=True)
    ]


def _checked_boxes(boxes: ArrayLike, image: Image) -> Array:
    try:
        array = np.array(boxes, float, ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError(f"boxes must be rows of four numbers x0, y0, x1, y1: {error}") from error
    if not array.size:
        return np.zeros((0, 4))
    if array.shape[1:] != (4,):
        raise InputError(f"boxes must be rows of x0, y0, x1, y1, not of shape {array.shape}")
    height, width = image.shape[:2]
    for box in array.tolist():
        x0, y0, x1, y1 = box
        if not (x1 - x0 > 1 and y1 - y0 > 1):
            raise InputError(
                f"the box {box} is not over a pixel wide and high: "
                "give its corners x0, y0, x1, y1, in pixels"
            )
        if x1 < 0 or y1 < 0 or x0 > width or y0 > height:
            raise InputError(f"the box {box} lies outside the {width}x{height} image")
        if max(x1 - x0, y1 - y0) > 10 * max(width, height):
            raise InputError(f"the box {box} is over ten times the {width}x{height} image")
    return array
