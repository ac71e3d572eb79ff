"""COCO keypoints, as CVAT exports them and as MMPose has them."""

import json
import re
import statistics
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.markup import POINTS
from face_landmarks_ros.labels.label import Label, OnError, checked_shape
from face_landmarks_ros.labels.pictures import Pictures
from face_landmarks_ros.media.files import read_text

_MISSING, _COVERED, _VISIBLE = 0, 1, 2
_WRONG_CONTENT = (KeyError, TypeError, ValueError, AttributeError, RecursionError)


class _Category(NamedTuple):
    order: Array
    origin: float  # the coordinates of the top-left pixel's centre
    marks_covered: bool


def read_coco(path: Path, on_error: OnError) -> Iterator[Label]:
    """The annotations of every category that has 68 keypoints."""
    text = read_text(path)
    try:
        content = json.loads(text)
        images = {image["id"]: image for image in content["images"]}
        labelled = [each for each in content["annotations"] if any(each.get("keypoints") or ())]
        categories = _categories(content["categories"], labelled, path)
        faces = [each for each in labelled if each["category_id"] in categories]
    except InputError:
        raise
    except _WRONG_CONTENT as error:
        raise InputError(f"{path}: not a COCO file: {error!r}") from error
    # CVAT writes annotations/person_keypoints_SUBSET.json and images/SUBSET/.
    folder = path.absolute().parent
    under = folder.parent if folder.name == "annotations" else folder
    files = (str(image.get("file_name")) for image in images.values())
    pictures = Pictures(files, folder, under, path.stem.removeprefix("person_keypoints_").lower())
    counts: Counter[Any] = Counter()
    for face in faces:
        where = f"{path}, annotation {face.get('id')}"
        try:
            counts[face["image_id"]] += 1
            image, category = images[face["image_id"]], categories[face["category_id"]]
            label = _label(face, image, category, pictures, where)
            yield label._replace(face=counts[face["image_id"]])
        except InputError as error:
            on_error(error)
        except _WRONG_CONTENT as error:
            on_error(InputError(f"{where}: not a COCO annotation: {error!r}"))


def _categories(listed: list[Any], annotations: list[Any], path: Path) -> dict[Any, _Category]:
    """Those with 68 keypoints. MMPose names none, counts from 0, and flags a visible point 1."""
    categories, counts = {}, []
    for category in listed:
        names = category.get("keypoints") or []
        own = [each["keypoints"] for each in annotations if each["category_id"] == category["id"]]
        counts.append(len(names) or (statistics.mode(map(len, own)) // 3 if own else 0))
        if counts[-1] == POINTS:
            as_coco = bool(names) or any(_VISIBLE in points[2::3] for points in own)
            categories[category["id"]] = _Category(_order(names), 0.5 if names else 0, as_coco)
    if not categories:
        shown = ", ".join(map(str, counts)) or "no"
        raise InputError(f"{path}: its categories have {shown} keypoints, not {POINTS}")
    return categories


def _order(names: list[Any]) -> Array:
    """Numbered keypoints go by their numbers, which a tool may have sorted as text."""
    matches = [re.fullmatch(r"(\D*)(\d+)", str(name)) for name in names]
    numbered = [(match[1], int(match[2])) for match in matches if match]
    if len(numbered) < POINTS or len({prefix for prefix, _ in numbered}) > 1:
        return np.arange(POINTS)
    return np.argsort([number for _, number in numbered])


def _label(face: Any, image: Any, category: _Category, pictures: Pictures, where: str) -> Label:
    where = f"{where}, {image['file_name']}"
    rows = np.array(face["keypoints"], float).reshape(-1, 3)
    points = np.where(rows[:, 2:] == _MISSING, np.nan, rows[:, :2] - category.origin)
    shape = checked_shape(points, where)[category.order]
    size = (int(image["width"]), int(image["height"])) if image.get("width") else None
    picture = pictures.find(image["file_name"], where)
    covered = rows[category.order, 2] == _COVERED if category.marks_covered else None
    return Label(where, picture, shape, covered, size)
