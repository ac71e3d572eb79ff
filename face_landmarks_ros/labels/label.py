"""One face's label, whichever file it came from."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.markup import POINTS

OnError = Callable[[InputError], None]


class Label(NamedTuple):
    """A shape, and the picture that it belongs to."""

    where: str  # the file, and the place in it, for messages
    picture: Path
    shape: Array  # (68,) complex, counting from 0; NaN for a missing point
    covered: Array | None = None  # (68,) bool: labelled, but hidden by something
    size: tuple[int, int] | None = None  # the picture's width and height, if the file states them
    face: int = 1  # which of the picture's faces this is


def checked_shape(points: ArrayLike, where: str) -> Array:
    """Rows of x, y as a shape. A point with a coordinate that is not finite is missing."""
    rows = np.reshape(points, (-1, 2))
    if len(rows) != POINTS:
        raise InputError(f"{where}: has {len(rows)} points, not {POINTS}")
    shape: Array = as_complex(np.where(np.abs(rows) < 1e9, rows, np.nan))
    shape[~np.isfinite(shape)] = complex(np.nan, np.nan)
    if np.count_nonzero(np.isfinite(np.unique(shape))) < 4:
        raise InputError(f"{where}: has fewer than 4 distinct points")
    return shape
