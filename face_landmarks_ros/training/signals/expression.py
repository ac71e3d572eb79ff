"""Learning blendshape weights from real resting faces that a head model sets in motion.

Real faces bring our mark-up, its errors and the variety of people; the head model brings only each
blendshape's movement. Labelled smiles, lids and lips then set the scale of their own weights.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.signals.expression import (
    REGRESSED,
    SMILES,
    ExpressionModel,
    Regression,
    features,
)
from face_landmarks_ros.evaluation.expression import OPEN_EYE, is_at_rest, lifted, lip_gap
from face_landmarks_ros.labels.signals import Blendshapes
from face_landmarks_ros.training.data.heads import moved_heads
from face_landmarks_ros.training.data.shapes import principal_axes

_INPUTS, _HIDDEN = 70, 128
_BATCH, _LABELS, _HEADS_A_STEP = 256, 24, 20
_OPEN_READ_AS_SHUT = 1.5  # percent
_NARROW_LIPS, _WIDE_LIPS = 0.12, 0.3
_NOISE = 0.0004  # metres
_TURN = np.radians([13, 13, 0])
# A label says on which side of 0.5 a weight lies. This gain leaves its size to the head model.
_LABEL_GAIN = 3.0
_LABEL_WEIGHT, _LABEL_NOISE = 0.03, 0.25


class _Labels(NamedTuple):
    """Fitted shapes for which the mean of some outputs lies on one side of 0.5."""

    shapes: Array
    outputs: list[int]
    side: float


def _moved_shapes(
    resting: list[Face], model: Blendshapes, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The shapes of resting faces with random expressions and turns, and their weights."""
    heads, rotations = map(np.array, zip(*map(lifted, resting), strict=True))
    heads, weights, chosen = moved_heads(heads, model, count, rng)
    turns = Rotation.from_rotvec(rng.normal(0, _TURN, (count, 3))).as_matrix() @ rotations[chosen]
    seen = (heads @ turns.transpose(0, 2, 1))[..., :2]
    seen += rng.normal(0, _NOISE, seen.shape)
    parts = np.array([[name.startswith(whole) for whole in REGRESSED] for name in model.names])
    return as_complex(seen), (weights @ parts / parts.sum(0)).astype(np.float32)


def learn_expression(
    model: Blendshapes,
    portraits: list[tuple[Face, bool]],
    labelled: list[tuple[Face, Array]],
    steps: int,
    seed: int,
) -> ExpressionModel:
    """Learn from fitted faces with whether they smile, and from others with their true shapes."""
    shapes = as_complex([face.points for face, _ in portraits])
    smiling = np.array([smiles for _, smiles in portraits])
    plain = [face for face, smiles in portraits if not smiles]
    resting = list(filter(is_at_rest, plain)) or plain
    fitted, truth = as_complex([face.points for face, _ in labelled]), [t for _, t in labelled]
    lips, jaw = lip_gap(np.array(truth)), [REGRESSED.index("jawOpen")]
    labels = [
        _Labels(shapes[smiling], SMILES, 1.0),
        _Labels(shapes[~smiling], SMILES, 0.0),
        _Labels(fitted[lips > _WIDE_LIPS], jaw, 1.0),
        _Labels(fitted[lips < _NARROW_LIPS], jaw, 0.0),
    ]
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    heads = _moved_shapes(resting, model, _HEADS_A_STEP * steps, rng)
    regression = _regress(*heads, [each for each in labels if len(each.shapes)], steps)

    smiles, openings = regression(shapes)[:, SMILES], markup.eye_openings(shapes)
    slope, unsmiling = np.polyfit(smiles.ravel(), openings.ravel(), 1)
    narrowing = np.array(np.clip(-slope / unsmiling, 0, 0.5))
    openings = markup.eye_openings(fitted) / (1 - narrowing * regression(fitted)[:, SMILES])
    # Shut eyes are few, and fitted too well where the networks have learned them. So the
    # threshold comes from the open ones.
    open_eyes = openings[markup.eye_openings(np.array(truth)) > OPEN_EYE]
    threshold, usual = np.percentile(open_eyes, [_OPEN_READ_AS_SHUT, 50])
    return ExpressionModel(regression, np.array([threshold / 3, threshold, usual]), narrowing)


def _regress(shapes: Array, weights: Array, labels: list[_Labels], steps: int) -> Regression:
    """Fit the network to shapes with weights and to labels, each also in a mirror."""
    opposite = [REGRESSED.index(_opposite(name)) for name in REGRESSED]
    targets = torch.from_numpy(np.r_[weights, weights[:, opposite]])
    mean, axes, spreads = principal_axes(features(_with_mirrors(shapes[:10_000])), _INPUTS)
    encode = axes / np.sqrt(spreads * spreads[8])
    inputs, *real = (
        torch.from_numpy((features(_with_mirrors(each)) - mean) @ encode)
        for each in (shapes, *(label.shapes for label in labels))
    )
    sizes = (_INPUTS, _HIDDEN, _HIDDEN, len(REGRESSED))
    first, second, output = map(nn.Linear, sizes, sizes[1:])
    net = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), output)
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.006, steps, pct_start=0.1)
    for _ in range(steps):
        drawn = torch.randint(len(inputs), (_BATCH,))
        told = torch.cat([each[torch.randint(len(each), (_LABELS,))] for each in real])
        logits = net(torch.cat([inputs[drawn], told + _LABEL_NOISE * torch.randn_like(told)]))
        loss = cross_entropy(logits[:_BATCH], targets[drawn])
        for label, own in zip(labels, logits[_BATCH:].split(_LABELS), strict=True):
            sharp = _LABEL_GAIN * own[:, label.outputs].mean(1)
            loss += _LABEL_WEIGHT * cross_entropy(sharp, torch.full_like(sharp, label.side))
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    matrix, bias, *later = (each.detach().numpy().T.copy() for each in net.parameters())
    return Regression(encode @ matrix, bias - mean @ encode @ matrix, *later)


def _with_mirrors(shapes: Array) -> Array:
    return np.concatenate([shapes, markup.mirrored(shapes)])


def _opposite(name: str) -> str:
    return name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left")
