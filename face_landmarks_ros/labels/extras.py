"""The optional files of a face folder: head angles, covered points and 3D points."""

import csv
import zipfile
from pathlib import Path

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry.markup import POINTS
from face_landmarks_ros.labels.face_names import Row
from face_landmarks_ros.media.files import read_text

_ANGLES = ("pitch", "yaw", "roll")


def read_table(folder: Path) -> list[Row[tuple[Array | None, Array | None]]]:
    """From ``faces.csv``: pitch, yaw and roll, and which points are covered."""
    if not (path := folder / "faces.csv").exists():
        return []
    first, *lines = read_text(path).splitlines() or [""]
    delimiter = max(",;\t", key=first.count)
    header = [name.strip().lower() for name in next(csv.reader([first], delimiter=delimiter))]
    angles = set(_ANGLES) & set(header)
    if "name" not in header or (len(angles) < 3 and (angles or "visibility" not in header)):
        raise InputError(
            f"{path}: line 1 must name the columns name, pitch, yaw and roll, "
            "or name and visibility"
        )
    if twice := [name for name in ("name", "visibility", *_ANGLES) if header.count(name) > 1]:
        raise InputError(f"{path}: line 1 names the column {twice[0]} twice")
    rows = csv.DictReader(lines, header, restkey="surplus", restval="", delimiter=delimiter)
    table = []
    try:
        for row in rows:
            if "".join(row.pop("surplus", "")).strip():
                raise ValueError("has more cells than line 1; quote those that hold a comma")
            if any(map(str.strip, row.values())):
                content = _angles(row), _covered(row.get("visibility", "").strip())
                table.append((f"{path}, line {rows.line_num + 1}", row["name"].strip(), content))
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {rows.line_num + 1}: {error}") from error
    return table


def _angles(row: dict[str, str]) -> Array | None:
    # No angle is in the thousands, so a comma is a decimal one.
    cells = [row.get(key, "").strip().replace(",", ".") or "nan" for key in _ANGLES]
    angles = np.array(cells, float)
    return angles if np.isfinite(angles).all() else None


def _covered(digits: str) -> Array | None:
    if digits and not (digits.isdecimal() and len(digits) == POINTS):
        raise ValueError(
            f"visibility must be {POINTS} digits, not {digits!r}; "
            "in a spreadsheet, make that column text"
        )
    return np.array([digit == "1" for digit in digits]) if digits else None


def read_points_3d(folder: Path) -> list[Row[Array]]:
    """From ``points_3d.npz``: ``(68, 3)`` points."""
    if not (path := folder / "points_3d.npz").exists():
        return []
    try:
        with np.load(path) as arrays:
            points = arrays["points"].reshape(-1, POINTS, 3)
            pairs = enumerate(zip(arrays["names"].astype(str).tolist(), points, strict=True))
            return [(f"{path}, row {row}", name, value) for row, (name, value) in pairs]
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: expected the arrays 'names' (n,) and 'points' (n, {POINTS}, 3): {error}"
        ) from error
