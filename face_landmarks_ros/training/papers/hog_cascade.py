"""The multiple-pose paper's cascade: HOG round each point, and linear least-squares stages.

Each stage reads and steps in the frame of the present shape. So one regression serves starts of
every roll and size, and has only their yaw, pitch and expression to tell apart.
"""

import itertools

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.geometry.markup import POINTS
from face_landmarks_ros.training.papers import gradients

CROP_SIZE = 128
# The points that are described. The patches of the others would lie almost on theirs.
DESCRIBED = np.r_[0:17:2, 17:22:2, 22:27:2, 27, 30, 31:36:2, 36:58:3, 62, 66]
_BLOCK = 3  # cells across the patch of a point
_FEATURES = len(DESCRIBED) * _BLOCK**2 * gradients.SIFT_BINS
_APPEARANCE = 64


class HogMaps(nn.Module):
    """For each size of cell, the histogram of a cell at every second pixel."""

    def __init__(self, cells: tuple[int, ...]) -> None:
        super().__init__()
        places = torch.arange(0, CROP_SIZE, 2)
        apart = (places[:, None] - places).abs()
        # The share of each pair of pixels in each cell. Products with these beat pooling for speed.
        self.windows = [((cell + 2 - 2 * apart) / 4).clamp(0, 1) for cell in cells]

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        votes = functional.avg_pool2d(gradients.sift_votes(crops.float().sqrt()), 2)
        return tuple(window @ (votes @ window) for window in self.windows)


class Descriptor(nn.Module):
    """Phi: a normalised block of cells round each described point, turned and sized as the shape.

    ``cell`` is in pixels, for a shape of the size of the upright ``reference``.
    """

    def __init__(self, reference: Array, cell: int) -> None:
        super().__init__()
        centred = reference - reference.mean()
        axes = as_xy(np.array([centred, 1j * centred, -1j * centred, centred]))
        self.to_frame = torch.from_numpy(axes.reshape(4, -1).T / np.square(axes[0]).sum())
        steps = [(index - _BLOCK // 2) * cell * 2 / CROP_SIZE for index in range(_BLOCK)]
        self.offsets = torch.tensor([(x, y) for y, x in itertools.product(steps, steps)])
        angles = torch.arange(gradients.SIFT_BINS) * 2 * torch.pi / gradients.SIFT_BINS
        self.directions = torch.stack([angles.cos(), angles.sin()], 1)
        self.points = torch.from_numpy(DESCRIBED)

    def frames(self, shapes: Tensor) -> Tensor:
        """The ``(n, 2, 2)`` turns with scaling that take the reference's rows to the shapes'."""
        return (shapes.flatten(1) @ self.to_frame).reshape(-1, 2, 2)

    def forward(self, maps: Tensor, shapes: Tensor) -> Tensor:
        frames = self.frames(shapes)
        places = shapes[:, None, self.points] + (self.offsets @ frames)[:, :, None]
        cells = functional.grid_sample(maps, places, align_corners=False).flatten(2)
        # Each bin of the shape's frame lies between two of the crop's.
        across, down = (self.directions @ frames)[:, None, :, None].unbind(-1)
        mixing = gradients.signed_votes(across, down)[..., 0].transpose(1, 2)
        blocks = (mixing @ cells).reshape(-1, _FEATURES // len(DESCRIBED), len(DESCRIBED))
        return gradients.block_normalised(blocks).flatten(1)


class LinearStage(nn.Module):
    """S <- S + R Phi(I, S)."""

    def __init__(self, reference: Array, cell: int) -> None:
        super().__init__()
        self.describe = Descriptor(reference, cell)
        self.step = nn.Linear(_FEATURES, 2 * POINTS)

    def forward(self, maps: Tensor, shapes: Tensor) -> Tensor:
        return self.moved(shapes, self.describe(maps, shapes))

    def moved(self, shapes: Tensor, features: Tensor) -> Tensor:
        """The shapes after the step that their features call for."""
        steps: Tensor = self.step(features).reshape(-1, POINTS, 2)
        return shapes + steps @ self.describe.frames(shapes)


class HogAppearance(nn.Module):
    """Takes the place of the local detectors: moves no point, and gives what Psi reads of Phi."""

    def __init__(self, reference: Array, cell: int) -> None:
        super().__init__()
        self.describe = Descriptor(reference, cell)
        self.components = nn.Linear(_FEATURES, _APPEARANCE)

    def forward(self, maps: Tensor, shapes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        factors = shapes[..., :1] * 0 + torch.tensor([1.0, 0, 1])
        return shapes.clone(), factors, self.components(self.describe(maps, shapes))


class HogNet(nn.Module):
    """The feature maps, a stage for each, and the description of a fit."""

    def __init__(self, reference: Array, cells: tuple[int, ...]) -> None:
        super().__init__()
        self.features = HogMaps(cells)
        self.stages = nn.ModuleList(LinearStage(reference, cell) for cell in cells)
        self.local = HogAppearance(reference, cells[-1])
