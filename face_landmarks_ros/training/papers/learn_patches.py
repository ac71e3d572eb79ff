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
from face_landmarks_ros.training.estimators.pose_dbm import contrastive_divergence
from face_landmarks_ros.training.papers.patch_net import CROP_SIZE, PATCH, DbmFeatures, Responses
from face_landmarks_ros.training.recipe import PatchDetectors

_MAX_VIEWS = 3000
_BATCH = 256
_LEVEL = Jitter(0.03, 0.06, 9.0)
# Negatives lie between these shares of the pupil distance from their point; no search goes further.
_NEGATIVE = (0.25, 0.65)
_PRETRAINING_PATCHES = 60_000


class Patches(NamedTuple):
    """Patches, as pixels or as fixed descriptors, and what each is to each point's detector."""

    inputs: Tensor  # (n, channels, side, side), in 16 bits
    labels: Tensor  # (n, 68): 1 for a positive, -1 for a negative and 0 for neither


def fit_responses(net: Responses, split: Split, settings: PatchDetectors, seed: int) -> None:
    """Fit a logistic regression for each point; with ``network``, tune the DBM's layers too."""
    rng = np.random.default_rng(seed)
    patches = _patches(net, split, rng)
    layers: list[nn.Module] = [net.classifier]
    if isinstance(net.descriptor, DbmFeatures):
        _pretrain(net.descriptor, patches.inputs, rng, settings.steps)
        layers.insert(0, net.descriptor.requires_grad_(settings.classifier == "network"))
    model = nn.Sequential(*layers)
    groups = [{"params": layer.parameters(), "lr": 0.002} for layer in layers]
    groups[-1]["lr"] = 0.01 if len(layers) > 1 else 0.2
    optimiser = torch.optim.Adam(groups, fused=True)
    decay = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, settings.steps)
    for _ in trange(settings.steps, desc="local detectors", mininterval=5):
        rows = torch.from_numpy(rng.integers(len(patches.labels), size=_BATCH))
        labels = patches.labels[rows].float()
        losses = functional.softplus(-labels * model(patches.inputs[rows].float()).flatten(1))
        loss = sum((losses * side).sum() / (side.sum() + 1) for side in (labels > 0, labels < 0))
        optimiser.zero_grad()
        torch.autograd.backward(loss + 1e-6 * net.classifier.weight.square().sum() / markup.POINTS)
        optimiser.step()
        decay.step()


@torch.no_grad()
def _patches(net: Responses, split: Split, rng: np.random.Generator) -> Patches:
    augment, photos = Augmenter(rng, split.training.backgrounds), split.training.photos
    inputs, labels = [], []
    drawn = augment.drawn(photos, min(2 * len(photos), _MAX_VIEWS))
    for index, photo in enumerate(tqdm(drawn, "patches", mininterval=5)):
        roi = augment.jittered(regions.aligned_rois(photo.shape, split.reference), _LEVEL)
        crop, shape, known = augment.view(photo, roi, CROP_SIZE, mirror=bool(index % 2), blinks=0)
        corners, label = _places(to_crop_pixels(shape, CROP_SIZE), rng)
        prepared = net.descriptor.prepare(torch.from_numpy(crop)[None])[0]
        cut = torch.stack([prepared[:, y : y + PATCH, x : x + PATCH] for x, y in corners.tolist()])
        inputs.append(
            (cut if isinstance(net.descriptor, DbmFeatures) else net.descriptor(cut)).half()
        )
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


@torch.no_grad()
def _pretrain(dbm: DbmFeatures, patches: Tensor, rng: np.random.Generator, steps: int) -> None:
    """Train each layer as an RBM on the units of the one below."""
    units = patches[:_PRETRAINING_PATCHES].flatten(1).float().numpy()
    epochs = max(1, steps * 64 // len(units))
    for index, layer in enumerate(tqdm(dbm.layers, "DBM layers")):
        assert isinstance(layer, nn.Conv2d)
        assert layer.bias is not None
        rate = 0.05 if index else 0.002
        rbm = contrastive_divergence(
            units, layer.out_channels, rng, epochs, binary=index > 0, rate=rate, spread=0.01
        )
        layer.weight[:] = torch.from_numpy(rbm.w3.T).reshape(layer.weight.shape)
        layer.bias[:] = torch.from_numpy(rbm.b)
        units = rbm.hidden(units, units[:, :0])
