"""The networks that become the feature map, the cascade stages and the local detectors.

Shapes are ``(n, 68, 2)`` in ROI coordinates. Maps are ``(n, channels, side, side)``.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from face_landmarks_ros.core.geometry.markup import POINTS
from face_landmarks_ros.training.networks.layers import (
    Level,
    convolution,
    standardised,
    with_context,
)
from face_landmarks_ros.training.recipe import Design

_VISIBILITY_GAIN = 3  # its logits span more than the logarithms of the factors beside them


class FeatureMap(nn.Module):
    """A convolutional pyramid: uint8 crops to maps at 1/16, 1/8 and 1/4 of their size.

    One cascade stage reads each map, in that order. The local detectors read the last.
    """

    def __init__(self, design: Design) -> None:
        super().__init__()
        half, (fine, middle, coarse) = design.half_size_channels, design.channels
        self.stem = convolution(1, half, stride=2) if half else None
        self.down_fine = Level(half or 1, fine, design.depths[0], stride=2 if half else 4)
        self.down_middle = Level(fine, middle, design.depths[1])
        self.down_coarse = Level(middle, coarse, design.depths[2])
        self.to_coarse = convolution(coarse, fine, kernel=1)
        self.up_middle = convolution(coarse, middle, kernel=1)
        self.to_middle = convolution(middle, fine)
        self.up_fine = convolution(fine, fine, kernel=1)
        self.to_fine = convolution(fine, fine)

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        grey = standardised(crops)
        fine = self.down_fine(self.stem(grey).relu() if self.stem else grey)
        middle = self.down_middle(fine)
        coarse = self.down_coarse(middle)
        middle = self.to_middle(with_context(middle, self.up_middle(coarse)))
        fine = self.to_fine(with_context(fine, self.up_fine(middle.relu())))
        return self.to_coarse(coarse), middle, fine


def _sample(maps: Tensor, places: Tensor) -> Tensor:
    """Read maps at ``(n, k, 68, 2)`` places, giving ``(n, channels, k, 68)``."""
    return functional.grid_sample(maps, places, align_corners=False)


def _project(features: Tensor, matrices: Tensor) -> Tensor:
    """Apply each point's own matrix to ``(n, inputs, 68)`` features, giving ``(n, outputs, 68)``.

    ONNX Runtime multiplies and sums long rows far quicker than it does 68 small products.
    PyTorch is the other way round.
    """
    if not torch.compiler.is_exporting():
        return (features.permute(2, 0, 1).contiguous() @ matrices).permute(1, 2, 0)
    return (features[:, None] * matrices.permute(2, 1, 0)).sum(2)


def _per_point(inputs: int, outputs: int, gain: float = 1.0) -> nn.Parameter:
    return nn.Parameter(torch.randn(POINTS, inputs, outputs) * gain / inputs**0.5)


def _with_shapes(features: Tensor, shapes: Tensor) -> Tensor:
    return torch.cat([features.mT, shapes], -1).flatten(1)


class Stage(nn.Module):
    """One step of the cascade, S <- S + R(Phi(I, S)), with one hidden layer as R."""

    def __init__(self, reach: float, channels: int, *, width: int, per_point: int) -> None:
        super().__init__()
        self.reach = reach
        self.project = _per_point(channels, per_point)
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

    def __init__(self, size: int, channels: int, *, width: int, per_point: int) -> None:
        super().__init__()
        self.per_point = per_point
        self.cell = 8 / size
        cross = torch.tensor([[0.0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]])
        self.register_buffer("cross", cross, persistent=False)
        self.vote = _per_point(channels, 3 + per_point, 0.3)
        self.hidden = nn.Linear(POINTS * (per_point + 4), width)
        self.own_root = _per_point(per_point + 2, 4, 0.1)
        self.shared_root = nn.Linear(width, POINTS * 4)

    def forward(self, maps: Tensor, shapes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the measured shapes, their precision factors, Phi, and logits of being visible.

        Factors ``(a, b, c)`` are the matrix ``R = [[a, b], [0, c]]``; the precision is ``R'R``.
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
        raw = self.shared_root(appearance).reshape(-1, POINTS, 4).mT
        raw = raw + _project(evidence, self.own_root)
        first, _, second, _ = torch.split((raw + 3).clamp(-1, 6).exp(), 1, 1)
        factors = torch.cat([first, raw[:, 1:2] * first, second], 1).mT
        return measured, factors, appearance, raw[:, 3] * _VISIBILITY_GAIN


class LandmarkNet(nn.Module):
    """All the parts that are trained together."""

    def __init__(
        self, crop_size: int, features: nn.Module, stages: list[Stage], local: LocalDetectors
    ) -> None:
        super().__init__()
        self.crop_size = crop_size
        self.features = features
        self.stages = nn.ModuleList(stages)
        self.local = local
        # Not exported: it makes Phi tell the size of the error, and faces from other things.
        self.judge = nn.Linear(self.local.hidden.out_features, 2)


def student_net(design: Design) -> LandmarkNet:
    """The network that is exported."""
    size, channels = design.crop_size, design.channels[0]
    stages = [
        Stage(0.2 / 2**index, channels, width=design.stage_width, per_point=design.stage_per_point)
        for index in range(3)
    ]
    local = LocalDetectors(
        size, channels, width=design.local_width, per_point=design.local_per_point
    )
    return LandmarkNet(size, FeatureMap(design), stages, local)
