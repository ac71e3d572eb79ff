"""The networks that find faces, and their loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from face_landmarks_ros.training.networks.layers import (
    Level,
    convolution,
    precision,
    standardised,
    with_context,
)
from face_landmarks_ros.training.networks.patches import DetectorBatch


class DetectorNet(nn.Module):
    """``(n, h, w)`` log brightness, with sides that 16 divides, to ``(n, 4, h / 8, w / 8)``.

    Each cell gives a face's logit, its offset in x and y in cells, and its size in octaves above
    the smallest. It detects one octave of sizes, and a pyramid adds more.
    """

    def __init__(self, depth: int = 2) -> None:
        super().__init__()
        self.stem = convolution(1, 32, kernel=7, stride=4)
        self.near = Level(32, 32, 1)
        self.far = Level(32, 64, depth)
        self.up = convolution(64, 32, kernel=1)
        self.merge = convolution(32, 32)
        self.head = nn.Conv2d(32, 4, 1)
        self.head.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 0.5]))

    def forward(self, images: Tensor) -> Tensor:
        near = self.near(self.stem(images[:, None]).relu())
        cells: Tensor = self.head(self.merge(with_context(near, self.up(self.far(near)))).relu())
        return cells


class VerifierNet(nn.Module):
    """``(n, 64, 64)`` uint8 crops round proposals to one cell each, ``(n, 4, 1, 1)``.

    Its offset is from the crop's middle, and its octaves from the size that was proposed.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = convolution(1, 32, kernel=7, stride=4)
        self.levels = nn.Sequential(Level(32, 48, 1), Level(48, 96, 2), Level(96, 128, 0))
        self.head = nn.Conv2d(128, 4, 2)

    def forward(self, crops: Tensor) -> Tensor:
        cells: Tensor = self.head(self.levels(self.stem(standardised(crops)).relu()))
        return cells


class DetectorLoss(nn.Module):
    """A focal loss on the logits, and the absolute error of the faces' places and sizes."""

    def __init__(self, net: DetectorNet | VerifierNet, *, bfloat16: bool) -> None:
        super().__init__()
        self.net = net
        self._bfloat16 = bfloat16

    @torch.no_grad()
    def cells(self, patches: Tensor, device: torch.device) -> Tensor:
        """What the network now makes of some patches, on the CPU."""
        with precision(device, bfloat16=self._bfloat16):
            cells: Tensor = self.net.to(device).eval()(patches.to(device))
        return cells.float().cpu()

    def forward(self, batch: DetectorBatch) -> Tensor:
        with precision(batch.patches.device, bfloat16=self._bfloat16):
            cells = self.net(batch.patches)
        cells = cells.float()
        logits, positive = cells[:, 0], batch.targets[:, 0]
        entropy = functional.binary_cross_entropy_with_logits(logits, positive, reduction="none")
        focal = entropy * (logits.sigmoid() - positive).abs() * batch.counted
        placement = (cells[:, 1:] - batch.targets[:, 1:]).abs().sum(1) * positive
        loss: Tensor = (focal.sum() + 0.5 * placement.sum()) / (2 * len(logits))
        return loss
