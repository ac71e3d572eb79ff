"""Finding faces, with one small graph run over a pyramid of the image."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import Image, halved, pixels_of, to_grey
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.settings import Settings

# In the pixels of one level: the step between the graph's outputs, and the smallest face.
CELL = 8
SMALLEST_FACE = 16

_PADDED_TO = 16
_MAX_SEARCHED_PIXELS = 2**25  # so that any image can be searched for faces of 32 pixels
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) / 100 + 0.12)
_SAME_FACE = 0.3  # intersection over union
_CLOSE_UP = 1.1  # a face's size, in the image's shorter side
_GREY_FIRST = 4  # up to this step, converting all pixels costs less than scaling three channels


@dataclass(frozen=True)
class Thresholds:
    """Probabilities of a detection."""

    clear: Array  # from here it is worth all the starts
    faint: Array  # and from here one
    close_up: Array  # of a face that fills the image, if the graph misses some of those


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


def log_brightness(grey: Array) -> Array:
    """The detector's input, in which a change of exposure is close to a constant offset."""
    return cv2.LUT(grey, _LOGARITHMS)


class _Detection(NamedTuple):
    centre: complex
    axis: complex
    probability: float


class Detector:
    """Proposes upright ROIs. It errs towards too many, which the ranking then rejects."""

    def __init__(self, graph: Graph, thresholds: Thresholds) -> None:
        self.graph, self.thresholds = graph, thresholds

    def detect(self, image: Image, min_size: float, rotation: int = 0) -> tuple[Array, Array]:
        """Return ``(n, 2)`` ROIs and their ``(n,)`` probabilities, the likeliest first."""
        step, turns = min_size / SMALLEST_FACE, rotation // 90
        levels = _pyramid(_shrunk(image, step))
        found = self._scan(levels[:1], step, turns) + self._scan(levels[1:], 2 * step, turns)
        found, (height, width) = _distinct(found), image.shape[:2]
        # This comes after the suppression, as a face that fills the image is detected too small.
        if self.thresholds.close_up and min(height, width) >= min_size:
            axis = min(height, width) * _CLOSE_UP / regions.FACE_SIZE * (-1j) ** turns
            found.append(
                _Detection(complex(width, height) / 2, axis, float(self.thresholds.close_up))
            )
        rows = np.array(found, np.complex64).reshape(-1, 3)
        return rows[:, :2], rows[:, 2].real

    def _scan(self, levels: list[Array], step: float, turns: int) -> list[_Detection]:
        """The detections in levels, of which the first is ``step`` times smaller than the image."""
        if not levels:
            return []
        uprights = [np.rot90(level, -turns) for level in levels] if turns else levels
        sheet, corners = _sheet(uprights)
        cells = self.graph(log_brightness(sheet)[None])[0][0]
        least = float(self.thresholds.faint)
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
            probability = 1 / (1 + math.exp(-logit))
            found.append(
                _Detection(middle + offset * back, size / regions.FACE_SIZE * back, probability)
            )
        return found


def _shrunk(image: Image, step: float) -> Array:
    """A grey copy, ``step`` times smaller. Each pixel is the mean of 16 that are spread over it."""
    if min(image.shape[:2]) < max(step, 2):
        return np.zeros((0, 0), np.uint8)
    if step != 2:
        image = to_grey(image) if step <= _GREY_FIRST else image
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
