"""Landmarks in single photos."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from face_landmarks_ros.core.alignment.candidates import LoneCandidate
from face_landmarks_ros.core.alignment.fit import distinct
from face_landmarks_ros.core.alignment.fitter import Fitter, Refined
from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.detection.detector import for_search, smallest_face
from face_landmarks_ros.core.detection.search import new_faces
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.camera import Camera
from face_landmarks_ros.core.geometry.pixels import Image, checked_image
from face_landmarks_ros.core.model_folder import Models, load_models
from face_landmarks_ros.core.settings import Settings, changed
from face_landmarks_ros.core.signals.depth import checked_depth, head_scale
from face_landmarks_ros.core.signals.person import Person
from face_landmarks_ros.core.signals.reading import Reading


class Landmarker:
    """Finds 68 landmarks on each face of a photo. The same image always gives the same result.

    Keyword arguments are the fields of ``Settings``, as in ``Landmarker(starts=1)``.
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = changed(Settings(), settings)
        self.models = load_models(self.settings)

    def detect(
        self, image: Image, camera: Camera | None = None, depth: Array | None = None
    ) -> list[Face]:
        """The faces in a uint8 BGR or grey image, the largest first.

        ``depth`` is registered to the image, in uint16 millimetres or float metres.
        """
        image, fitter = checked_image(image), Fitter(self.models, self.settings)
        min_size = smallest_face(self.settings, image, stream=False)
        image = for_search(image, min_size)
        detections = self.models.detector.detect(image, min_size, self.settings.rotation)
        fits = new_faces(fitter, image, *detections, known=[], least=self.settings.min_score)
        fits = sorted(distinct(fits), key=lambda fit: -abs(fit.aligned_roi[1]))
        results = fitter.refine_photo(image, fits[: self.settings.max_faces])
        return self._faces(results, image, camera, depth)

    def fit(
        self,
        image: Image,
        boxes: ArrayLike,
        camera: Camera | None = None,
        depth: Array | None = None,
    ) -> list[Face]:
        """One face for each box x0, y0, x1, y1, in their order and whatever its score."""
        image, fitter = checked_image(image), Fitter(self.models, self.settings)
        rois = regions.box_rois(_checked_boxes(boxes, image))
        rois[:, 1] *= (-1j) ** (self.settings.rotation // 90)
        fits = fitter.multi_start(image, rois, self.settings.starts, hopeless=0)
        return self._faces(fitter.refine_photo(image, fits), image, camera, depth)

    def _faces(
        self, results: list[Refined], image: Image, camera: Camera | None, depth: Array | None
    ) -> list[Face]:
        rows = [(number, result, Person()) for number, result in enumerate(results)]
        camera = camera or assumed_camera(self.settings, image)
        return make_faces(self.models, rows, image, camera, checked_depth(depth, image))


def assumed_camera(settings: Settings, image: Image) -> Camera:
    """The camera that stands in for an uncalibrated one."""
    return Camera.from_field_of_view(settings.field_of_view, image.shape[1], image.shape[0])


def make_faces(
    models: Models,
    rows: list[tuple[int, Refined, Person]],
    image: Image,
    camera: Camera,
    depth: Array | None,
) -> list[Face]:
    """The faces for rows of an id, a result, and what is known of the person."""
    faces, reference = [], models.cascade.starts.reference
    for number, (fit, shape, confidence, visibility), person in rows:
        points = as_xy(shape.copy())
        pose = models.head.estimate(shape, reference, camera) if models.head else None
        reading = None
        if pose and depth is not None:
            scale = head_scale(depth, image.shape[1], points, pose.points[:, 2], visibility)
            pose = person.placed(pose, scale)
        elif pose:
            pose = person.placed(pose, None)
        if pose and models.signals:
            reading = Reading(models.signals, image, shape, visibility, pose, person.rest)
        tried = fit.candidates or LoneCandidate(models.ranker, reference, fit)
        faces.append(Face(number, points, confidence, fit.score, pose, tried, visibility, reading))
    return faces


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
