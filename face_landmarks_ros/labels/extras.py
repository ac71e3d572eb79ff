"""The optional files of a face folder: head angles, covered points and 3D points."""

import csv
import zipfile
from pathlib import Path

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.markup import POINTS
from face_landmarks_ros.labels.pictures import plain_name
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, read_text


def read_table(folder: Path) -> dict[str, tuple[Array | None, Array | None]]:
    """From ``faces.csv``, by name: pitch, yaw and roll, and which points are covered."""
    path = folder / "faces.csv"
    lines = read_text(path).splitlines() if path.exists() else []
    header = [name.strip().lower() for name in next(csv.reader(lines), [])]
    rows = csv.DictReader(lines[1:], header, restval="")
    table = {}
    try:
        for row in rows:
            if name := Path(plain_name(row["name"].strip())).name:
                name = Path(name).stem if Path(name).suffix.lower() in IMAGE_SUFFIXES else name
                cells = [row[key].strip() for key in ("pitch", "yaw", "roll")]
                angles = np.array(cells, float) if any(cells) else None
                digits = np.array(list(row.get("visibility", "").strip()))
                table[name] = angles, digits == "1" if len(digits) == POINTS else None
    except (KeyError, ValueError, csv.Error) as error:
        raise InputError(
            f"{path}, line {rows.line_num + 1}: expected the comma-separated columns name, pitch, "
            f"yaw and roll ({error})"
        ) from error
    return table


def read_points_3d(folder: Path) -> dict[str, Array]:
    """From ``points_3d.npz``, by name: ``(68, 3)`` points."""
    if not (path := folder / "points_3d.npz").exists():
        return {}
    try:
        with np.load(path) as arrays:
            points = arrays["points"].reshape(-1, POINTS, 3)
            return dict(zip(map(plain_name, arrays["names"]), points, strict=True))
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: expected the arrays 'names' (n,) and 'points' (n, {POINTS}, 3): {error}"
        ) from error
