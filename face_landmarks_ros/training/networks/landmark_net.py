"""The networks that become the feature map, the cascade stages and the local detectors.

Shapes are ``(n, 68, 2)`` in ROI coordinates. Maps are ``(n, channels, side, side)``.
"""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional

from face_landmarks_ros.core.geometry.markup import POINTS

CHANNELS = 32
CROP_SIZE = 96


def precision(device: torch.device, *, bfloat16: bool) -> AbstractContextManager[object]:
    """The context in which convolutions are trained."""
    return torch.autocast(device.type, torch.bfloat16) if bfloat16 else nullcontext()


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
    """A convolutional pyramid: uint8 crops to maps at 1/16, 1/8 and 1/4 of their size.

    One cascade stage reads each map, in that order. The local detectors read the last.
    """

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
        middle = self.to_middle(with_context(middle, self.up_middle(coarse)))
        fine = self.to_fine(with_context(fine, self.up_fine(middle.relu())))
        return self.to_coarse(coarse), middle, fine


def with_context(fine: Tensor, coarse: Tensor) -> Tensor:
    """The ReLU of a map plus one of half its size, whose cells each count for four.

    With the channels last, this is a sum of whole rows, which is far quicker than a resize.
    """
    count, channels, height, _ = coarse.shape
    rows = torch.cat([coarse.permute(0, 2, 3, 1)] * 2, -1).reshape(count, height, 1, -1)
    total = (fine.permute(0, 2, 3, 1).reshape(count, height, 2, -1) + rows).relu()
    return total.reshape(count, 2 * height, -1, channels).permute(0, 3, 1, 2)


def _sample(maps: Tensor, places: Tensor) -> Tensor:
    """Read maps at ``(n, k, 68, 2)`` places, giving ``(n, channels, k, 68)``."""
    return functional.grid_sample(maps, places, align_corners=False)


def _project(features: Tensor, matrices: Tensor) -> Tensor:
    """Apply each point's own matrix to ``(n, inputs, 68)`` features, giving ``(n, outputs, 68)``.

    ONNX Runtime multiplies and sums long rows far quicker than it does 68 small products.
    """
    return (features[:, None] * matrices.permute(2, 1, 0)).sum(2)


def _per_point(inputs: int, outputs: int, gain: float = 1.0) -> nn.Parameter:
    return nn.Parameter(torch.randn(POINTS, inputs, outputs) * gain / inputs**0.5)


def _with_shapes(features: Tensor, shapes: Tensor) -> Tensor:
    return torch.cat([features.mT, shapes], -1).flatten(1)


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
        features = _project(_sample(maps, shapes[:, None]).squeeze(2), self.project)
        step: Tensor = self.step(self.hidden(_with_shapes(features, shapes)).relu())
        return shapes + self.reach * step.reshape(-1, POINTS, 2)


class LocalDetectors(nn.Module):
    """Measures each point by a vote of five places round it, and describes the fit."""

    cross: Tensor

    def __init__(self, *, width: int = 64, per_point: int = 4) -> None:
        super().__init__()
        self.per_point = per_point
        self.cell = 8 / CROP_SIZE
        cross = torch.tensor([[0.0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]])
        self.register_buffer("cross", cross, persistent=False)
        self.vote = _per_point(CHANNELS, 3 + per_point, 0.3)
        self.hidden = nn.Linear(POINTS * (per_point + 4), width)
        self.own_root = _per_point(per_point + 2, 3, 0.1)
        self.shared_root = nn.Linear(width, POINTS * 3)

    def forward(self, maps: Tensor, shapes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the measured shapes, their precision factors and the appearance features Phi.

        A root ``(a, b, c)`` is the matrix ``R = [[a, b], [0, c]]``; the precision is ``R'R``.
        """
        places = len(self.cross)
        seen = _sample(maps, shapes[:, None] + self.cell * self.cross[:, None].repeat(1, POINTS, 1))
        votes = (seen * self.vote[..., 0].T[:, None].repeat(1, places, 1)).sum(1).softmax(1)
        pooled = _project((seen * votes[:, None]).sum(2), self.vote[..., 1:])
        moves, traits = torch.split(pooled, [2, self.per_point], 1)
        moves = moves + self.cross.T @ votes
        measured = shapes + (moves * self.cell).mT

        evidence = torch.cat([traits, moves.detach().abs()], 1)
        appearance = self.hidden(_with_shapes(evidence, shapes)).relu()
        raw = self.shared_root(appearance).reshape(-1, POINTS, 3).mT
        raw = raw + _project(evidence, self.own_root)
        first, _, second = torch.split((raw + 3).clamp(-1, 6).exp(), 1, 1)
        return measured, torch.cat([first, raw[:, 1:2] * first, second], 1).mT, appearance


class LandmarkNet(nn.Module):
    """All the parts that are trained together."""

    def __init__(self) -> None:
        super().__init__()
        self.features = FeatureMap()
        self.stages = nn.ModuleList(Stage(0.2 / 2**index) for index in range(3))
        self.local = LocalDetectors()
        # Not exported: it makes Phi tell the size of the error, and faces from other things.
        self.judge = nn.Linear(self.local.hidden.out_features, 2)
