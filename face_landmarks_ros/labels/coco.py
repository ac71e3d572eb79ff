"""COCO keypoints, as CVAT exports them. Their (0, 0) is the corner of the top-left pixel."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.markup import POINTS
from face_landmarks_ros.labels.label import Label, OnError, checked_shape
from face_landmarks_ros.labels.pictures import Pictures
from face_landmarks_ros.media.files import read_text

_MISSING, _COVERED = 0, 1
_WRONG_CONTENT = (KeyError, TypeError, ValueError, AttributeError, RecursionError)


def read_coco(path: Path, on_error: OnError) -> Iterator[Label]:
    """The annotations of every category that has 68 keypoints."""
    text = read_text(path)
    try:
        content = json.loads(text)
        images = {image["id"]: image for image in content["images"]}
        names = {each["id"]: each.get("keypoints") or [] for each in content["categories"]}
        orders = {key: _order(each) for key, each in names.items() if len(each) == POINTS}
        faces = [each for each in content["annotations"] if each["category_id"] in orders]
    except _WRONG_CONTENT as error:
        raise InputError(f"{path}: not a COCO file: {error!r}") from error
    if not orders:
        counts = ", ".join(str(len(each)) for each in names.values()) or "no"
        raise InputError(f"{path}: its categories have {counts} keypoints, not {POINTS}")
    # CVAT writes annotations/person_keypoints_SUBSET.json and images/SUBSET/.
    folder = path.absolute().parent
    under = folder.parent if folder.name == "annotations" else folder
    pictures = Pictures(folder, under, path.stem.removeprefix("person_keypoints_").lower())
    for face in faces:
        where = f"{path}, annotation {face.get('id')}"
        try:
            if any(face.get("keypoints") or ()):
                image = images[face["image_id"]]
                yield _label(face, image, orders[face["category_id"]], pictures, where)
        except InputError as error:
            on_error(error)
        except _WRONG_CONTENT as error:
            on_error(InputError(f"{where}: not a COCO annotation: {error!r}"))


def _order(names: list[Any]) -> Array:
    """Numbered keypoints go by their numbers, which a tool may have sorted as text."""
    matches = [re.fullmatch(r"(\D*)(\d+)", str(name)) for name in names]
    numbered = [(match[1], int(match[2])) for match in matches if match]
    if len(numbered) < POINTS or len({prefix for prefix, _ in numbered}) > 1:
        return np.arange(POINTS)
    return np.argsort([number for _, number in numbered])


def _label(face: Any, image: Any, order: Array, pictures: Pictures, where: str) -> Label:
    where = f"{where}, {image['file_name']}"
    rows = np.array(face["keypoints"], float).reshape(-1, 3)
    points = np.where(rows[:, 2:] == _MISSING, np.nan, rows[:, :2] - 0.5)
    shape = checked_shape(points, where)[order]
    size = (int(image["width"]), int(image["height"])) if image.get("width") else None
    picture = pictures.find(image["file_name"], where)
    return Label(where, picture, shape, rows[order, 2] == _COVERED, size)
