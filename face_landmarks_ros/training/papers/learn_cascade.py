"""Learning the multiple-pose paper's starts, its stages and its appearance regression."""

import numpy as np
import torch
from sklearn.linear_model import Ridge
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from face_landmarks_ros.core.alignment.cascade import EARLY_STAGES, Starts
from face_landmarks_ros.core.arrays import Array, as_flat, as_xy
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.training.data.augment import Augmenter, Jitter
from face_landmarks_ros.training.data.dataset import Split
from face_landmarks_ros.training.data.shapes import turn_of, with_mirrors
from face_landmarks_ros.training.papers.hog_cascade import (
    CROP_SIZE,
    Descriptor,
    HogMaps,
    HogNet,
    LinearStage,
)
from face_landmarks_ros.training.recipe import HogCascade

_MAX_VIEWS = 24_000
_BOXED = Jitter(0.08, 0.08, 14.0)  # a detector's upright box, on a head that may be rolled
_STARTS_ROLL = 20.0  # degrees; wider than the heads', as the outer starts are for the rare ones
_SKEW_WEIGHT = 1.5  # roll moves the corners so much more than yaw that it would get all the starts
# In use, most starts are not the nearest to the face. So each view is fitted from this many.
_NEAREST = 3
_START_NOISE = 0.07  # in half-sides, log scale and radians
_SPOILED = 0.15
_RANKING_RIDGES = 0.015, 0.001  # for a fit's error, and for its lead over the face's other fits


def triangles(shapes: Array) -> Array:
    """The triangles of eyes and nose, ``(n, 7)``: the corners about their middle, and the skew."""
    corners = np.c_[markup.pupils(shapes), shapes[:, markup.NOSE_TIP]]
    centred = as_flat(corners - corners.mean(1, keepdims=True))
    return np.column_stack([centred, _SKEW_WEIGHT * turn_of(shapes)])


def triangle_starts(split: Split, poses: int) -> Starts:
    """The mean shape, and then the pairs of mirrored poses that add most to those before them."""
    rng = np.random.default_rng(0)
    shapes = np.array([photo.shape for photo in split.training.photos])
    shapes = shapes * np.exp(1j * np.radians(rng.normal(0, _STARTS_ROLL, (len(shapes), 1))))
    shapes = with_mirrors(regions.to_roi(shapes, regions.box_rois(regions.bounding_boxes(shapes))))
    corners, means = triangles(shapes), shapes.mean(0, keepdims=True)

    def with_pair(pose: Array) -> Array:
        return np.concatenate([with_mirrors(pose[None]), means])

    def settled(pose: Array) -> Array:
        """By k-means, in which only this pose and its mirror image move."""
        for _ in range(20):
            members = _distances(corners, with_pair(pose)).argmin(1) == 0
            pose = shapes[members].mean(0) if members.any() else pose
        return pose

    while len(means) < poses:
        tried = map(settled, rng.choice(shapes, 8))
        best = min(tried, key=lambda pose: _distances(corners, with_pair(pose)).min(1).sum())
        means = np.r_[means, with_mirrors(best[None])]
    return Starts(split.reference, means[:poses].astype(np.complex64), np.zeros(poses))


def _distances(corners: Array, starts: Array) -> Array:
    """The squared distance of each triangle from each start's."""
    distances: Array = np.square(corners[:, None] - triangles(starts)).sum(-1)
    return distances


@torch.no_grad()
def fit_hog_net(net: HogNet, split: Split, starts: Starts, settings: HogCascade, seed: int) -> None:
    """Fit the stages in turn, and then the regressions from Phi to a fit's error."""
    rng = np.random.default_rng(seed)
    crops, labels = _views(split, settings.views, rng)
    nearest = _distances(triangles(labels), starts.shapes).argsort(1)
    chosen = starts.shapes[nearest.take(np.arange(_NEAREST), 1, mode="wrap").ravel()]
    turn, shift = rng.normal(0, _START_NOISE, (2, len(chosen), 1, 2)) @ [1, 1j]
    fits = [torch.from_numpy(as_xy(chosen * np.exp(turn) + shift))]
    truth = torch.from_numpy(as_xy(labels.repeat(_NEAREST, 0)))

    for cell, stage in zip(tqdm(settings.cells, "stages"), net.stages, strict=True):
        assert isinstance(stage, LinearStage)
        features = _described(stage.describe, cell, crops, fits[-1])
        wanted = ((truth - fits[-1]) @ stage.describe.frames(fits[-1]).inverse()).flatten(1)
        stage.step.weight[:], stage.step.bias[:] = _least_squares(features, wanted, settings.ridge)
        fits.append(stage.moved(fits[-1], features))

    ranked = [fits[min(EARLY_STAGES, len(net.stages))], fits[-1]]
    both = torch.cat([torch.unflatten(each, 0, (-1, _NEAREST)) for each in ranked], 1)
    errors = torch.linalg.norm(both - truth[::_NEAREST, None], dim=-1).mean(-1, keepdim=True)
    features = _described(net.local.describe, settings.cells[-1], crops, both.flatten(0, 1))
    _fit_appearance(net.local.components, features.view(*both.shape[:2], -1), errors.log())


def _fit_appearance(layer: torch.nn.Linear, features: Tensor, errors: Tensor) -> None:
    """From ``(views, fits, ...)``: two estimates of the error, and then Phi's main components.

    The second estimate is fitted on the differences between the fits of one view. So it spends
    nothing on how hard a face is, which cannot help to choose among them.
    """
    rows = features.flatten(0, 1)
    mean, some = rows.mean(0), rows[:: max(1, len(rows) // 4000)]
    axes = torch.pca_lowrank(some, min(layer.out_features - 2, len(some)))[2].T
    error, _ = _least_squares(rows, errors.flatten(0, 1), _RANKING_RIDGES[0])
    features -= features.mean(1, keepdim=True)
    lead, _ = _least_squares(features.flatten(0, 1), errors.flatten(0, 1), _RANKING_RIDGES[1])
    weights = torch.cat([error, lead, axes])
    layer.weight[:] = functional.pad(weights, (0, 0, 0, layer.out_features - len(weights)))
    layer.bias[:] = -layer.weight @ mean


def _views(split: Split, each: int, rng: np.random.Generator) -> tuple[Tensor, Array]:
    """Crops in boxes from the labels' own to a poor detector's, and their shapes."""
    augment, photos = Augmenter(rng, split.training.backgrounds), split.training.photos
    rows = []
    for index, photo in enumerate(augment.drawn(photos, min(len(photos) * each, _MAX_VIEWS))):
        turn, error = np.exp(1j * np.radians(rng.normal(0, _BOXED.roll))), rng.uniform(0.2, 1.4)
        box = regions.box_rois(regions.bounding_boxes(photo.shape / turn)) * turn
        roi = augment.jittered(box, Jitter(error * _BOXED.shift, error * _BOXED.scale, 0))
        crop, shape, _ = augment.view(photo, roi, CROP_SIZE, mirror=bool(index % 2), blinks=0)
        rows.append((augment.spoiled(crop, shape)[0] if augment.chance(_SPOILED) else crop, shape))
    crops, shapes = map(np.array, zip(*rows, strict=True))
    return torch.from_numpy(crops), shapes


def _described(describe: Descriptor, cell: int, crops: Tensor, shapes: Tensor) -> Tensor:
    """Phi of each shape. Each crop has an equal number of them, in a row."""
    maps, each = HogMaps((cell,)), len(shapes) // len(crops)
    pairs = zip(torch.split(crops, 4), torch.split(shapes, 4 * each), strict=True)
    return torch.cat([describe(maps(a)[0].repeat_interleave(each, 0), b) for a, b in pairs])


def _least_squares(features: Tensor, wanted: Tensor, ridge: float) -> tuple[Tensor, Tensor]:
    """The weights and the bias of a ridge regression."""
    model = Ridge(ridge * len(features), solver="cholesky").fit(features.numpy(), wanted.numpy())
    return torch.from_numpy(np.atleast_2d(model.coef_)), torch.from_numpy(model.intercept_)
