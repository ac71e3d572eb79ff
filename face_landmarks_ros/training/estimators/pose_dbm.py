"""Learning the pose-DBM and the conditional front-RBM by contrastive divergence."""

import numpy as np

from face_landmarks_ros.core.arrays import Array, sigmoid
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.shape_model.pose_dbm import FrontRbm, PoseDbm, ShapePrior
from face_landmarks_ros.training.data.shapes import aligned_shapes, principal_axes
from face_landmarks_ros.training.estimators.generic_head import EYE_DISTANCE, generic_head

_VISIBLE, _Z1, _Z2, _HIDDEN = 32, 32, 8, 96
_BATCH = 64
_RATE, _FRONT_RATE = 0.004, 0.03
# The data's spread along its first axis, in units of the visible noise. More would saturate the
# hidden units on turned heads, and Theta would then favour the fits that stay frontal.
_GAIN = 1.5
_MOST_YAW, _MOST_PITCH = 45, 22


def learn_prior(
    shapes: Array, reference: Array, rng: np.random.Generator, epochs: int
) -> ShapePrior:
    """Learn from ``(n, 68)`` labelled shapes: the DBM layer by layer, and then the front-RBM."""
    shapes = regions.normalised(np.r_[shapes, _turned(shapes, reference, rng)], reference)[0]
    mean, axes, spreads = principal_axes(shapes, _VISIBLE)
    # Half-whitening keeps the pose the strongest signal without drowning the expression.
    scales = np.sqrt(spreads * spreads[0]) / _GAIN
    visible = (shapes - mean) @ axes / scales
    first = contrastive_divergence(visible, _Z1, rng, epochs)
    z1 = first.hidden(visible, visible[:, :0])
    second = contrastive_divergence(z1, _Z2, rng, epochs, binary=True, rate=10 * _RATE)
    dbm = PoseDbm(first.w3, first.b, second.w3, second.b)
    front = contrastive_divergence(
        visible, _HIDDEN, rng, epochs, pose=dbm.pose(visible), rate=_FRONT_RATE, mean_field=True
    )
    return ShapePrior(mean, axes / scales, (axes * scales).T, dbm, front)


def _turned(shapes: Array, reference: Array, rng: np.random.Generator) -> Array:
    """The shapes at a generic head's depths, from other sides. The paper had Multi-PIE's views."""
    upright = aligned_shapes(shapes, reference)
    scale = np.median(markup.eye_distance(upright)) / EYE_DISTANCE
    depths = scale * generic_head(reference)[:, 2]
    yaw, pitch = (
        np.radians(rng.uniform(-most, most, (len(shapes), 1))) for most in (_MOST_YAW, _MOST_PITCH)
    )
    across = upright.real * np.cos(yaw) + depths * np.sin(yaw)
    turned: Array = across + 1j * (upright.imag * np.cos(pitch) + depths * np.sin(pitch))
    return turned


def contrastive_divergence(
    visible: Array,
    hidden: int,
    rng: np.random.Generator,
    epochs: int,
    *,
    pose: Array | None = None,
    binary: bool = False,
    mean_field: bool = False,
    rate: float = _RATE,
    spread: float = 0.05,
) -> FrontRbm:
    """CD-1 for a conditional RBM, which is a plain one without ``pose``.

    With ``mean_field`` the hidden units are not sampled, just as Theta's reconstruction has them.
    """
    pose = visible[:, :0] if pose is None else pose
    size, conditions = visible.shape[1], pose.shape[1]
    others = (size, hidden, (conditions, size), (conditions, hidden))
    rbm = FrontRbm(
        rng.normal(0, spread, (size, hidden)).astype(np.float32),
        *(np.zeros(shape, np.float32) for shape in others),
    )
    steps = epochs * max(4, len(visible) // _BATCH)
    for step in range(steps):
        rows = rng.integers(len(visible), size=_BATCH)
        data, given = visible[rows], pose[rows]
        on = rbm.hidden(data, given)
        dreamt = rbm.visible(on if mean_field else rng.random(on.shape) < on, given)
        dreamt = sigmoid(dreamt) if binary else dreamt
        dreamt_on = rbm.hidden(dreamt, given)
        now = rate * (1 - step / steps) / _BATCH
        rbm.w3[:] += np.r_[data, dreamt].T @ (now * np.r_[on, -dreamt_on])
        rbm.a[:] += now * (data - dreamt).sum(0)
        rbm.b[:] += now * (on - dreamt_on).sum(0)
        rbm.pose_to_a[:] += now * given.T @ (data - dreamt)
        rbm.pose_to_b[:] += now * given.T @ (on - dreamt_on)
    return rbm
