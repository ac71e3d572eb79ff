"""A Gaussian-binary RBM that codes shapes with next to no loss, set up in closed form.

Along each main axis lies a row of hidden units with one weight w, whose thresholds are w apart.
Their probabilities then sum to the coordinate, which is what the RBM reconstructs.
"""

import numpy as np
from scipy.optimize import brentq

from face_landmarks_ros.core.arrays import Array, as_flat, sigmoid
from face_landmarks_ros.core.shape_model.coded_refinement import Coder
from face_landmarks_ros.training.data.shapes import principal_axes

# In units of the visible noise. A larger weight would turn the ramp into a staircase.
_WEIGHT = 1.8
_SPAN = 6  # standard deviations that a row covers


def learn_coder(shapes: Array, units: int) -> Coder:
    """The coder of ``(n, 68)`` shapes with the least visible noise that so many units allow."""
    flat = as_flat(shapes)
    mean, axes, spreads = principal_axes(flat, flat.shape[1])
    spacing = brentq(lambda gap: np.rint(_SPAN * spreads / gap).sum() - units - 0.5, 1e-9, 1e3)
    counts = np.rint(_SPAN * spreads / (0.999 * spacing)).astype(int)
    places = np.concatenate([np.arange(count) - (count - 1) / 2 for count in counts])[:units]
    weights = _WEIGHT * axes.repeat(counts, 1)[:, :units]
    hidden_bias = (-(_WEIGHT**2) * places).astype(np.float32)
    noise = np.full_like(mean, spacing / _WEIGHT)
    return Coder(mean, noise, weights, -weights @ sigmoid(hidden_bias), hidden_bias)


def frontal_codes(frontal: Array, units: int) -> Array:
    """The RBM's y for frontal shapes; NaN where they are unknown."""
    y = np.full((len(frontal), units), np.nan, np.float32)
    if (known := np.isfinite(frontal).all(1)).sum() > 1:
        y[known] = learn_coder(frontal[known], units).encode(frontal[known])
    return y
