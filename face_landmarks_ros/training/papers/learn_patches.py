"""Training Wu and Ji's local detectors on patches at the points and away from them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm, trange

from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.pixels import to_crop_pixels
from face_landmarks_ros.training.data.augment import Augmenter, Jitter
from face_landmarks_ros.training.data.dataset import Split
from face_landmarks_ros.training.data.shapes import with_mirrors
from face_landmarks_ros.training.papers.patch_dbm import Layer, learn_dbm
from face_landmarks_ros.training.papers.patch_net import (
    CROP_SIZE,
    PATCH,
    DbmFeatures,
    PatchNet,
    Responses,
    StartSearch,
)
from face_landmarks_ros.training.recipe import PatchDetectors

_VIEWS, _MAX_VIEWS = 4, 7000  # of each photo, and in all
_BATCH = 256
_LEVEL, _BOXED = Jitter(0.03, 0.06, 9.0), Jitter(0.09, 0.09, 14.0)
# Negatives lie between these shares of the pupil distance from their point; no search goes further.
_NEGATIVE = (0.25, 0.7)
_PRETRAINING_PATCHES, _PRETRAINING_SHARE = 60_000, 0.08  # each layer's share of the steps


class Patches(NamedTuple):
    """Patches, as pixels or as fixed descriptors, and what each is to each point's detector."""

    inputs: Tensor  # (n, k), in 16 bits
    labels: Tensor  # (n, 68): 1 for a positive, -1 for a negative and 0 for neither


def fit_responses(net: Responses, split: Split, settings: PatchDetectors, seed: int) -> None:
    """Fit a logistic regression for each point; with ``network``, tune the DBM's layers too."""
    inputs, labels = _patches(net, split, np.random.default_rng(seed))
    some = inputs[torch.randperm(len(inputs))[:_PRETRAINING_PATCHES]].float()
    mean, whiten = some.mean(0), _half_whitening(some)
    for rows in inputs.tensor_split(len(inputs) // 4096 + 1):
        rows[:] = (rows - mean) @ whiten
    layers: list[Layer] = []
    if isinstance(net.descriptor, DbmFeatures):
        steps = int(_PRETRAINING_SHARE * settings.steps) + 1
        layers = learn_dbm((some - mean) @ whiten, settings.layers, steps)
    classifier = nn.Linear(net.descriptor.size, markup.POINTS)
    features = nn.Sequential(*layers).requires_grad_(settings.classifier == "network")
    _classify(features, classifier, Patches(inputs, labels), settings.steps)

    # The graph's layers take the whitening and the centres into their own weights.
    convolutions = [each for each in net.modules() if isinstance(each, nn.Conv2d)]
    learned: list[Layer | nn.Linear] = [*layers, classifier]
    centres = [mean, *(layer.centre for layer in layers)]
    for convolution, layer, centre in zip(convolutions, learned, centres, strict=True):
        weight = layer.weight @ whiten if centre is mean else layer.weight
        bias = layer.bias - weight @ centre
        convolution.load_state_dict({"weight": weight.view_as(convolution.weight), "bias": bias})


def fit_start_search(net: PatchNet, split: Split, start: Array, seed: int) -> None:
    """Draw its candidates: the training shapes, as a detector's ROIs would hold them."""
    search, augment = net.stages[0], Augmenter(np.random.default_rng(seed), [])
    assert isinstance(search, StartSearch)
    shapes = with_mirrors(np.array([photo.shape for photo in split.training.photos]))
    shapes = augment.rng.choice(shapes, search.moves.shape[1])
    rois = [augment.jittered(roi, _BOXED) for roi in regions.aligned_rois(shapes, split.reference)]
    search.moves[:] = torch.from_numpy(
        as_xy(regions.to_roi(shapes, np.array(rois)) - start)
    ).transpose(0, 1)


def _half_whitening(rows: Tensor) -> Tensor:
    """The symmetric matrix that takes the root of each main axis's spread, and scales to 1."""
    variances, axes = torch.linalg.eigh(rows.T.cov())
    gains = (variances + 0.02 * variances.mean()) ** -0.25
    matrix: Tensor = axes * gains @ axes.T / (variances * gains**2).mean().sqrt()
    return matrix


def _classify(features: nn.Module, classifier: nn.Module, patches: Patches, steps: int) -> None:
    """Lower the logistic loss, in which positives and negatives count alike."""
    parameters = [*features.parameters(), *classifier.parameters()]
    optimiser = torch.optim.AdamW(parameters, weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.004, steps, pct_start=0.05)
    for _ in trange(steps, desc="local detectors", mininterval=5):
        rows = torch.randint(len(patches.labels), (_BATCH,))
        labels = patches.labels[rows].float()
        losses = functional.softplus(-labels * classifier(features(patches.inputs[rows].float())))
        loss = [(losses * side).sum() / (side.sum() + 1) for side in (labels > 0, labels < 0)]
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()


@torch.no_grad()
def _patches(net: Responses, split: Split, rng: np.random.Generator) -> Patches:
    augment, photos = Augmenter(rng, split.training.backgrounds), split.training.photos
    inputs, labels = [], []
    drawn = augment.drawn(photos, min(_VIEWS * len(photos), _MAX_VIEWS))
    for index, photo in enumerate(tqdm(drawn, "patches", mininterval=5)):
        roi = augment.jittered(regions.aligned_rois(photo.shape, split.reference), _LEVEL)
        crop, shape, known = augment.view(photo, roi, CROP_SIZE, mirror=bool(index % 2), blinks=0)
        corners, label = _places(to_crop_pixels(shape, CROP_SIZE), rng)
        prepared = net.descriptor.prepare(torch.from_numpy(crop)[None])[0]
        cut = torch.stack([prepared[:, y : y + PATCH, x : x + PATCH] for x, y in corners.tolist()])
        described = cut if isinstance(net.descriptor, DbmFeatures) else net.descriptor(cut)
        inputs.append(described.flatten(1).half())
        labels.append(torch.from_numpy(label * known))
    return Patches(torch.cat(inputs), torch.cat(labels))


def _places(shape: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The top-left corners of a patch on each point and of one away from each, and their labels."""
    pupil_distance = np.abs(np.diff(markup.pupils(shape))).item() + 1
    away = rng.uniform(*_NEGATIVE, len(shape)) * np.exp(2j * np.pi * rng.random(len(shape)))
    centres = np.r_[shape, shape + pupil_distance * away]
    corners = np.rint(as_xy(centres) - PATCH // 2).clip(0, CROP_SIZE - PATCH).astype(int)
    apart = np.abs(((corners + PATCH // 2) @ [1, 1j])[:, None] - shape)
    labels = -(
        (apart >= _NEGATIVE[0] * pupil_distance) & (apart < _NEGATIVE[1] * pupil_distance)
    ).astype(np.int8)
    np.fill_diagonal(labels, apart.diagonal() < 1)  # a point by the crop's edge has no patch
    return corners, labels
