"""Learning the pose-DBM and the conditional front-RBM by contrastive divergence."""

import numpy as np

from face_landmarks_ros.core.arrays import Array, sigmoid
from face_landmarks_ros.core.pose_dbm import FrontRbm, PoseDbm, ShapePrior
from face_landmarks_ros.training.shapes import principal_axes

_VISIBLE, _Z1, _Z2, _HIDDEN = 24, 32, 8, 96
_BATCH = 64
_RATE = 0.004
# The data's spread along its first axis, in units of the visible noise.
_GAIN = 8.0


def learn_prior(shapes: Array, rng: np.random.Generator, epochs: int) -> ShapePrior:
    """Learn from ``(n, 136)`` normalised shapes: the DBM layer by layer, and then the front-RBM."""
    mean, axes, spreads = principal_axes(shapes, _VISIBLE)
    # Half-whitening keeps the pose the strongest signal without drowning the expression.
    scales = np.sqrt(spreads * spreads[0]) / _GAIN
    visible = (shapes - mean) @ axes / scales
    nothing = np.zeros((len(visible), 0))
    first = contrastive_divergence(visible, nothing, _Z1, rng, epochs)
    z1 = first.hidden(visible, nothing)
    second = contrastive_divergence(z1, nothing, _Z2, rng, epochs, binary=True)
    dbm = PoseDbm(first.w3, first.b, second.w3, second.b)
    front = contrastive_divergence(visible, dbm.pose(visible), _HIDDEN, rng, epochs)
    return ShapePrior(mean, axes / scales, (axes * scales).T, dbm, front)


def contrastive_divergence(
    visible: Array,
    pose: Array,
    hidden: int,
    rng: np.random.Generator,
    epochs: int,
    *,
    binary: bool = False,
) -> FrontRbm:
    """CD-1 for a conditional RBM, which is a plain one when ``pose`` has no columns."""
    size, conditions = visible.shape[1], pose.shape[1]
    rbm = FrontRbm(
        rng.normal(0, 0.05, (size, hidden)),
        np.zeros(size),
        np.zeros(hidden),
        np.zeros((conditions, size)),
        np.zeros((conditions, hidden)),
    )
    steps = epochs * max(4, len(visible) // _BATCH)
    for step in range(steps):
        rows = rng.integers(len(visible), size=_BATCH)
        data, given = visible[rows], pose[rows]
        on = rbm.hidden(data, given)
        dreamt = rbm.visible(rng.random(on.shape) < on, given)
        dreamt = sigmoid(dreamt) if binary else dreamt
        dreamt_on = rbm.hidden(dreamt, given)
        rate = _RATE * (10 if binary else 1) * (1 - step / steps) / _BATCH
        rbm.w3[:] += rate * (data.T @ on - dreamt.T @ dreamt_on)
        rbm.a[:] += rate * (data - dreamt).sum(0)
        rbm.b[:] += rate * (on - dreamt_on).sum(0)
        rbm.pose_to_a[:] += rate * given.T @ (data - dreamt)
        rbm.pose_to_b[:] += rate * given.T @ (on - dreamt_on)
    return rbm
