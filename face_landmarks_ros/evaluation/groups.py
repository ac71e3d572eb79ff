"""Whether the faces of some groups of people are found less often than others."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.labels.label import OnError
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, find_files, read_image, read_text

_GREY = (128,) * 3


def read_groups(folder: Path, table: Path, on_error: OnError) -> Iterator[tuple[Array, list[str]]]:
    """Each picture that a table's column ``name`` lists, with its groups by the other columns."""
    pictures = defaultdict(list)
    for path in find_files(folder, IMAGE_SUFFIXES):
        for name in (path.name, path.stem):
            pictures[name].append(path)
    first, *lines = read_text(table).splitlines() or [""]
    try:
        rows = csv.reader([first, *lines], delimiter=max(",;\t", key=first.count))
        header, *cells = ([cell.strip() for cell in row] for row in rows)
    except csv.Error as error:
        raise InputError(f"{table}: {error}") from error
    if "name" not in (header := [name.lower() for name in header]):
        raise InputError(f"{table}: line 1 must name the column name, and those of the groups")
    for row in (dict(zip(header, row, strict=False)) for row in cells if any(row)):
        paths = pictures[name := row.pop("name", "")]
        try:
            if len(paths) != 1:
                raise InputError(f"{table}: {name!r} names {len(paths)} pictures in {folder}")
            yield read_image(paths[0]), [f"{key} {value}" for key, value in row.items() if value]
        except InputError as error:
            on_error(error)


def found_by_group(
    landmarker: Landmarker, portraits: Iterator[tuple[Array, list[str]]]
) -> dict[str, dict[str, float]]:
    """Search tight crops of faces, each padded with grey by half its size on every side.

    Returns, by group: their number, the percentage found, and the mean confidence of those.
    """
    confidences = defaultdict(list)
    for image, groups in portraits:
        down, across = image.shape[0] // 2, image.shape[1] // 2
        borders = down, down, across, across
        faces = landmarker.detect(cv2.copyMakeBorder(image, *borders, 0, value=_GREY))
        middle = np.array(image.shape[1::-1])
        there = [f for f in faces if (f.box[:2] < middle).all() and (middle < f.box[2:]).all()]
        for group in ("all", *groups):
            confidences[group].append(there[0].confidence.mean() if there else np.nan)
    if not confidences:
        raise InputError("there is no usable picture")
    rows = {group: np.array(confidences[group], float) for group in sorted(confidences)}
    found = {group: each[np.isfinite(each)] for group, each in rows.items()}
    return {
        "faces": {group: len(each) for group, each in rows.items()},
        "found": {group: round(100 * len(found[group]) / len(rows[group]), 1) for group in rows},
        "confidence": {g: round(float(each.mean()), 3) for g, each in found.items() if len(each)},
    }
