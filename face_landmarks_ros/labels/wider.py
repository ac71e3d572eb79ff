"""WIDER FACE's box lists."""

from pathlib import Path

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, find_files, read_text


def read_box_list(path: Path) -> dict[str, Array]:
    """Read WIDER's format: per picture its name, a count, and a row for each face.

    Each ``(n, 10)`` value holds x, y, w, h, blur, expression, illumination, invalid, occlusion
    and pose.
    """
    rows: dict[str, list[list[float]]] = {}
    name = ""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if Path(line.strip()).suffix.lower() in IMAGE_SUFFIXES:
            name = line.strip().replace("\\", "/")
            rows[name] = []
        elif len(fields := line.split()) > 1:
            try:
                row = [float(field) for field in fields]
            except ValueError:
                row = []
            if not name or not 4 <= len(row) <= 10:
                raise InputError(f"{path}, line {number}: expected 'x y w h ...', not {line!r}")
            if min(row[2:4]) > 0:  # a picture with no faces has one row of zeros
                rows[name].append(row + [0] * (10 - len(row)))
    if not rows:
        raise InputError(f"{path}: names no picture")
    return {name: np.array(faces, np.float32).reshape(-1, 10) for name, faces in rows.items()}


def listed_scenes(folder: Path, boxes: Path | None) -> list[tuple[Path, Array]]:
    """The pictures that a box list names, with their rows; or all of them, with none."""
    if boxes:
        return [(folder / name, rows) for name, rows in read_box_list(boxes).items()]
    return [(path, np.zeros((0, 10))) for path in find_files(folder, IMAGE_SUFFIXES)]
