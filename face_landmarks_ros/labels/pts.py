"""iBUG's ``.pts`` files, as 300-W has them."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.labels.label import Label, OnError, checked_shape
from face_landmarks_ros.labels.pictures import plain_name, split_face
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, find_files, read_text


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
        points.append((x - 1, y - 1))
    return checked_shape(points, str(path))


def pts_text(points: Array) -> str:
    """The file for ``(68, 2)`` points."""
    rows = "".join(f"{x + 1:.3f} {y + 1:.3f}\n" for x, y in points.tolist())
    return f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n"


def read_pts_files(folder: Path, paths: list[Path], on_error: OnError) -> Iterator[Label]:
    """Each file with the picture of its name. ``NAME_face2.pts`` is a further face of it."""
    pictures = defaultdict(list)
    for picture in find_files(folder, IMAGE_SUFFIXES, on_error):
        pictures[plain_name(picture.with_suffix(""))].append(picture)
    unlabelled = dict(pictures)
    for path in paths:
        name, face = plain_name(path.with_suffix("")), 1
        if name not in pictures:
            name, face = split_face(name)
        unlabelled.pop(name, None)
        try:
            if name not in pictures:
                raise InputError(f"{path}: there is no picture of that name")
            if len(found := pictures[name]) > 1:
                raise InputError(f"{path}: could be for {found[0].name} or {found[1].name}")
            yield Label(str(path), found[0], read_pts(path), face=face)
        except InputError as error:
            on_error(error)
    if unlabelled:
        first = next(iter(unlabelled.values()))[0]
        logging.getLogger(__name__).warning(
            "%s has no .pts file, and is left out (%d such in all)", first, len(unlabelled)
        )
