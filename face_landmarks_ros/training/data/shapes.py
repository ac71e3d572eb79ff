"""Statistics of the labelled shapes: their mean, missing points, and the starting poses."""

import numpy as np
from sklearn.cluster import KMeans

from face_landmarks_ros.core.arrays import Array, as_complex, as_flat
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry import markup, regions


def aligned_shapes(shapes: Array, reference: Array) -> Array:
    """Shapes in the coordinates of their own aligned ROIs."""
    return regions.to_roi(shapes, regions.aligned_rois(shapes, reference))


def with_mirrors(shapes: Array) -> Array:
    """Shapes, followed by their mirror images."""
    return np.concatenate([shapes, markup.mirrored(shapes)])


def complete_shapes(shapes: Array) -> tuple[Array, Array]:
    """Fill in the missing points of ``(n, 68)`` shapes; also return the zero-mean upright shape.

    A missing point gets its expected place, given the others, under a Gaussian of whole shapes.
    """
    whole = shapes[np.isfinite(shapes).all(1)]
    if len(whole) < 2:
        raise InputError("training needs at least two faces with all 68 points labelled")
    centred = whole - whole.mean(1, keepdims=True)
    across = centred[:, markup.LEFT_EYE].mean(1) - centred[:, markup.RIGHT_EYE].mean(1)
    upright = centred * np.exp(-1j * np.angle(across))[:, None]
    reference = with_mirrors(upright / np.abs(upright).mean(1, keepdims=True)).mean(0)

    examples = with_mirrors(aligned_shapes(whole, reference))
    mean = examples.mean(0)
    # The known points can only be placed roughly, so the Gaussian also allows for a similarity.
    rigid = as_flat(np.array([mean, 1j * mean, mean**0, 1j * mean**0]))
    covariance = np.cov(as_flat(examples).T) + 0.1 * rigid.T @ rigid
    completed = shapes.astype(np.complex64)
    for shape in completed[:]:
        known = np.isfinite(shape)
        if known.all():
            continue
        roi = np.linalg.lstsq(np.c_[mean**0, mean][known], shape[known], rcond=None)[0]
        seen = np.repeat(known, 2)
        offset = as_flat(regions.to_roi(shape, roi) - mean)[seen]
        noisy = covariance[np.ix_(seen, seen)] + 0.02**2 * np.eye(seen.sum())
        expected = covariance[:, seen] @ np.linalg.solve(noisy, offset)
        shape[~known] = regions.to_image(mean + as_complex(expected.reshape(-1, 2)), roi)[~known]
    return completed, reference.astype(np.complex64)


def principal_axes(rows: Array, count: int) -> tuple[Array, Array, Array]:
    """The mean of ``(n, d)`` rows, their ``(d, count)`` main axes, and the spread along each."""
    variances, axes = np.linalg.eigh(np.cov(rows.T))
    spreads = np.sqrt(np.maximum(variances[::-1][:count], 1e-6 * variances[-1]))
    parts = rows.mean(0), axes[:, ::-1][:, :count], spreads
    mean, axes, spreads = (part.astype(np.float32) for part in parts)
    return mean, axes, spreads


def turn_of(shapes: Array) -> Array:
    """How far the nose lies to one side in the triangle of eyes and nose; 0 when frontal."""
    right, left = np.moveaxis(markup.pupils(shapes), -1, 0)
    turn: Array = np.arctan(((shapes[..., markup.NOSE_TIP] - right) / (left - right)).real - 0.5)
    return turn


def starting_shapes(shapes: Array) -> Array:
    """The frontal and the two turned starts, ``(3, 68)``, clustered from aligned shapes."""
    shapes = with_mirrors(shapes)
    turns = turn_of(shapes)[:, None]
    seeds = np.quantile(turns, [0.5, 0.0, 1.0], axis=0)
    clusters = KMeans(3, init=seeds, n_init=1).fit_predict(turns)
    return np.array([shapes[clusters == cluster].mean(0) for cluster in range(3)], np.complex64)
