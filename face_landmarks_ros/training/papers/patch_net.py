"""Wu and Ji's local detectors: a classifier for each point, on the 25x25 patch at each place."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from face_landmarks_ros.core.geometry.markup import POINTS
from face_landmarks_ros.training.papers import gradients
from face_landmarks_ros.training.recipe import PatchDetectors

# The pupils are about 95 pixels apart in this crop, so a patch is a quarter of that.
CROP_SIZE, PATCH = 289, 25
_STRIDE = 4
# In strides: how far from a point its responses are read, and the spread of their weights.
_SEARCHED, _SPREAD = 8, 2.5
_CANDIDATES = 1500
# Each step of the search for a start: the share of each candidate's move that it tries, and the
# strides over which it blurs the responses.
_STEPS = ((1.0, 5), (0.5, 3), (0.3, 3), (0.15, 3))
_UNSEEN = 0.02  # the least that a point's response counts, so that a hidden one vetoes nothing
_TEMPERATURE = 3.5


class Histograms(nn.Module):
    """HOG with 5x5 cells, or SIFT with its 4x4 overlapping cells under a Gaussian."""

    cells: Tensor

    def __init__(self, *, sift: bool) -> None:
        super().__init__()
        self.prepare = gradients.sift_votes if sift else gradients.hog_votes
        self.bins, count = (gradients.SIFT_BINS, 4) if sift else (gradients.HOG_BINS, 5)
        self.size = self.bins * count**2
        at = (torch.arange(PATCH) + 0.5) * count / PATCH
        apart = (at - (torch.arange(count)[:, None] + 0.5)).abs()
        soft = (1 - apart).relu() * (-2 * (at / count - 0.5) ** 2).exp()
        self.register_buffer("cells", soft if sift else (apart < 0.5).float(), persistent=False)

    def forward(self, votes: Tensor) -> Tensor:
        down = self.cells.repeat(self.bins, 1)[:, None, :, None]
        rows = functional.conv2d(votes, down, stride=(_STRIDE, 1), groups=self.bins)
        across = self.cells.repeat(len(down), 1)[:, None, None]
        return gradients.block_normalised(
            functional.conv2d(rows, across, stride=(1, _STRIDE), groups=len(down))
        )


class DbmFeatures(nn.Module):
    """The upward pass through a Gaussian-binary RBM and the layers of a DBM above it."""

    def __init__(self, layers: tuple[int, ...]) -> None:
        super().__init__()
        self.size = layers[-1]
        upper = (nn.Conv2d(below, above, 1) for below, above in itertools.pairwise(layers))
        self.layers = nn.ModuleList([nn.Conv2d(1, layers[0], PATCH, _STRIDE), *upper])

    @staticmethod
    def prepare(crops: Tensor) -> Tensor:
        """Grey values with zero mean and unit variance over a patch round each."""

        def around(values: Tensor) -> Tensor:
            for size in ((PATCH, 1), (1, PATCH)):
                reach = (size[0] // 2, size[1] // 2)
                values = functional.avg_pool2d(values, size, 1, reach, count_include_pad=False)
            return values

        grey = crops[:, None].float()
        grey = grey - around(grey)
        return (grey / (around(grey.square()) + 16).sqrt()).clamp(-4, 4)

    def forward(self, units: Tensor) -> Tensor:
        for layer in self.layers:
            units = layer(units).sigmoid()
        return units


class Responses(nn.Module):
    """The feature map: each point's logit for the patch at every fourth pixel."""

    def __init__(self, settings: PatchDetectors) -> None:
        super().__init__()
        self.descriptor: Histograms | DbmFeatures = (
            DbmFeatures(settings.layers)
            if settings.features == "dbm"
            else Histograms(sift=settings.features == "sift")
        )
        self.classifier = nn.Conv2d(self.descriptor.size, POINTS, 1)

    def forward(self, crops: Tensor) -> tuple[Tensor]:
        return (self.classifier(self.descriptor(self.descriptor.prepare(crops))),)


def _read(maps: Tensor, places: Tensor) -> Tensor:
    """Each point's own map at its ``(n, 68, k, 2)`` places in the ROI."""
    side, count = maps.shape[-1], places.shape[2]
    grid = places.reshape(-1, 1, count, 2) * (CROP_SIZE / _STRIDE / side)
    own = maps.reshape(-1, 1, side, side)
    values = functional.grid_sample(own, grid, padding_mode="border", align_corners=False)
    return values.reshape(-1, POINTS, count)


class StartSearch(nn.Module):
    """Moves the mean shape to the pose, place and size that the responses of all points favour.

    A search round each point of the mean shape would not reach those of a turned head.
    """

    moves: Tensor  # (68, candidates, 2): from the mean shape to training shapes in inexact ROIs

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("moves", torch.zeros(POINTS, _CANDIDATES, 2), persistent=False)

    def forward(self, maps: Tensor, shapes: Tensor) -> Tensor:
        chances, flat = maps.sigmoid(), self.moves.transpose(0, 1).flatten(1)
        blurred = {
            side: (functional.avg_pool2d(chances, side, 1, side // 2) + _UNSEEN).log()
            for side in dict.fromkeys(side for _, side in _STEPS)
        }
        for share, side in _STEPS:
            scores = _read(blurred[side], shapes[:, :, None] + share * self.moves).sum(1)
            move = (scores / _TEMPERATURE).softmax(1) @ flat
            shapes = shapes + share * move.reshape(-1, POINTS, 2)
        return shapes


class PeakSearch(nn.Module):
    """Measures each point as the weighted middle of its responses near where it is."""

    def forward(self, maps: Tensor, shapes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        step = 2 * _STRIDE / CROP_SIZE
        steps = [step * index for index in range(-_SEARCHED, _SEARCHED + 1)]
        offsets = torch.tensor(list(itertools.product(steps, steps)))
        logits = _read(maps, shapes[:, :, None] + offsets)
        weights = (logits - (offsets / (step * _SPREAD)).square().sum(1) / 2).softmax(-1)
        moves = weights @ offsets

        x, y = (offsets - moves[:, :, None]).unbind(-1)
        xx, xy, yy = ((weights * each).sum(-1) for each in (x * x, x * y, y * y))
        xx, yy = xx + step**2 / 4, yy + step**2 / 4
        first = (xx - xy * xy / yy).rsqrt()
        factors = torch.stack([first, -first * xy / yy, yy.rsqrt()], -1)
        appearance = torch.cat([(weights * logits).sum(-1), moves.abs().sum(-1) / step], 1)
        return shapes + moves, factors, appearance


class PatchNet(nn.Module):
    """The responses and the searches in them. The one for a start takes the cascade's place."""

    def __init__(self, settings: PatchDetectors) -> None:
        super().__init__()
        self.features = Responses(settings)
        self.stages = nn.ModuleList([StartSearch()])
        self.local = PeakSearch()
