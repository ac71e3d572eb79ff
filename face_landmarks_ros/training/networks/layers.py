"""The building blocks that the networks share."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn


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
    """Shrinks a map, then adds residual convolutions."""

    def __init__(self, inputs: int, outputs: int, depth: int, *, stride: int = 2) -> None:
        super().__init__()
        self.down = convolution(inputs, outputs, kernel=2 * stride - 1, stride=stride)
        self.residuals = nn.ModuleList(convolution(outputs, outputs) for _ in range(depth))

    def forward(self, features: Tensor) -> Tensor:
        shrunk: Tensor = self.down(features).relu()
        for residual in self.residuals:
            shrunk = (shrunk + residual(shrunk)).relu()
        return shrunk


def standardised(crops: Tensor) -> Tensor:
    """uint8 crops as one channel, in which the face has a mean of 0 and a spread of about 1."""
    grey = crops[:, None].float()
    edge = grey.shape[-1] // 4
    face = grey[..., edge:-edge, edge:-edge]
    mean = face.mean((2, 3), keepdim=True)
    spread = (face - mean).abs().mean((2, 3), keepdim=True) + 2
    return ((grey - mean) / spread).clamp(-6, 6)


def with_context(fine: Tensor, coarse: Tensor) -> Tensor:
    """The ReLU of a map plus one of half its size, whose cells each count for four.

    With the channels last, this is a sum of whole rows, which is far quicker than a resize.
    """
    count, channels, height, _ = coarse.shape
    rows = torch.cat([coarse.permute(0, 2, 3, 1)] * 2, -1).reshape(count, height, 1, -1)
    total = (fine.permute(0, 2, 3, 1).reshape(count, height, 2, -1) + rows).relu()
    return total.reshape(count, 2 * height, -1, channels).permute(0, 3, 1, 2)
