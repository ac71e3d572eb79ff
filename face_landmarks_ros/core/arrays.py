"""Array types, and the two forms of a point.

Users see points as ``(..., 2)`` arrays of x, y. Inside, a point is the complex number
``x + iy``, so that a shift is a sum and a turn with a scaling is a product. In both forms
(0, 0) is the centre of the top-left pixel, and y grows downwards.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]


def as_complex(points: ArrayLike) -> Array:
    """Turn ``(..., 2)`` points into ``(...)`` complex ones."""
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]


def as_flat(shapes: ArrayLike) -> Array:
    """Turn ``(..., n)`` complex points into ``(..., 2n)`` floats: x0, y0, x1, y1 and so on."""
    return np.ascontiguousarray(shapes, np.complex64).view(np.float32)


def as_xy(shapes: Array) -> Array:
    """Turn ``(...)`` complex points into ``(..., 2)`` ones."""
    return as_flat(shapes).reshape(*shapes.shape, 2)


def sigmoid(logits: Array) -> Array:
    """The logistic function, in a form that cannot overflow."""
    chances: Array = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return chances
