"""The RBM against exact enumeration of a tiny model, with x integrated on a grid."""

import itertools
from dataclasses import fields, replace

import numpy as np
import pytest

from face_landmarks_ros.core.arrays import sigmoid
from face_landmarks_ros.core.shape_model.chains import Chains, Sampler
from face_landmarks_ros.core.shape_model.rbm import BinaryRbm, Rbm, State

learning = pytest.importorskip("face_landmarks_ros.training.estimators.rbm")
ShapeModel = pytest.importorskip("face_landmarks_ros.training.recipe").ShapeModel

RNG = np.random.default_rng(1)
SHAPES = {
    "wx": (2, 3),
    "wy": (2, 3),
    "wh": (2, 3),
    "w2": (2, 2),
    "cx": 2,
    "cy": 2,
    "b1": 2,
    "b2": 2,
}
RBM = Rbm(
    **{name: RNG.normal(0, 0.6, shape) for name, shape in SHAPES.items()},
    precision=np.array([1.2, 0.8]),
)
BASIS, MEASURED = RNG.normal(0, 0.7, (3, 2)), RNG.normal(size=3)


def padded(rows):
    """As many rows as a shape has coordinates."""
    return np.concatenate([rows, np.zeros((136 - len(rows), *rows.shape[1:]), rows.dtype)])


EVIDENCE = RBM.evidence(padded(BASIS)[None], padded(MEASURED)[None])
BITS = np.array(list(itertools.product([0.0, 1.0], repeat=6)))
HIDDEN = BITS[:, :2], BITS[:, 2:4], BITS[:, 4:]
GRID = np.array(list(itertools.product(np.linspace(-8, 8, 65), repeat=2)))
X = np.array([0.4, -0.9])


def weight(rbm, x, y, h1, h2):
    """exp(-E), written out from the energy alone."""
    three_way = np.einsum("...i,...j,...k,if,jf,kf->...", x, y, h1, rbm.wx, rbm.wy, rbm.wh)
    linear = np.einsum("...i,il,...l->...", x, rbm.w2, h2)
    linear = linear + x @ rbm.cx + y @ rbm.cy + h1 @ rbm.b1 + h2 @ rbm.b2
    quadratic = x**2 @ rbm.precision + ((MEASURED - x @ BASIS.T) ** 2).sum(-1)
    return np.exp(three_way + linear - quadratic / 2)


def joint(rbm):
    return weight(rbm, GRID[:, None], *HIDDEN)


@pytest.mark.parametrize("state", range(0, 64, 7))
def test_the_binary_conditionals_are_exact(state):
    y, h1, _ = (units[state] for units in HIDDEN)
    computed = sigmoid(np.r_[RBM.y_logits(X, h1), RBM.h1_logits(X, y), RBM.h2_logits(X)])
    weights = weight(RBM, X, *HIDDEN)
    for unit in range(6):
        rest_same = np.delete(BITS[state] == BITS, unit, 1).all(1)
        exact = np.average(BITS[rest_same, unit], weights=weights[rest_same])
        assert computed[unit] == pytest.approx(exact)


@pytest.mark.parametrize("state", range(0, 64, 9))
def test_the_conditional_of_x_is_exact(state):
    weights = joint(RBM)[:, state]
    top_down, noises = RBM.top_down(*(units[state] for units in HIDDEN)), np.eye(139, 138)
    *moved, mean = RBM.sample_x(top_down, EVIDENCE, noises)[0][0]  # it is linear in its noise
    covariance = np.cov(GRID.T, aweights=weights, bias=True)
    assert mean == pytest.approx(np.average(GRID, 0, weights), abs=1e-5)
    assert (moved - mean).T @ (moved - mean) == pytest.approx(covariance, abs=1e-5)


def after_frames(rbm, evidence, frames):
    sampler, chains = Sampler(rbm, 20000), [Chains()]
    return [sampler.infer(evidence, chains) for _ in range(frames)][-1]


def test_new_chains_make_several_sweeps_and_kept_ones_one_each():
    sampler, alone, together = Sampler(RBM, 8), Chains(), [Chains(), Chains()]
    pair = RBM.evidence(EVIDENCE.basis.repeat(2, 0), [[-1], [1]] * padded(MEASURED))
    for frame in range(3):
        assert sampler.infer(pair, together)[1:] == pytest.approx(sampler.infer(EVIDENCE, [alone]))
        assert alone.sweeps == 4 + frame


def test_kept_chains_go_on_from_their_state():
    sampler, ones = Sampler(RBM, 8), np.ones((1, 8, 2))
    on, off = (sampler.infer(EVIDENCE, [Chains(State(*[u] * 4), 9)]) for u in (ones, 0 * ones))
    assert np.abs(on - off).max() > 0.1


def test_gibbs_sampling_finds_the_exact_posterior_mean():
    inferred = after_frames(RBM, EVIDENCE, 20)
    assert inferred[0] == pytest.approx(np.average(GRID, 0, joint(RBM).sum(1)), abs=0.01)


def numeric_slopes(function):
    slopes = {}
    for name in (field.name for field in fields(RBM)):
        value = getattr(RBM, name)
        steps = 1e-5 * np.eye(value.size).reshape(-1, *value.shape)
        ends = [
            [function(replace(RBM, **{name: value + s * step})) for s in (1, -1)] for step in steps
        ]
        slopes[name] = (np.subtract(*np.transpose(ends)) / 2e-5).reshape(value.shape)
    return slopes


def assert_close(computed, exact, tolerance):
    assert computed.keys() == exact.keys()
    for name in exact:
        assert computed[name] == pytest.approx(exact[name], abs=tolerance), name


def test_the_gradient_for_complete_data_is_exact():
    y = np.array([1.0, 0.0])
    given = (HIDDEN[0] == y).all(1)
    exact = numeric_slopes(lambda rbm: np.log(weight(rbm, X, *HIDDEN)[given].sum()))
    state = learning.data_expectation(RBM, X[None], y[None])
    assert_close(learning.energy_slopes(RBM, state, MEASURED), exact, 1e-6)


def test_the_mean_field_gradient_for_incomplete_data_is_close():
    exact = numeric_slopes(lambda rbm: np.log(weight(rbm, X, *HIDDEN).sum()))
    state = learning.data_expectation(RBM, X[None], np.full((1, 2), np.nan))
    assert state.y == pytest.approx(sigmoid(RBM.y_logits(state.x, state.h1)), abs=1e-4)
    assert_close(learning.energy_slopes(RBM, state, MEASURED), exact, 0.03)


def test_the_chains_estimate_the_gradient_of_the_partition_function():
    exact = numeric_slopes(lambda rbm: np.log(joint(rbm).sum()))
    rng = np.random.default_rng(0)
    state = RBM.first_state(RBM.noise(rng, 1, 40_000))
    for _ in range(20):
        state, _ = RBM.sweep(state, EVIDENCE, RBM.noise(rng, 1, 40_000))
    assert_close(learning.energy_slopes(RBM, state, MEASURED), exact, 0.015)


def test_learning_on_both_kinds_of_data_raises_the_exact_likelihood():
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=(512, 1))
    x = ((2 * side - 1) * [1.0, 1.0] + rng.normal(0, 0.3, (512, 2))).astype(np.float32)
    y = np.where(np.arange(512)[:, None] % 2, np.c_[side, 1 - side], np.nan).astype(np.float32)
    basis = 0.3 * np.eye(2, dtype=np.float32)
    measured = (x @ basis + rng.normal(size=x.shape)).astype(np.float32)

    def likelihood(rbm):
        def prior(points):
            flat = np.exp(((MEASURED - points @ BASIS.T) ** 2).sum(-1) / 2)
            return weight(rbm, points[:, None], *HIDDEN).sum(1) * flat

        fit = np.exp(-((measured[:, None] - GRID @ basis) ** 2).sum(-1) / 2)
        return np.mean(np.log(prior(x)) - np.log(fit @ prior(GRID)))

    rbm = Rbm(
        **learning.random_top(rng, 2, 2, ShapeModel(h1=2, factors=3, h2=2)),
        precision=np.ones(2, "f"),
    )
    before = likelihood(rbm)
    data = learning.RbmData(x, y, padded(measured.T).T, np.zeros(512, int), padded(basis)[None])
    learning.learn_rbm(rbm, data, rng, 500)
    assert likelihood(rbm) > before + 0.2


def test_the_papers_binary_model_infers_its_exact_posterior_mean():
    top = {name: getattr(RBM, name) for name in SHAPES}
    rbm, m = BinaryRbm(**top, w1=np.array([[1.0, -2], [0.5, 1]])), np.array([1.0, 0.3])
    x = np.array(list(itertools.product([0.0, 1.0], repeat=2)))
    quadratic = x**2 @ RBM.precision + ((MEASURED - x @ BASIS.T) ** 2).sum(-1)
    weights = weight(RBM, x[:, None], *HIDDEN).sum(1) * np.exp(quadratic / 2 + x @ (m @ rbm.w1))
    inferred = after_frames(rbm, rbm.evidence(m[None]), 20)
    assert inferred[0] == pytest.approx(np.average(x, 0, weights), abs=0.01)
