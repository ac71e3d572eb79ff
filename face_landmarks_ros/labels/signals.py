"""The data for expression and gaze: a head model, and tables with a row for each picture."""

import csv
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.signals.expression import REGRESSED
from face_landmarks_ros.core.signals.eyes import Eyes, eye_centres
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, find_files, read_image, read_text

MARGIN = 0.55  # round the eyes: enough for crops that are shifted in training
_EYE_POINTS = [f"{axis}{point}" for point in range(36, 48) for axis in "xy"]


class Look(NamedTuple):
    """A pair of eyes, with the head's and the gaze's angles as ``core.signals.gaze`` has them."""

    eyes: Eyes
    head: Array
    gaze: Array
    shut: Array  # (2,) from 0 to 1, for the right and the left eye


class Blendshapes(NamedTuple):
    """A head model at the 68 points, in metres, in the camera's optical frame."""

    neutral: Array  # (68, 3)
    names: list[str]  # such as eyeBlinkLeft
    moves: Array  # (n, 68, 3)
    identities: Array  # (m, 68, 3) for standard normal weights


def read_blendshapes(path: Path) -> Blendshapes:
    """Read a head model's archive."""
    try:
        with np.load(path) as arrays:
            names = [str(n).replace("_L", "Left").replace("_R", "Right") for n in arrays["names"]]
            neutral = arrays["neutral"].reshape(markup.POINTS, 3)
            moves = arrays["expression"].reshape(len(names), markup.POINTS, 3)
            identities = arrays["identity"].reshape(-1, markup.POINTS, 3)
    except (OSError, KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: expected the arrays 'neutral' (68, 3), 'names' (n,), 'expression' (n, 68, 3) "
            f"and 'identity' (m, 68, 3): {error}"
        ) from error
    if missing := [want for want in REGRESSED if not any(n.startswith(want) for n in names)]:
        raise InputError(f"{path}: lacks the blendshape {missing[0]}")
    away = [1, 1, -1]  # the archive's z is towards the camera
    return Blendshapes(neutral * away, names, moves * away, identities * away)


def read_numbers(table: Path, columns: Sequence[str]) -> dict[str, Array]:
    """Some columns of a CSV file, by the column ``name``."""
    rows = csv.DictReader(read_text(table).splitlines(), restval="")
    if missing := {"name", *columns} - set(rows.fieldnames or ()):
        raise InputError(
            f"{table}: line 1 lacks the column {min(missing)}; use commas between them"
        )
    try:
        return {
            row["name"]: np.asarray_chkfinite([row[key] for key in columns], float) for row in rows
        }
    except (ValueError, csv.Error) as error:
        raise InputError(f"{table}, line {rows.line_num}: {error}") from error


def read_smiles(folder: Path) -> Iterator[tuple[Array, bool]]:
    """The pictures that ``smiles.csv`` lists, and whether the face in the middle smiles."""
    for image, (smile,) in _listed(folder / "smiles.csv", ["smile"]):
        yield image, bool(smile)


def read_looks(folder: Path) -> Iterator[Look]:
    """The eyes that ``gaze.csv`` lists. Their heads do not nod."""
    columns = ["head_right", "gaze_right", "gaze_up", *_EYE_POINTS]
    for image, row in _listed(folder / "gaze.csv", columns):
        shape = np.r_[np.zeros(36), as_complex(row[3:].reshape(-1, 2))]
        eyes = Eyes.cut(image, *eye_centres(shape), MARGIN)
        yield Look(eyes, np.radians([row[0], 0]), np.radians(row[1:3]), np.zeros(2))


def _listed(table: Path, columns: Sequence[str]) -> Iterator[tuple[Array, Array]]:
    paths = find_files(table.parent, IMAGE_SUFFIXES)
    pictures = {name: path for path in paths for name in (path.stem, path.name)}
    if not (rows := read_numbers(table, columns)):
        raise InputError(f"{table}: lists no picture")
    for name, row in rows.items():
        if name not in pictures:
            raise InputError(f"{table}: there is no picture {name!r} beside it")
        yield read_image(pictures[name]), row
