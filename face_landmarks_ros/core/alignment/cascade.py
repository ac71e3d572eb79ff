"""The graphs that fit a shape: the feature map, the regression stages and the local detectors.

Shapes here are ``(n, 68)`` complex, in the coordinates of their ROIs.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from face_landmarks_ros.core.alignment.bound_graphs import BoundGraphs, PerThread
from face_landmarks_ros.core.arrays import Array, as_complex, as_xy
from face_landmarks_ros.core.geometry.markup import POINTS
from face_landmarks_ros.core.geometry.pixels import Image, crop
from face_landmarks_ros.core.geometry.regions import rolled_rois
from face_landmarks_ros.core.graphs import Graph

Maps = dict[str, Array]

# In a multi-start fit all candidates run this many stages, and only the best run the rest.
EARLY_STAGES = 2
_MEAN = np.full(POINTS, 1 / POINTS, np.float32)


class Measurement(NamedTuple):
    """What the local detectors see round some shapes."""

    shapes: Array  # (n, 68): where each point, taken alone, seems to be
    factors: Array  # (n, 68, 3): R = [[a, b], [0, c]], where R'R is the point's precision matrix
    log_precision: Array  # (n, 68): the logarithm of R's determinant
    visibility: Array  # (n, 68) logits; (n, 0) from models that were not taught it

    @classmethod
    def joined(cls, parts: list["Measurement"]) -> "Measurement":
        """The rows of several measurements."""
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def with_memory(self, shapes: Array, weights: Array) -> "Measurement":
        """Add a second term to the RBM's energy: that the points lie at remembered ``shapes``.

        Its precision is ``weights`` times the measurement's. The two terms then sum to one.
        """
        total = 1 + weights
        mean = (self.shapes + weights * shapes) / total
        return self._replace(shapes=mean, factors=self.factors * np.sqrt(total)[..., None])

    def averaged(self, other: "Measurement") -> "Measurement":
        """The mean of two measurements in the same ROIs."""
        return Measurement(*[(own + theirs) / 2 for own, theirs in zip(self, other, strict=True)])

    def row(self, index: int) -> "Measurement":
        """The measurement of one shape."""
        return Measurement(*[each[index : index + 1] for each in self])


class Pass(NamedTuple):
    """What the graphs make of some crops. The first two may not outlast the next pass."""

    maps: Maps
    shapes: Array  # (n, 68) after the stages
    measurement: Measurement
    features: Array  # (n, k): Phi


@dataclass(frozen=True)
class Starts:
    """The poses that the cascade starts from, in the order of their worth. The first is frontal."""

    reference: Array  # (68,) the zero-mean upright shape that defines "aligned"
    shapes: Array  # (n, 68)
    rolls: Array  # (n,) degrees by which the crop is turned; starts of one roll share a crop

    @classmethod
    def rolled(cls, reference: Array, poses: Array) -> "Starts":
        """The default starts, from a frontal shape and one that is turned to each side."""
        return cls(reference, poses[[0, 0, 0, 1, 2, 0, 0]], np.array([0, -45, 45, 0, 0, -90, 90]))

    def first(self, count: int) -> Array:
        """The indices of up to ``count`` starts."""
        return np.arange(min(count, len(self.rolls)))

    def rois(self, upright: Array, starts: Array) -> tuple[Array, Array]:
        """The rolled ROIs that some starts need, and the index of each start's."""
        rolls, rows = np.unique(self.rolls[starts], return_inverse=True)
        return rolled_rois(upright, rolls), rows


@dataclass(frozen=True)
class Cascade:
    """The graphs that fit a shape. Each names the map that it reads as its first input."""

    features: Graph
    stages: tuple[Graph, ...]
    local: Graph
    starts: Starts
    large: "Cascade | None" = None  # the same network on a larger crop, if it learned that too
    _bound: PerThread = field(default_factory=PerThread, init=False)

    def crop(self, image: Image, roi: Array) -> Array:
        """The grey crop of an ROI, at the size that the graphs take."""
        return crop(image, roi, int(self.features.input_shape[-1]))

    def crops(self, image: Image, rois: Array) -> Array:
        """The ``(n, size, size)`` grey crops of some ROIs."""
        return np.array([self.crop(image, roi) for roi in rois])

    def maps(self, crops: Array) -> Maps:
        """The feature maps of crops, by name."""
        return dict(zip(self.features.outputs, self.features(crops), strict=True))

    def regress(self, maps: Maps, shapes: Array, stages: slice = slice(None)) -> Array:
        """Run stages of S <- S + R(Phi(I, S)) on one shape per map."""
        points = as_xy(shapes)
        for stage in self.stages[stages]:
            points = stage(maps[stage.inputs[0]], points)[0]
        return as_complex(points)

    def measure(self, maps: Maps, shapes: Array) -> tuple[Measurement, Array]:
        """Run the local detectors round each point. Also returns the appearance features Phi."""
        return _measured(shapes, *self.local(maps[self.local.inputs[0]], as_xy(shapes)))

    def run(self, maps: Maps, shapes: Array, stages: slice = slice(None)) -> Pass:
        """Run some stages on one shape per map, and measure."""
        shapes = self.regress(maps, shapes, stages)
        return Pass(maps, shapes, *self.measure(maps, shapes))

    def run_frontal(self, crops: Array) -> Pass:
        """Run all the graphs on a few crops, from the frontal start."""
        bound, count = self._bound.by_count, len(crops)
        if count not in bound:
            starts = self.starts.shapes[:1].repeat(count, 0)
            if not self.features.on_cpu:
                return self.run(self.maps(crops), starts)
            graphs = self.features, *self.stages, self.local
            bound[count] = BoundGraphs(graphs, crops, as_xy(starts))
        maps, points, outputs = bound[count](crops)
        shapes = as_complex(points)
        return Pass(maps, shapes, *_measured(shapes, *outputs))


def _measured(
    shapes: Array, points: Array, factors: Array, hidden: Array, *seen: Array
) -> tuple[Measurement, Array]:
    measured, log_precision = as_complex(points), np.log(factors[..., 0] * factors[..., 2])
    features = np.empty((len(shapes), hidden.shape[1] + 2), np.float32)
    features[:, 0] = log_precision.dot(_MEAN)
    features[:, 1] = np.log(np.abs(measured - shapes).dot(_MEAN) + 1e-3)
    features[:, 2:] = hidden
    visibility = seen[0] if seen else log_precision[:, :0]
    return Measurement(measured, factors, log_precision, visibility), features


def select(maps: Maps, rows: Array) -> Maps:
    """The maps of some crops, which may repeat."""
    return {name: each[rows] for name, each in maps.items()}
