"""Landmarks in single photos."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from face_landmarks_ros.core.alignment.fitting import HOPELESS, Fit, distinct, taken
from face_landmarks_ros.core.alignment.newcomers import fit_new
from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.camera import Camera
from face_landmarks_ros.core.geometry.pixels import Image, checked_image
from face_landmarks_ros.core.model_folder import Models, load_models
from face_landmarks_ros.core.settings import Settings, changed

_CLOSE_UP = 1.1  # a face's size, in the picture's shorter side
_LIKE_SIZE = 1.6


class Landmarker:
    """Finds 68 landmarks on each face of a photo. The same image always gives the same result.

    Keyword arguments are the fields of ``Settings``, as in ``Landmarker(starts=1)``.
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = changed(Settings(), settings)
        self.models = load_models(self.settings)

    def detect(self, image: Image, camera: Camera | None = None) -> list[Face]:
        """The faces in a uint8 BGR or grey image, the largest first."""
        image = checked_image(image)
        rois, chances = self.models.detector.find(image, self.settings)
        # Some finds will be false, but not so many that a crowd need be fitted to keep a few.
        rois = rois[: 2 * self.settings.max_faces + 10]
        clear = np.count_nonzero(chances >= self.models.detector.thresholds.clear)
        good = self._good(image, rois[:clear], self.settings)
        faint = rois[clear:][~taken(rois[clear:], good)]
        if good:  # the people in one photo are mostly at like distances
            ratios = np.abs(faint[:, 1:] / np.array([fit.roi[1] for fit in good]))
            faint = faint[(np.maximum(ratios, 1 / ratios) < _LIKE_SIZE).any(1)]
        if len(faint):  # most are false, so they get less work
            good += self._good(image, faint, replace(self.settings, starts=1))
        height, width = image.shape[:2]
        side = min(height, width) * _CLOSE_UP
        # The detector needs a face's outline, which a close-up may not show.
        if not good and side >= self.settings.min_face_size:
            box = np.array([[width - side, height - side, width + side, height + side]]) / 2
            good = self._good(image, self._rois(box), replace(self.settings, starts=1))
        found = sorted((good[index] for index in distinct(good)), key=lambda f: -abs(f.roi[1]))
        return self._faces(found[: self.settings.max_faces], image, camera)

    def fit(self, image: Image, boxes: ArrayLike, camera: Camera | None = None) -> list[Face]:
        """One face for each box x0, y0, x1, y1, in their order and whatever its score."""
        image = checked_image(image)
        rois = self._rois(_checked_boxes(boxes, image))
        fits = fit_new(self.models, self.settings, image, rois, least_score=0)
        return self._faces([fit for fit in fits if fit], image, camera)

    def _rois(self, boxes: Array) -> Array:
        rois = regions.box_rois(boxes)
        rois[:, 1] *= (-1j) ** (self.settings.rotation // 90)
        return rois

    def _good(self, image: Image, rois: Array, settings: Settings) -> list[Fit]:
        least = settings.min_score
        fits = fit_new(self.models, settings, image, rois, least_score=HOPELESS * least)
        return [fit for fit in fits if fit and fit.score >= least]

    def _faces(self, fits: list[Fit], image: Image, camera: Camera | None) -> list[Face]:
        camera = camera or assumed_camera(self.settings, image)
        return make_faces(self.models, [(n, fit, fit.shape) for n, fit in enumerate(fits)], camera)


def assumed_camera(settings: Settings, image: Image) -> Camera:
    """The camera that stands in for an uncalibrated one."""
    return Camera.from_field_of_view(settings.field_of_view, image.shape[1], image.shape[0])


def make_faces(models: Models, rows: list[tuple[int, Fit, Array]], camera: Camera) -> list[Face]:
    """The results for rows of an id, a fit, and its shape, which may have been smoothed."""
    if not rows:
        return []
    shapes, reference = np.array([row[2] for row in rows]), models.cascade.starts.reference
    poses = models.head.estimate(shapes, reference, camera) if models.head else [None] * len(rows)
    return [
        Face(number, points, fit.confidence.copy(), fit.score, pose, fit.candidates)
        for (number, fit, _), points, pose in zip(rows, as_xy(shapes), poses, strict=True)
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
