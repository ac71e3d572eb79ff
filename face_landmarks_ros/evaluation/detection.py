"""How many faces are found in scenes, and how many things that are not faces."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.labels.label import OnError
from face_landmarks_ros.labels.wider import listed_scenes
from face_landmarks_ros.media.files import read_image

# Faces must be found from the first width. False detections count from the second, as narrower ones
# may be faces that nobody boxed.
_WANTED_WIDTH, _COUNTED_WIDTH = 32, 20
_MATCH = 0.4  # intersection over union


def read_scenes(
    folder: Path, boxes: Path | None, on_error: OnError
) -> Iterator[tuple[Array, Array]]:
    """The pixels and rows of the listed scenes. A bad file goes to ``on_error``."""
    for path, rows in listed_scenes(folder, boxes):
        try:
            yield read_image(path), rows
        except InputError as error:
            on_error(error)


def count_detections(
    landmarker: Landmarker, scenes: Iterable[tuple[Array, Array]]
) -> dict[str, float]:
    """Score pictures with their rows of a WIDER box list. Invalid or hidden faces are optional."""
    pictures = wanted = found = false = with_false = 0
    for image, rows in scenes:
        boxes = np.reshape([face.box for face in landmarker.detect(image)], (-1, 4))
        boxes[:, 1] -= 0.2 * (boxes[:, 3] - boxes[:, 1])  # WIDER's boxes take in the forehead
        matches = regions.overlaps(boxes, np.c_[rows[:, :2], rows[:, :2] + rows[:, 2:4]]) >= _MATCH
        required = (rows[:, 2] >= _WANTED_WIDTH) & (rows[:, 7] == 0) & (rows[:, 8] < 2)
        wrong = int(np.sum(~matches.any(1) & (boxes[:, 2] - boxes[:, 0] >= _COUNTED_WIDTH)))
        pictures += 1
        wanted += int(required.sum())
        found += int(matches[:, required].any(0).sum())
        false += wrong
        with_false += wrong > 0
    figures: dict[str, float] = {"pictures": pictures, "faces": wanted}
    if wanted:
        figures["recall"] = round(100 * found / wanted, 1)
    return figures | {"false_finds": false, "pictures_with_false_finds": with_false}
