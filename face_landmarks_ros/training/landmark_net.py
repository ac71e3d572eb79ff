"""The networks that become the feature map, the cascade stages and the local detectors.

Shapes are ``(n, 68, 2)`` in window coordinates. Maps are ``(n, channels, side, side)``.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from face_landmarks_ros.core.markup import POINTS

# One cascade stage reads each map, in this order. The local detectors read the last.
MAP_NAMES = ("coarse", "middle", "fine")
CHANNELS = 32
CROP_SIZE = 96


def convolution(inputs: int, outputs: int, *, kernel: int = 3, stride: int = 1) -> nn.Module:
    """A convolution with batch normalisation, which the export folds into it."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
    )


class Level(nn.Module):
    """Halves a map, then adds residual convolutions."""

    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        self.down = convolution(inputs, outputs, stride=2)
        self.residuals = nn.ModuleList(convolution(outputs, outputs) for _ in range(depth))

    def forward(self, features: Tensor) -> Tensor:
        halved: Tensor = self.down(features).relu()
        for residual in self.residuals:
            halved = (halved + residual(halved)).relu()
        return halved


class FeatureMap(nn.Module):
    """A convolutional pyramid: uint8 crops to maps at 1/16, 1/8 and 1/4 of their size."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = convolution(1, 16, stride=2)
        self.down_fine = Level(16, CHANNELS, 1)
        self.down_middle = Level(CHANNELS, 64, 1)
        self.down_coarse = Level(64, 96, 2)
        self.to_coarse = convolution(96, CHANNELS, kernel=1)
        self.up_middle = convolution(96, 64, kernel=1)
        self.to_middle = convolution(64, CHANNELS)
        self.up_fine = convolution(CHANNELS, CHANNELS, kernel=1)
        self.to_fine = convolution(CHANNELS, CHANNELS)

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        grey = crops[:, None].float()
        edge = grey.shape[-1] // 4
        face = grey[..., edge:-edge, edge:-edge]
        mean = face.mean((2, 3), keepdim=True)
        spread = (face - mean).abs().mean((2, 3), keepdim=True) + 2
        grey = ((grey - mean) / spread).clamp(-6, 6)

        fine = self.down_fine(self.stem(grey).relu())
        middle = self.down_middle(fine)
        coarse = self.down_coarse(middle)
        middle = self.to_middle((middle + _doubled(self.up_middle(coarse))).relu())
        fine = self.to_fine((fine + _doubled(self.up_fine(middle.relu()))).relu())
        return self.to_coarse(coarse), middle, fine


def _doubled(features: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(features, scale_factor=2.0)
    return doubled


def _sample(maps: Tensor, places: Tensor) -> Tensor:
    """Read maps at ``(n, 68, k, 2)`` places, giving ``(n, 68, k, channels)``."""
    sampled = functional.grid_sample(maps, places, align_corners=False)
    return sampled.permute(0, 2, 3, 1)


def _per_point(inputs: int, outputs: int, gain: float = 1.0) -> nn.Parameter:
    return nn.Parameter(torch.randn(POINTS, inputs, outputs) * gain / inputs**0.5)


def _with_shapes(features: Tensor, shapes: Tensor) -> Tensor:
    return torch.cat([features, shapes], -1).flatten(1)


class Stage(nn.Module):
    """One step of the cascade, S <- S + R(Phi(I, S)), with one hidden layer as R."""

    def __init__(self, reach: float, *, width: int = 192, per_point: int = 6) -> None:
        super().__init__()
        self.reach = reach
        self.project = _per_point(CHANNELS, per_point)
        self.hidden = nn.Linear(POINTS * (per_point + 2), width)
        self.step = nn.Linear(width, 2 * POINTS)
        nn.init.zeros_(self.step.weight)

    def forward(self, maps: Tensor, shapes: Tensor) -> Tensor:
        features = (_sample(maps, shapes[:, :, None]) @ self.project)[:, :, 0]
        step: Tensor = self.step(self.hidden(_with_shapes(features, shapes)).relu())
        return shapes + self.reach * step.reshape(-1, POINTS, 2)


class LocalDetectors(nn.Module):
    """Measures each point by a vote of five places round it, and describes the fit."""

    offsets: Tensor
    own_place: Tensor

    def __init__(self, *, width: int = 64, per_point: int = 4) -> None:
        super().__init__()
        self.per_point = per_point
        self.cell = 8 / CROP_SIZE
        cross = torch.tensor([[0.0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]])
        # Laid out so that ONNX Runtime adds them in long runs, which is much the quickest.
        self.register_buffer("offsets", cross.flatten() * self.cell, persistent=False)
        own_place = functional.pad(cross, (1, per_point)).repeat(POINTS, 1, 1)
        self.register_buffer("own_place", own_place, persistent=False)
        self.vote = _per_point(CHANNELS, 3 + per_point, 0.3)
        self.hidden = nn.Linear(POINTS * (per_point + 4), width)
        self.own_root = _per_point(per_point + 2, 3, 0.1)
        self.shared_root = nn.Linear(width, POINTS * 3)

    def forward(self, maps: Tensor, shapes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the measured shapes, their precision roots and the appearance features Phi.

        A root ``(a, b, c)`` is the matrix ``R = [[a, b], [0, c]]``; the precision is ``R'R``.
        """
        places = torch.cat([shapes] * (len(self.offsets) // 2), -1) + self.offsets
        votes = _sample(maps, torch.unflatten(places, 2, (-1, 2))) @ self.vote
        pooled = votes[..., 0].softmax(-1)[:, :, None] @ (votes + self.own_place)
        _, moves, traits = torch.split(pooled[:, :, 0], [1, 2, self.per_point], -1)
        measured = shapes + moves * self.cell

        evidence = torch.cat([traits, moves.detach().abs()], -1)
        appearance = self.hidden(_with_shapes(evidence, shapes)).relu()
        raw = self.shared_root(appearance).reshape(-1, POINTS, 3)
        raw = raw + (evidence[:, :, None] @ self.own_root)[:, :, 0]
        first, shear, second = torch.split(raw, 1, -1)
        first, second = (((each + 3).clamp(-1, 6)).exp() for each in (first, second))
        return measured, torch.cat([first, shear * first, second], -1), appearance


class LandmarkNet(nn.Module):
    """All the parts that are trained together."""

    def __init__(self) -> None:
        super().__init__()
        self.features = FeatureMap()
        self.stages = nn.ModuleList(Stage(0.2 / 2**index) for index in range(len(MAP_NAMES)))
        self.local = LocalDetectors()
        # Not exported: it makes Phi tell the size of the error, and faces from other things.
        self.judge = nn.Linear(self.local.hidden.out_features, 2)
