"""Finding faces: one graph proposes them in a pyramid of the image, and another verifies each."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, logistic
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import Image, crop, halved, pixels_of, to_grey
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.settings import Settings

# In the pixels of one level: the step between the graph's outputs, and the smallest face.
CELL = 8
SMALLEST_FACE = 16
# The side of the verifier's crop, and the size of the proposed face in it.
VERIFIED_SIDE, VERIFIED_FACE = 64, 42

_PADDED_TO = 16
_SHARES_A_SHEET = 2**15  # pixels; beside a larger level the blank would cost more than a call
_MAX_SEARCHED_PIXELS = 2**25  # so that any image can be searched for faces of 32 pixels
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) / 100 + 0.12)
_SAME_FACE = 0.3  # intersection over union
_CLOSE_UP = 1.1  # a face's size, in the image's shorter side
_VERIFIED_AT_ONCE = 16
_PROPOSALS_SHARE = 1 / 3  # in a detection's logit, beside the verifier's, as their errors differ
_GREY_FIRST = 4  # up to this step, converting all pixels costs less than scaling three channels


@dataclass(frozen=True)
class Thresholds:
    """Probabilities: the first two of a proposal, and the others of a verified detection."""

    proposed: Array  # from here it is verified
    close_up: Array  # of a face that fills the image, if the graph misses some of those
    faint: Array  # from here it is worth one start
    clear: Array  # and from here all


def smallest_face(settings: Settings, image: Image, *, stream: bool) -> float:
    """The width in pixels of the smallest face that is looked for."""
    height, width = image.shape[:2]
    size = settings.min_face_size or max(32, stream * max(height, width) / 40)
    least = SMALLEST_FACE * math.sqrt(width * height / _MAX_SEARCHED_PIXELS)
    if size < least:
        raise InputError(
            f"min_face_size must be at least {math.ceil(least)} for {width}x{height} pixels"
        )
    return size


def for_search(image: Image, min_size: float) -> Image:
    """The image as grey if a search will read most of it, so that each crop need not convert."""
    return to_grey(image) if min_size <= _GREY_FIRST * SMALLEST_FACE else image


def log_brightness(grey: Array) -> Array:
    """The detector's input, in which a change of exposure is close to a constant offset."""
    return cv2.LUT(grey, _LOGARITHMS)


class _Detection(NamedTuple):
    centre: complex
    axis: complex
    probability: float


class Detector:
    """Finds upright ROIs. Without a verifier it errs towards too many, which the fits reject."""

    def __init__(self, graph: Graph, verifier: Graph | None, thresholds: Thresholds) -> None:
        self.graph, self.verifier, self.thresholds = graph, verifier, thresholds

    def detect(self, image: Image, min_size: float, rotation: int = 0) -> tuple[Array, Array]:
        """Return ``(n, 2)`` ROIs and their ``(n,)`` probabilities, the likeliest first."""
        return self.verify(image, *self.propose(image, min_size, rotation))

    def propose(self, image: Image, min_size: float, rotation: int = 0) -> tuple[Array, Array]:
        """The ROIs that may be faces, and their probabilities."""
        step, turns = min_size / SMALLEST_FACE, rotation // 90
        levels, found = _pyramid(_shrunk(image, step)), []
        while levels:
            count = 1 if levels[0].size > _SHARES_A_SHEET else len(levels)
            found += self._scan(levels[:count], step, turns)
            levels, step = levels[count:], 2 * step
        found, (height, width) = _distinct(found), image.shape[:2]
        # This comes after the suppression, as a face that fills the image is detected too small.
        if self.thresholds.close_up and min(height, width) >= min_size:
            axis = min(height, width) * _CLOSE_UP / regions.FACE_SIZE * (-1j) ** turns
            found.append(
                _Detection(complex(width, height) / 2, axis, float(self.thresholds.close_up))
            )
        return _arrays(found)

    def verify(self, image: Image, rois: Array, probabilities: Array) -> tuple[Array, Array]:
        """The proposals that a closer look bears out, each moved onto its face."""
        if not self.verifier:
            return rois, probabilities
        found, zoom = [], VERIFIED_SIDE / VERIFIED_FACE / regions.MARGIN
        for first in range(0, len(rois), _VERIFIED_AT_ONCE):
            rows = slice(first, first + _VERIFIED_AT_ONCE)
            crops = np.array([crop(image, roi, VERIFIED_SIDE) for roi in rois[rows] * [1, zoom]])
            cells = self.verifier(crops)[0].reshape(-1, 4).tolist()
            for (centre, axis), prior, (logit, x, y, octaves) in zip(
                rois[rows].tolist(), probabilities[rows].tolist(), cells, strict=True
            ):
                logit += _PROPOSALS_SHARE * (math.log(prior / (1.001 - prior)) - logit)
                if logistic(logit) > self.thresholds.faint:
                    shift = complex(x, y) * CELL * 2 * axis * zoom / VERIFIED_SIDE
                    found.append(_Detection(centre + shift, axis * 2**octaves, logistic(logit)))
        return _arrays(_distinct(found))

    def _scan(self, levels: list[Array], step: float, turns: int) -> list[_Detection]:
        """The detections in levels, of which the first is ``step`` times smaller than the image."""
        uprights = [np.rot90(level, -turns) for level in levels] if turns else levels
        sheet, corners = _sheet(uprights)
        cells = self.graph(log_brightness(sheet)[None])[0][0]
        least = float(self.thresholds.proposed)
        rows, columns = np.nonzero(cells[0] > math.log(least / (1 - least)))
        found = []
        for row, column, (logit, x, y, octaves) in zip(
            rows.tolist(), columns.tolist(), cells[:, rows, columns].T.tolist(), strict=True
        ):
            at = CELL * complex(column + x, row + y)
            index = sum(at.real > left - CELL and at.imag > top - CELL for top, left in corners[1:])
            (top, left), (height, width) = corners[index], uprights[index].shape
            offset = at - complex(left + (width - 1) / 2, top + (height - 1) / 2)
            scale = step * 2**index
            middle = (complex(*levels[index].shape[::-1]) * scale - 1 - 1j) / 2
            back = scale * (-1j) ** turns
            size = SMALLEST_FACE * 2 ** min(max(octaves, -1), 2)
            probability = logistic(logit)
            found.append(
                _Detection(middle + offset * back, size / regions.FACE_SIZE * back, probability)
            )
        return found


def _arrays(found: list[_Detection]) -> tuple[Array, Array]:
    rows = np.array(found, np.complex64).reshape(-1, 3)
    return rows[:, :2], rows[:, 2].real


def _shrunk(image: Image, step: float) -> Array:
    """A grey copy, ``step`` times smaller. Each pixel is the mean of 16 that are spread over it."""
    if min(image.shape[:2]) < max(step, 2):
        return np.zeros((0, 0), np.uint8)
    if step != 2:
        image = to_grey(image, cv2.resize(pixels_of(image), None, fx=2 / step, fy=2 / step))
    return halved(to_grey(image))


def _pyramid(level: Array) -> list[Array]:
    """A level and its halves, as long as a part of a face fits."""
    return [level, *_pyramid(halved(level))] if min(level.shape) >= SMALLEST_FACE // 2 else []


def _sheet(levels: list[Array]) -> tuple[Array, list[tuple[int, int]]]:
    """The levels on one black picture, as one call of the graph costs less than several.

    The first is on the left, and the others lie under one another beside it. Also returns each
    one's top and left.
    """
    corners = [(0, 0)]
    top, left = 0, _rounded_up(levels[0].shape[1], CELL) + CELL
    height, width = levels[0].shape
    for level in levels[1:]:
        corners.append((top, left))
        height, width = max(height, top + len(level)), max(width, left + level.shape[1])
        top += _rounded_up(len(level), CELL) + CELL
    sheet = np.zeros((_rounded_up(height, _PADDED_TO), _rounded_up(width, _PADDED_TO)), np.uint8)
    for level, (top, left) in zip(levels, corners, strict=True):
        sheet[top : top + level.shape[0], left : left + level.shape[1]] = level
    return sheet, corners


def _rounded_up(size: int, unit: int) -> int:
    return size + -size % unit


def _distinct(found: list[_Detection]) -> list[_Detection]:
    """Keep the likeliest of each cluster of detections."""
    sides = [abs(each.axis) * regions.FACE_SIZE for each in found]
    boxes = [
        (each.centre.real - side / 2, each.centre.imag - side / 2, side, side)
        for each, side in zip(found, sides, strict=True)
    ]
    kept = cv2.dnn.NMSBoxes(boxes, [each.probability for each in found], 0, _SAME_FACE)
    return [found[index] for index in kept]
