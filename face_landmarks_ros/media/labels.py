"""Reading labels: iBUG ``.pts`` files, head angles and WIDER's box lists."""

import csv
from pathlib import Path

import numpy as np

from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.markup import POINTS
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, find_files, read_image


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def read_pts(path: Path) -> Array:
    """Read 68 complex points, moved from the file's 1-based pixels to 0-based ones.

    The header and the braces are optional. A missing point is written ``nan nan``.
    """
    points = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        fields = line.strip().strip("{}").split()
        if not fields or fields[0].lower().startswith(("version", "n_points")):
            continue
        try:
            x, y = map(float, fields)
        except ValueError:
            raise InputError(f"{path}, line {number}: expected 'x y', not {line!r}") from None
        points.append((x, y))
    if len(points) != POINTS:
        raise InputError(f"{path}: has {len(points)} points, not {POINTS}")
    shape: Array = as_complex(np.array(points) - 1)
    shape[~np.isfinite(shape)] = complex(np.nan, np.nan)
    if np.count_nonzero(np.isfinite(np.unique(shape))) < 4:
        raise InputError(f"{path}: has fewer than 4 distinct points")
    return shape


def labelled_images(folder: Path) -> list[tuple[Path, Path | None]]:
    """Each ``.pts`` file in a folder, with the picture of the same name if there is one."""
    pictures = {path.with_suffix(""): path for path in find_files(folder, IMAGE_SUFFIXES)}
    labels = find_files(folder, frozenset({".pts"}))
    if not labels:
        raise InputError(f"{folder}: holds no .pts files")
    return [(label, pictures.get(label.with_suffix(""))) for label in labels]


def read_labelled(label: Path, picture: Path | None) -> tuple[Array, Array]:
    """Read a picture and its shape, and check that they belong together."""
    if picture is None:
        raise InputError(f"{label}: there is no picture of that name")
    image, shape = read_image(picture), read_pts(label)
    middle = shape[np.isfinite(shape)].mean()
    height, width = image.shape[:2]
    if not (0 <= middle.real < width and 0 <= middle.imag < height):
        raise InputError(f"{label}: the points lie off the {width}x{height} picture")
    return image, shape


def read_angles(folder: Path) -> dict[str, Array]:
    """Pitch, yaw and roll by picture name, from a folder's ``faces.csv`` if it has one."""
    path = folder / "faces.csv"
    rows = csv.DictReader(read_text(path).splitlines() if path.exists() else [])
    try:
        return {
            row["name"]: np.array([float(row[key]) for key in ("pitch", "yaw", "roll")])
            for row in rows
        }
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}, line {rows.line_num}: expected the comma-separated columns name, pitch, "
            f"yaw and roll ({error})"
        ) from error


def read_box_list(path: Path) -> dict[str, Array]:
    """Read WIDER's format: per picture its name, a count, and a row for each face.

    Each ``(n, 10)`` value holds x, y, w, h, blur, expression, illumination, invalid, occlusion
    and pose.
    """
    rows: dict[str, list[list[float]]] = {}
    name = ""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if Path(line.strip()).suffix.lower() in IMAGE_SUFFIXES:
            name = line.strip()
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
    return {name: np.array(faces, np.float32).reshape(-1, 10) for name, faces in rows.items()}
