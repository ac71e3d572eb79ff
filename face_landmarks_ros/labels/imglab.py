"""dlib's imglab XML, whose pixels count from 0."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.markup import POINTS
from face_landmarks_ros.labels.label import Label, OnError, checked_shape
from face_landmarks_ros.labels.pictures import Pictures


def read_imglab(path: Path, on_error: OnError) -> Iterator[Label]:
    """The boxes that have parts and are not marked to be ignored."""
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: not valid XML: {error}") from error
    names = {part.get("name", "").strip() for part in root.iter("part")}
    numbers = {int(name) for name in names if name.isdecimal()}
    first = 1 if POINTS in numbers and 0 not in numbers else 0
    if (numbers and not numbers & {0, POINTS}) or 0 < len(numbers) < POINTS / 2:
        raise InputError(
            f"{path}: has {len(numbers)} parts, from {min(numbers)} to {max(numbers)}; "
            f"they must be named 0 to {POINTS - 1}, or 1 to {POINTS}"
        )
    files = (image.get("file", "") for image in root.iter("image"))
    pictures = Pictures(files, path.parent, path.parent)
    faces: Counter[str] = Counter()
    for image in root.iter("image"):
        name = image.get("file", "")
        for number, box in enumerate(image.iter("box"), 1):
            where = f"{path}, {name}, box {number}"
            try:
                if box.find("part") is not None and box.get("ignore", "0") == "0":
                    faces[name] += 1
                    picture = pictures.find(name, where)
                    yield Label(where, picture, _shape(box, first, where), face=faces[name])
            except InputError as error:
                on_error(error)


def _shape(box: ElementTree.Element, first: int, where: str) -> Array:
    points = np.full((POINTS, 2), np.nan)
    for part in box.iter("part"):
        try:
            index = range(first, first + POINTS).index(int(part.attrib["name"]))
            point = float(part.attrib["x"]), float(part.attrib["y"])
        except (KeyError, ValueError):
            raise InputError(
                f"{where}: a part needs x, y and a name from {first} to {first + POINTS - 1}, "
                f"not {part.attrib}"
            ) from None
        if np.isfinite(points[index, 0]):
            raise InputError(f"{where}: has the part {part.attrib['name']} twice")
        points[index] = point
    return checked_shape(points, where)
