"""3D heads from a head model: fitted to labelled shapes, and set in motion at random."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from face_landmarks_ros.core.arrays import Array, as_complex, as_flat
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.labels.signals import Blendshapes

_ACTIVE = 0.1  # the chance that a blendshape takes part in a head's expression
_COMMON = {"mouthSmile": 0.3, "jawOpen": 0.3}
_ONE_SIDED = 0.25
_IDENTITIES = 40  # that are fitted
_EXPRESSION_SPREAD = 0.25
# Metres by which a label misses the model's point. The jaw's follow the outline, not the skull.
_MISFIT = np.where(np.arange(markup.POINTS) < markup.JAW.stop, 0.005, 0.002)
_ROUNDS, _POSE_ROUNDS = 7, 3


class MovedHeads(NamedTuple):
    """New people with random expressions."""

    heads: Array  # (n, 68, 3)
    weights: Array  # (n, blendshapes)
    sources: Array  # (n,) for each, the index of a resting head that it was made from


def moved_heads(
    resting: Array, model: Blendshapes, count: int, rng: np.random.Generator
) -> MovedHeads:
    """Real people's resting heads, in metres and square to the camera, moved by the model."""
    chosen = rng.integers(len(resting), size=count)
    # Blends that keep the spread make new people, so that the few are not learned by heart.
    mean, blend = resting.mean(0), rng.uniform(0, np.pi / 2, (count, 1, 1))
    first, second = (resting - mean)[[chosen, rng.permutation(chosen)]]
    heads = mean + np.cos(blend) * first + np.sin(blend) * second
    # One picture tells nothing of a person's depths, so those vary in full.
    people = rng.standard_normal((count, len(model.identities)))
    heads += np.tensordot(people, model.identities, 1) * [0.3, 0.3, 1]
    weights = _random_weights(model.names, count, rng)
    return MovedHeads(heads + np.tensordot(weights, model.moves, 1), weights, chosen)


@dataclass(frozen=True)
class FittedHeads:
    """A head for each of some shapes, which shows exactly that shape at its own angles."""

    heads: Array  # (n, 68, 3) metres, square to the camera
    resting: Array  # the same without their expressions
    angles: Array  # (n, 2) pitch and yaw, in radians
    offsets: Array  # (terms, 68): where the labellers put the model's points, by the angles

    def seen(self, heads: Array, angles: Array) -> Array:
        """The shapes, in metres, that the labellers would give heads at some angles."""
        turned = heads @ _rotations(angles).transpose(0, 2, 1)
        shapes: Array = as_complex(turned[..., :2]) + _terms(angles) @ self.offsets
        return shapes.astype(np.complex64)


def fit_heads(shapes: Array, model: Blendshapes) -> FittedHeads:
    """Fit the model, seen from afar, to ``(n, 68)`` upright shapes by Gauss-Newton steps."""
    identities = model.identities[:_IDENTITIES]
    basis = np.concatenate([identities, _EXPRESSION_SPREAD * model.moves]).astype(np.float32)
    heads, weights = (
        np.tile(model.neutral, (len(shapes), 1, 1)),
        np.zeros((len(shapes), len(basis))),
    )
    angles = np.zeros((len(shapes), 2))
    fit = FittedHeads(heads, heads, angles, 0 * _terms(angles).T @ shapes)
    for number in range(_ROUNDS):
        used = len(basis) * (number >= _POSE_ROUNDS)
        for rows in np.array_split(np.arange(len(shapes)), len(shapes) // 256 + 1):
            seen = fit.seen(heads[rows], angles[rows])
            turns = [
                (fit.seen(heads[rows], angles[rows] + d) - seen) * 100 for d in np.eye(2) / 100
            ]
            moves = basis[:used].reshape(-1, 3) @ _rotations(angles[rows])[:, :2].transpose(0, 2, 1)
            slopes = np.concatenate(
                [
                    as_complex(moves).reshape(len(rows), used, markup.POINTS),
                    np.stack([*turns, seen, 1j * seen, seen**0, 1j * seen**0], 1),
                ],
                1,
            )
            step = _step(slopes, _misfits(shapes[rows], seen), weights[rows, :used])
            weights[rows, :used] += step[:, :used]
            angles[rows] += step[:, used : used + 2].clip(-0.6, 0.6)
        heads[:] = model.neutral + np.tensordot(weights, basis, 1)
        if used:
            terms, misfits = _terms(angles), _misfits(shapes, fit.seen(heads, angles))
            fit.offsets[:] += np.linalg.solve(
                terms.T @ terms + np.eye(terms.shape[1]), terms.T @ misfits
            )
    misfits = as_flat(_misfits(shapes, fit.seen(heads, angles))).reshape(len(shapes), -1, 2)
    heads += misfits @ _rotations(angles)[:, :2]
    expressions = np.tensordot(weights[:, len(identities) :], basis[len(identities) :], 1)
    return replace(fit, resting=heads - expressions)


def _step(slopes: Array, misfits: Array, weights: Array) -> Array:
    """The least-squares step, with a standard normal prior on the first parameters."""
    scaled, used = as_flat(slopes / _MISFIT), weights.shape[1]
    prior = np.diag(np.where(np.arange(slopes.shape[1]) < used, 1, 1e-3))
    pull = scaled @ as_flat(misfits / _MISFIT)[..., None]
    pull[:, :used, 0] -= weights
    step: Array = np.linalg.solve(scaled @ scaled.transpose(0, 2, 1) + prior, pull)[..., 0]
    return step


def _misfits(shapes: Array, seen: Array) -> Array:
    """How far shapes lie from the model's, once shifted, turned and scaled on to them."""
    weights = _MISFIT**-2 / (_MISFIT**-2).sum()
    theirs, ours = (each - (each @ weights)[:, None] for each in (shapes, seen))
    axes = (theirs * ours.conj()) @ weights / (np.abs(ours) ** 2 @ weights)
    misfits: Array = theirs / axes[:, None] - ours
    return misfits


def _rotations(angles: Array) -> Array:
    matrices: Array = Rotation.from_euler("xy", angles).as_matrix().astype(np.float32)
    return matrices


def _terms(angles: Array) -> Array:
    pitch, yaw = np.sin(angles).T
    return np.stack([yaw**0, yaw, np.abs(yaw), yaw * np.abs(yaw), pitch, pitch * yaw], 1)


def _random_weights(names: list[str], count: int, rng: np.random.Generator) -> Array:
    """A few blendshapes for each head, mostly alike on both sides."""
    weights = np.zeros((count, len(names)))
    stems = [name.removesuffix("Left").removesuffix("Right") for name in names]
    for stem in dict.fromkeys(stems):
        sides = [index for index, each in enumerate(stems) if each == stem]
        drawn = rng.uniform(0, 1.15, (count, len(sides))).clip(0, 1)
        one_sided = rng.random((count, 1)) < (1 if stem in ("jaw", "mouth") else _ONE_SIDED)
        one = np.arange(len(sides)) == rng.integers(len(sides), size=(count, 1))
        active = rng.random((count, 1)) < _COMMON.get(stem, _ACTIVE)
        weights[:, sides] = active * np.where(one_sided, drawn * one, drawn[:, :1])
    if "mouthClose" in names:  # it only undoes the lips' part in an open jaw
        weights[:, names.index("mouthClose")] *= weights[:, names.index("jawOpen")]
    return weights * (rng.random((count, 1)) > 0.15)
