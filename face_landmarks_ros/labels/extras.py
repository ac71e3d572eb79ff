"""The optional files of a face folder: head angles, covered points and 3D points."""

import csv
import zipfile
from pathlib import Path

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.markup import POINTS
from face_landmarks_ros.labels.pictures import plain_name
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, read_text

_ANGLES = ("pitch", "yaw", "roll")


def read_table(folder: Path) -> dict[str, tuple[Array | None, Array | None]]:
    """From ``faces.csv``, by name: pitch, yaw and roll, and which points are covered."""
    if not (path := folder / "faces.csv").exists():
        return {}
    first, *lines = read_text(path).splitlines() or [""]
    delimiter = max(",;\t", key=first.count)
    header = [name.strip().lower() for name in next(csv.reader([first], delimiter=delimiter))]
    if "name" not in header or not ("visibility" in header or set(_ANGLES) <= set(header)):
        raise InputError(
            f"{path}: line 1 must name the columns name, pitch, yaw and roll, "
            "or name and visibility"
        )
    rows = csv.DictReader(lines, header, restval="", delimiter=delimiter)
    table = {}
    try:
        for row in rows:
            if name := Path(plain_name(row["name"].strip())).name:
                name = Path(name).stem if Path(name).suffix.lower() in IMAGE_SUFFIXES else name
                table[name] = _angles(row), _covered(row.get("visibility", "").strip())
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {rows.line_num + 1}: {error}") from error
    return table


def _angles(row: dict[str, str]) -> Array | None:
    angles = np.array([row.get(key, "").strip() or "nan" for key in _ANGLES], float)
    return angles if np.isfinite(angles).all() else None


def _covered(digits: str) -> Array | None:
    if digits and not (digits.isdecimal() and len(digits) == POINTS):
        raise ValueError(
            f"visibility must be {POINTS} digits, not {digits!r}; "
            "in a spreadsheet, make that column text"
        )
    return np.array([digit == "1" for digit in digits]) if digits else None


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
