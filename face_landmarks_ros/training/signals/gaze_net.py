"""The gaze network, its loss and its batches.

Studio pictures have measured gazes, but their heads neither nod nor smile. Ordinary portraits do
both and have no labels, but most look at the lens. So a portrait that the network finds to look at
the lens from side to side, which the studio teaches well, is taken to do so up and down too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.signals.eyes import Eyes
from face_landmarks_ros.core.signals.gaze import HEAD_SHARE
from face_landmarks_ros.labels.signals import Look

_AT_LENS = np.radians(7)  # the spread of the estimates for people who look at the lens
_SHARES = np.array([0.56, 0.29, 0.15])
_PORTRAIT_WEIGHT = 0.5  # more would flatten true looks up and down


class GazeNet(nn.Module):
    """From ``(n, 2, 24, 40)`` pairs of eye crops to what ``read_eyes`` gives for each."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, kernel, stride in (
            (1, 16, 5, 2), (16, 32, 3, 1), (32, 48, 3, 2), (48, 48, 3, 1), (48, 64, 3, 2),
        ):  # fmt: skip
            convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
        self.layers = nn.Sequential(
            *layers, nn.Flatten(), nn.Linear(64 * 3 * 5, 64), nn.ReLU(), nn.Linear(64, 4)
        )

    def forward(self, crops: Tensor) -> Tensor:
        pixels = crops.flatten(0, 1)[:, None].float()
        pixels = pixels - pixels.mean((2, 3), keepdim=True)
        pixels = pixels / (pixels.abs().mean((2, 3), keepdim=True) + 2)
        pairs = self.layers(pixels).float().reshape(-1, 2, 4)
        angles = pairs[..., :2] * torch.tensor([[0.3, 0.3], [-0.3, 0.3]], device=crops.device)
        return torch.cat([angles, 0.001 + 0.998 * pairs[..., 2:].sigmoid()], -1)


class GazeBatch(NamedTuple):
    """Pairs of eyes. A portrait's gaze is zero."""

    crops: Tensor
    head: Tensor
    gaze: Tensor
    shut: Tensor
    measured: Tensor


class GazeLoss(nn.Module):
    """The error of each eye's angles, of their weighted mean, and of how shut each is."""

    def __init__(self, net: GazeNet, *, bfloat16: bool) -> None:
        super().__init__()
        self.net, self._bfloat16 = net, bfloat16

    def forward(self, batch: GazeBatch) -> Tensor:
        with torch.autocast(batch.crops.device.type, torch.bfloat16, self._bfloat16):
            angles, weights, shut = self.net(batch.crops).split([2, 1, 1], -1)
        mean = (angles * weights).sum(1, keepdim=True) / weights.sum(1, keepdim=True)
        errors = (
            torch.cat([angles, mean, mean], 1) + (HEAD_SHARE * batch.head - batch.gaze)[:, None]
        )
        squares = (errors / _AT_LENS).square()
        studio = (squares.sum(-1) + 0.01).sqrt()
        at_lens = (-squares[:, -1:, 0].detach() / 2).exp() * (batch.shut.amax(1, True) == 0)
        portraits = _PORTRAIT_WEIGHT * at_lens * squares[..., 1].log1p()
        lids = nn.functional.binary_cross_entropy(shut[..., 0], batch.shut)
        return torch.where(batch.measured[:, None], studio, portraits).mean() + lids


def gaze_batch(pools: Sequence[Sequence[Look]], rng: np.random.Generator, size: int) -> GazeBatch:
    """Altered views from the studio, from portraits with open eyes, and from the other ones."""
    shares = _SHARES * [bool(pool) for pool in pools]
    drawn = rng.choice(len(pools), size, p=shares / shares.sum())
    looks = [pools[n][int(rng.integers(len(pools[n])))] for n in drawn.tolist()]
    crops = _relit(np.concatenate([_altered(look.eyes, rng) for look in looks]), rng)
    labels = np.array([look[1:] for look in looks], np.float32).transpose(1, 0, 2)
    parts = crops.reshape(size, 2, *crops.shape[1:]), *labels, drawn == 0
    return GazeBatch(*map(torch.from_numpy, parts))


def _altered(eyes: Eyes, rng: np.random.Generator) -> Array:
    """Crops at some resolution, placed as a fit might place them."""
    pixels, right, left = eyes.shrunk(rng.uniform(20, 70)) if rng.random() < 0.6 else eyes
    shifts = rng.normal(0, 0.018 * abs(left - right), 4).view(complex)
    crops = Eyes(pixels, right + shifts[0], left + shifts[1]).crops()
    if rng.random() < 0.25:
        crops = np.array([cv2.GaussianBlur(crop, (5, 5), rng.uniform(0.5, 1.2)) for crop in crops])
    return crops


def _relit(crops: Array, rng: np.random.Generator) -> Array:
    """Crops with another gamma, uneven light and noise."""
    count, height, width = crops.shape
    gamma, noise = np.exp(rng.normal([0, -4.6], [0.35, 0.7], (count, 1, 1, 2))).T.astype(np.float32)
    shades = rng.normal(0, 0.22, (3, 4, count)).astype(np.float32)
    light = np.array([cv2.resize(shade, (width, height)) for shade in shades.transpose(2, 0, 1)])
    pixels = (crops / np.float32(255)) ** gamma.T * np.exp(light)
    pixels += noise.T * rng.standard_normal(crops.shape, np.float32)
    relit: Array = (255 * pixels.clip(0, 1)).astype(np.uint8)
    return relit
