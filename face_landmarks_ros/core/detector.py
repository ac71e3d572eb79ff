"""Step 1: finding faces, with one small graph run over a pyramid of the image."""

import math

import cv2
import numpy as np

from face_landmarks_ros.core import geometry
from face_landmarks_ros.core.arrays import Array, sigmoid
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.pixels import halved, to_grey
from face_landmarks_ros.core.settings import Settings

# In the pixels of one level: the step between the graph's outputs, and the smallest face.
CELL = 8
SMALLEST_FACE = 16
# The search can be spread over frames in this many parts of about equal cost: all the coarser
# levels, and then the finest level in bands.
PARTS = 3

_PADDED_TO = 16
_MAX_SEARCHED_PIXELS = 2**24
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) / 100 + 0.12)
_SAME_FACE = 0.3  # intersection over union


def smallest_face(settings: Settings, image: Array) -> float:
    """The width in pixels of the smallest face that is looked for."""
    return settings.min_face_size or max(32, max(image.shape[:2]) / 40)


def log_brightness(grey: Array) -> Array:
    """The detector's input, in which a change of exposure is close to a constant offset."""
    return cv2.LUT(grey, _LOGARITHMS)


class Detector:
    """Proposes upright windows. It errs towards too many, which the ranking then rejects."""

    def __init__(self, graph: Graph, threshold: float) -> None:
        self._graph = graph
        self._least_logit = math.log(threshold / (1 - threshold))

    def find(
        self, image: Array, settings: Settings, parts: range | list[int] = range(PARTS)
    ) -> tuple[Array, Array]:
        """Return ``(n, 2)`` windows and their ``(n,)`` chances, the likeliest first."""
        height, width = image.shape[:2]
        smallest = smallest_face(settings, image)
        shrink = smallest / SMALLEST_FACE
        if width * height / shrink**2 > _MAX_SEARCHED_PIXELS:
            least = math.ceil(SMALLEST_FACE * math.sqrt(width * height / _MAX_SEARCHED_PIXELS))
            raise InputError(f"min_face_size must be at least {least} for {width}x{height} pixels")
        turns = settings.rotation // 90
        found = []
        if 0 in parts:
            whole = len(parts) == PARTS
            step = shrink if whole else 2 * shrink
            level = _shrunk(image, step)
            while min(level.shape) >= SMALLEST_FACE // 2:
                found.append(self._scan(level, step, turns))
                level, step = halved(level), 2 * step
            parts = [] if whole else [part for part in parts if part]
        for part in parts:
            band = height / (PARTS - 1)
            top = max(0, round((part - 1) * band - 0.7 * smallest))
            level = _shrunk(image[top : round(part * band + 0.7 * smallest)], shrink)
            if level.size:
                found.append(self._scan(level, shrink, turns))
                found[-1][:, 0] += 1j * top
        cells = np.concatenate(found) if found else np.zeros((0, 3), np.complex64)
        return _distinct(cells[:, :2], cells[:, 2].real)

    def _scan(self, level: Array, step: float, turns: int) -> Array:
        """Rows of centre, axis and logit, in the image that is ``step`` times the level's size."""
        upright = np.rot90(level, -turns) if turns else level
        height, width = upright.shape
        below, right = -height % _PADDED_TO, -width % _PADDED_TO
        padded = cv2.copyMakeBorder(upright, 0, below, 0, right, cv2.BORDER_CONSTANT)
        cells = self._graph(log_brightness(padded)[None])[0][0]
        rows, columns = np.nonzero(cells[0] > self._least_logit)
        found = np.empty((len(rows), 3), np.complex64)
        if len(rows):
            logits, x, y, octaves = cells[:, rows, columns]
            centres = CELL * (columns + x + 1j * (rows + y)) - complex(width - 1, height - 1) / 2
            back = step * (-1j) ** turns
            found[:, 0] = centres * back + (complex(*level.shape[::-1]) * step - (1 + 1j)) / 2
            found[:, 1] = SMALLEST_FACE * 2 ** octaves.clip(-1, 2) / geometry.FACE_SIZE * back
            found[:, 2] = logits
        return found


def _shrunk(image: Array, step: float) -> Array:
    """A grey copy, ``step`` times smaller. Each pixel is the mean of 16 that are spread over it."""
    if min(image.shape[:2]) < max(step, 2):
        return np.zeros((0, 0), np.uint8)
    if step != 2:
        image = cv2.resize(image, None, fx=2 / step, fy=2 / step)
    return halved(to_grey(image))


def _distinct(windows: Array, logits: Array) -> tuple[Array, Array]:
    """Keep the likeliest of each cluster of windows."""
    if len(windows):
        sides = np.abs(windows[:, 1]) * geometry.FACE_SIZE
        corners = windows[:, 0] - sides * (0.5 + 0.5j)
        boxes = np.array([corners.real, corners.imag, sides, sides]).T
        chances = sigmoid(logits)
        kept = np.ravel(cv2.dnn.NMSBoxes(boxes.tolist(), chances.tolist(), 0, _SAME_FACE))
        return windows[kept], chances[kept]
    return windows, logits
