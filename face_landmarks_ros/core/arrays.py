"""Array types, and the two forms of a point.

Users see points as ``(..., 2)`` arrays of x, y. Inside, a point is the complex number
``x + iy``, so that a shift is a sum and a turn with a scaling is a product. In both forms
(0, 0) is the centre of the top-left pixel, and y grows downwards.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]

_HALF = np.array(0.5, np.float32)  # a Python number would be converted in every operation


def as_complex(points: ArrayLike) -> Array:
    """Turn ``(..., 2)`` points into ``(...)`` complex ones."""
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]


def as_flat(shapes: ArrayLike) -> Array:
    """Turn ``(..., n)`` complex points into ``(..., 2n)`` floats: x0, y0, x1, y1 and so on."""
    return np.ascontiguousarray(shapes, np.complex64).view(np.float32)


def as_xy(shapes: Array) -> Array:
    """Turn ``(...)`` complex points into ``(..., 2)`` ones."""
    return shapes.astype(np.complex64, copy=False)[..., None].view(np.float32)


def lengths(vectors: Array) -> Array:
    """The lengths of vectors along the last axis, in fewer steps than ``np.linalg.norm``."""
    length: Array = np.sqrt(np.add.reduce(vectors * vectors, -1))
    return length


def sigmoid(logits: Array) -> Array:
    """The logistic function, in a form that cannot overflow."""
    probabilities: Array = _HALF + _HALF * np.tanh(_HALF * logits)
    return probabilities


def logistic(logit: float) -> float:
    """``sigmoid`` for one number, where NumPy would cost more than the arithmetic."""
    return (1 + math.tanh(logit / 2)) / 2
