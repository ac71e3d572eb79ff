"""WIDER FACE's box lists."""

import re
from collections import deque
from pathlib import Path

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.media.files import MEDIA_SUFFIXES, find_files, read_text


def read_box_list(path: Path) -> dict[str, Array]:
    """Read WIDER's format: per picture its name, a count, and a row for each face.

    Each ``(n, 10)`` value holds x, y, w, h, blur, expression, illumination, invalid, occlusion
    and pose.
    """
    numbered = enumerate(map(str.strip, read_text(path).splitlines()), 1)
    lines = deque((f"{path}, line {number}", line) for number, line in numbered if line)
    boxes: dict[str, Array] = {}
    while lines:
        where, name = lines.popleft()
        if not (lines and re.fullmatch(r"\d{1,9}", lines[0][1])):
            raise InputError(f"{where}: expected a picture and then its count, not {name!r}")
        (counted, count), rows = lines.popleft(), []
        while lines and (row := _row(lines[0][1])):
            lines.popleft()
            rows.append(row)
        faces = [row for row in rows if min(row[2:4]) > 0]
        # A picture with no faces has one row of zeros.
        if len(rows) != int(count) and (int(count) or faces):
            after = f"; then comes {lines[0][1]!r} ({lines[0][0]})" if lines else ""
            raise InputError(f"{counted}: counts {count} boxes, but {len(rows)} follow{after}")
        if (name := name.replace("\\", "/")) in boxes:
            raise InputError(f"{where}: names {name} a second time")
        boxes[name] = np.array(faces, np.float32).reshape(-1, 10)
    if not boxes:
        raise InputError(f"{path}: names no picture")
    return boxes


def _row(line: str) -> list[float] | None:
    try:
        row = [float(field) for field in line.split()]
    except ValueError:
        return None
    valid = 4 <= len(row) <= 10 and all(abs(value) < 1e9 for value in row)
    return row + [0] * (10 - len(row)) if valid else None


def listed_scenes(folder: Path, boxes: Path | None) -> list[tuple[Path, Array]]:
    """The pictures that a box list names, with their rows; or all of them, with none."""
    if boxes:
        return [(folder / name, rows) for name, rows in read_box_list(boxes).items()]
    return [(path, np.zeros((0, 10))) for path in find_files(folder, MEDIA_SUFFIXES)]
