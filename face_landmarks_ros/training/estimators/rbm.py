"""Algorithm 1 of Wu and Ji: learning the three-way RBM from complete and incomplete data."""

from typing import Any, NamedTuple

import numpy as np
from tqdm import trange

from face_landmarks_ros.core.arrays import Array, sigmoid
from face_landmarks_ros.core.shape_model.rbm import BinaryRbm, Evidence, Rbm, State, ThreeWay
from face_landmarks_ros.training.recipe import ShapeModel

_BATCH = 128
_MEAN_FIELD_UPDATES = 5
_RATE = 0.01
_WEIGHT_DECAY = 1e-3


class RbmData(NamedTuple):
    """Shapes with their measurements. Many shapes share one of a few whitened bases."""

    x: Array  # (n, k)
    y: Array  # (n, bits); NaN in the incomplete rows
    measured: Array  # (n, rows)
    basis_index: Array  # (n,)
    bases: Array  # (few, rows, k)

    def evidence(self, rbm: Rbm, rows: Array) -> Evidence:
        return rbm.evidence(self.bases[self.basis_index[rows]], self.measured[rows])


class CodedData(NamedTuple):
    """The codes of shapes, of their frontal forms or NaN, and of their measurements."""

    x: Array
    y: Array
    measured: Array

    def evidence(self, rbm: BinaryRbm, rows: Array) -> Array:
        return rbm.evidence(self.measured[rows])


def random_top(
    rng: np.random.Generator, x: int, y: int, sizes: ShapeModel, spread: float = 0.03
) -> dict[str, Array]:
    """The parameters of the top two layers, with which they add little to x."""
    shapes = ((x, sizes.factors), (y, sizes.factors), (sizes.h1, sizes.factors), (x, sizes.h2))
    wx, wy, wh, w2 = (rng.normal(0, spread, shape).astype(np.float32) for shape in shapes)
    cy, b1, b2 = (np.zeros(size, np.float32) for size in (y, sizes.h1, sizes.h2))
    return {
        "wx": wx,
        "wy": wy,
        "wh": wh,
        "w2": w2,
        "cx": -w2.sum(1) / 2,
        "cy": cy,
        "b1": b1,
        "b2": b2,
    }


def data_expectation(rbm: ThreeWay[Any], x: Array, y: Array) -> State:
    """Steps a and b: the hidden units given the data, by mean field (14 to 16) where y is NaN."""
    missing = np.isnan(y)
    guess = np.where(missing, sigmoid(rbm.cy), y)
    for _ in range(_MEAN_FIELD_UPDATES):
        h1 = sigmoid(rbm.h1_logits(x, guess))
        guess = np.where(missing, sigmoid(rbm.y_logits(x, h1)), y)
    return State(x, guess, sigmoid(rbm.h1_logits(x, guess)), sigmoid(rbm.h2_logits(x)))


def energy_slopes(rbm: ThreeWay[Any], state: State, measured: Array) -> dict[str, Array]:
    """The mean of -dE/dtheta over some states, for each parameter: a term of equation 13."""
    count = state.x[..., 0].size
    x, y, h1, h2 = (units.reshape(count, units.shape[-1]) for units in state)
    from_x, from_y, from_h1 = x @ rbm.wx, y @ rbm.wy, h1 @ rbm.wh
    sums = {
        "wx": x.T @ (from_y * from_h1),
        "wy": y.T @ (from_x * from_h1),
        "wh": h1.T @ (from_x * from_y),
        "w2": x.T @ h2,
        "cx": x.sum(0),
        "cy": y.sum(0),
        "b1": h1.sum(0),
        "b2": h2.sum(0),
    }
    sums |= {"precision": -(x * x).sum(0) / 2} if isinstance(rbm, Rbm) else {"w1": measured.T @ x}
    return {name: total / count for name, total in sums.items()}


def learn_rbm(
    rbm: Any, data: RbmData | CodedData, rng: np.random.Generator, epochs: int, rate: float = _RATE
) -> None:
    """Raise the conditional likelihood in place, with a persistent chain for each datum."""
    count = len(data.x)
    chains = State(*(each[:, None] for each in rbm.first_state(rbm.noise(rng, count))))
    adam = _Adam()
    for epoch in trange(epochs, desc="shape model", mininterval=5):
        order = rng.permutation(count)
        for rows in np.array_split(order, max(1, count // _BATCH)):
            evidence, measured = data.evidence(rbm, rows), data.measured[rows]
            state = State(*(units[rows] for units in chains))
            for _ in range(3):  # step c
                state, _ = rbm.sweep(state, evidence, rbm.noise(rng, len(rows), 1))
            for units, new in zip(chains, state, strict=True):
                units[rows] = new
            wanted = energy_slopes(rbm, data_expectation(rbm, data.x[rows], data.y[rows]), measured)
            got = energy_slopes(rbm, state._replace(h2=sigmoid(rbm.h2_logits(state.x))), measured)
            for name in wanted:  # step d
                parameter = getattr(rbm, name)
                slope = wanted[name] - got[name] - _WEIGHT_DECAY * parameter * name.startswith("w")
                parameter += rate * (1 - epoch / epochs) * adam.direction(name, slope)
            if isinstance(rbm, Rbm):
                np.maximum(rbm.precision, 0.1, out=rbm.precision)


class _Adam:
    """Adam's step direction. The three-way weights' slopes differ too much for one plain rate."""

    def __init__(self) -> None:
        self._moments: dict[str, tuple[Array, Array]] = {}

    def direction(self, name: str, slope: Array) -> Array:
        mean, square = self._moments.get(name, (0 * slope, slope * slope))
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope * slope
        self._moments[name] = mean, square
        direction: Array = mean / (np.sqrt(square) + 1e-6)
        return direction
