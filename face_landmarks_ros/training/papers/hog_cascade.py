"""The multiple-pose paper's cascade: HOG round each point, and linear least-squares stages."""

import itertools

import numpy as np
import scipy.linalg
import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from face_landmarks_ros.core.alignment.cascade import Starts
from face_landmarks_ros.core.arrays import Array, as_flat, as_xy
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.markup import POINTS
from face_landmarks_ros.training.data.augment import Augmenter, Jitter
from face_landmarks_ros.training.data.dataset import Split
from face_landmarks_ros.training.data.shapes import with_mirrors
from face_landmarks_ros.training.papers.gradients import HOG_BINS, block_normalised, hog_votes
from face_landmarks_ros.training.recipe import HogCascade

CROP_SIZE = 128
_BLOCK = 3  # cells across the patch of a point
_FEATURES = POINTS * _BLOCK**2 * HOG_BINS
_APPEARANCE = 256
_MAX_VIEWS = 40_000
_BOXED = Jitter(0.08, 0.08, 8.0)


class HogMaps(nn.Module):
    """For each size of cell, the histogram of a cell at every second pixel."""

    def __init__(self, cells: tuple[int, ...]) -> None:
        super().__init__()
        self.cells = cells

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        votes = functional.avg_pool2d(hog_votes(crops), 2)
        rows = [functional.avg_pool2d(votes, (1, cell // 2), 1) for cell in self.cells]
        pairs = zip(rows, self.cells, strict=True)
        return tuple(functional.avg_pool2d(each, (cell // 2, 1), 1) for each, cell in pairs)


def describe(maps: Tensor, shapes: Tensor) -> Tensor:
    """Phi: ``(n, 81, 68)``, one normalised block of cells round each point, bin by bin."""
    side = maps.shape[-1]
    cell = 2 * (CROP_SIZE // 2 - side + 1)
    steps = [(index - _BLOCK // 2) * cell * 2 / CROP_SIZE for index in range(_BLOCK)]
    offsets = torch.tensor([(x, y) for y, x in itertools.product(steps, steps)])
    places = (shapes[:, None] + offsets[:, None]) * (CROP_SIZE / 2 / side)
    return block_normalised(functional.grid_sample(maps, places, align_corners=False).flatten(1, 2))


class LinearStage(nn.Module):
    """S <- S + R Phi(I, S)."""

    def __init__(self) -> None:
        super().__init__()
        self.step = nn.Linear(_FEATURES, 2 * POINTS)

    def forward(self, maps: Tensor, shapes: Tensor) -> Tensor:
        step: Tensor = self.step(describe(maps, shapes).flatten(1))
        return shapes + step.reshape(-1, POINTS, 2)


class HogAppearance(nn.Module):
    """Takes the place of the local detectors: moves no point, and gives Phi's main components."""

    def __init__(self) -> None:
        super().__init__()
        self.components = nn.Linear(_FEATURES, _APPEARANCE)

    def forward(self, maps: Tensor, shapes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        factors = shapes[..., :1] * 0 + torch.tensor([1.0, 0, 1])
        return shapes.clone(), factors, self.components(describe(maps, shapes).flatten(1))


class HogNet(nn.Module):
    """The feature maps, a stage for each, and the description of a fit."""

    def __init__(self, settings: HogCascade) -> None:
        super().__init__()
        self.features = HogMaps(settings.cells)
        self.stages = nn.ModuleList(LinearStage() for _ in settings.cells)
        self.local = HogAppearance()


def triangles(shapes: Array) -> Array:
    """The ``(n, 6)`` corners of the triangle of eyes and nose, about its own middle."""
    corners = np.c_[markup.pupils(shapes), shapes[:, markup.NOSE_TIP]]
    return as_flat(corners - corners.mean(1, keepdims=True))


def triangle_starts(split: Split, poses: int) -> Starts:
    """Mean shapes of the faces with like triangles, each next one adding the most."""
    shapes = np.array([photo.shape for photo in split.training.photos])
    boxes = regions.box_rois(regions.bounding_boxes(shapes))
    shapes = with_mirrors(regions.to_roi(shapes, boxes))
    corners = triangles(shapes)
    clusters = KMeans(min(poses, len(shapes)), n_init=4, random_state=0).fit(corners)
    apart, order = clusters.transform(corners) ** 2, []  # type: ignore[var-annotated]
    while unused := sorted(set(clusters.labels_) - set(order)):
        order.append(min(unused, key=lambda each: apart[:, [*order, each]].min(1).sum()))
    means = np.array([shapes[clusters.labels_ == each].mean(0) for each in order], np.complex64)
    return Starts(split.reference, means, np.zeros(len(means)))


@torch.no_grad()
def fit_hog_net(net: HogNet, split: Split, starts: Starts, settings: HogCascade, seed: int) -> None:
    """Fit the stages in turn. Each face starts from the pose whose triangle is nearest its own."""
    rng = np.random.default_rng(seed)
    crops, truth = _views(split, settings.views, rng)
    apart = np.linalg.norm(triangles(truth)[:, None] - triangles(starts.shapes), axis=-1)
    shapes = torch.from_numpy(as_xy(starts.shapes[apart.argmin(1)]))

    def described(cell: int, crops: Tensor, shapes: Tensor) -> Tensor:
        pairs = zip(torch.split(crops, 16), torch.split(shapes, 16), strict=True)
        return torch.cat([describe(HogMaps((cell,))(a)[0], b).flatten(1) for a, b in pairs])

    for cell, stage in zip(tqdm(settings.cells, "stages"), net.stages, strict=True):
        assert isinstance(stage, LinearStage)
        features = described(cell, crops, shapes)
        wanted = (torch.from_numpy(as_xy(truth)) - shapes).flatten(1)
        _least_squares(stage.step, features, wanted, settings.ridge)
        shapes += stage.step(features).reshape(shapes.shape)

    # The ranking must tell good fits from poor ones, so half of these are another face's.
    some = slice(4000)
    mixed = torch.where(torch.arange(len(shapes))[:, None, None] % 2 == 0, shapes, shapes.flip(0))
    features = described(settings.cells[-1], crops[some], mixed[some])
    axes = torch.pca_lowrank(features, min(_APPEARANCE, len(features)))[2]
    net.local.components.weight[:] = functional.pad(axes, (0, _APPEARANCE - axes.shape[1])).T
    net.local.components.bias[:] = -net.local.components.weight @ features.mean(0)


def _views(split: Split, each: int, rng: np.random.Generator) -> tuple[Tensor, Array]:
    """Crops in boxes like a detector's, and their shapes."""
    augment, photos = Augmenter(rng, split.training.backgrounds), split.training.photos
    rows = []
    for index, photo in enumerate(augment.drawn(photos, min(len(photos) * each, _MAX_VIEWS))):
        roi = augment.jittered(regions.box_rois(regions.bounding_boxes(photo.shape)), _BOXED)
        rows.append(augment.view(photo, roi, CROP_SIZE, mirror=bool(index % 2), blinks=0)[:2])
    crops, shapes = map(np.array, zip(*rows, strict=True))
    return torch.from_numpy(crops), shapes


def _least_squares(layer: nn.Linear, features: Tensor, wanted: Tensor, ridge: float) -> None:
    mean = features.mean(0)
    centred = (features - mean).numpy()
    gram = centred.T @ centred
    gram[np.diag_indices_from(gram)] += ridge * len(centred)
    factors = scipy.linalg.cho_factor(gram.T, overwrite_a=True)
    layer.weight[:] = torch.from_numpy(
        scipy.linalg.cho_solve(factors, centred.T @ wanted.numpy())
    ).T
    layer.bias[:] = wanted.mean(0) - layer.weight @ mean
