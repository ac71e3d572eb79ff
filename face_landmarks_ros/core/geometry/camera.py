"""What a pixel means in space."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.errors import InputError


@dataclass(frozen=True)
class Camera:
    """A pinhole camera, in pixels, with OpenCV's distortion coefficients."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()  # or an array, as OpenCV's calibration returns it
    fisheye: bool = False  # the equidistant model, with four coefficients

    def __post_init__(self) -> None:
        object.__setattr__(self, "distortion", tuple(np.ravel(self.distortion).tolist()))
        values = (self.fx, self.fy, self.cx, self.cy, *self.distortion)
        if not all(map(math.isfinite, values)) or min(self.fx, self.fy) <= 0:
            raise InputError(f"a camera needs finite values and positive focal lengths: {self}")
        counts = (4,) if self.fisheye else (0, 4, 5, 8, 12, 14)
        if len(self.distortion) not in counts:
            raise InputError(
                f"{len(self.distortion)} distortion coefficients, where this model has one of "
                f"{counts}"
            )

    @classmethod
    @lru_cache(8)
    def from_field_of_view(cls, degrees: float, width: int, height: int) -> "Camera":
        """An ideal camera that sees ``degrees`` across its image's longer side."""
        focal = max(width, height) / 2 / math.tan(math.radians(degrees) / 2)
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2)

    def rays(self, points: Array) -> Array:
        """For ``(n,)`` complex pixels, the ``(n, 3)`` points at z = 1 that they show."""
        rays: Array = as_xy(points).dot(self._inverse[:2]) + self._inverse[2]
        if self.fisheye or any(self.distortion):
            undistort = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
            pixels = as_xy(points).astype(float)[:, None]
            rays[:, :2] = undistort(pixels, self._matrix, np.array(self.distortion)).reshape(-1, 2)
        return rays

    def project(self, points: Array) -> Array:
        """The ``(n, 2)`` pixels that show ``(n, 3)`` points."""
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        distortion = np.array(self.distortion or (0.0,) * 4)
        pixels = project(points[:, None], np.zeros(3), np.zeros(3), self._matrix, distortion)[0]
        return pixels.reshape(-1, 2)

    @cached_property
    def _inverse(self) -> Array:
        """Takes rows of u, v, 1 to rows of x, y, 1."""
        return cv2.invert(self._matrix.T)[1]

    @cached_property
    def _matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)
