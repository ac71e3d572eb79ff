"""Labelled pictures, from a folder or a label file of any of the formats."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.labels.coco import read_coco
from face_landmarks_ros.labels.extras import read_points_3d, read_table
from face_landmarks_ros.labels.face_names import FaceNames
from face_landmarks_ros.labels.imglab import read_imglab
from face_landmarks_ros.labels.label import Label, OnError
from face_landmarks_ros.labels.pictures import plain_name
from face_landmarks_ros.labels.pts import read_pts_files
from face_landmarks_ros.media.files import find_files, read_image

_READERS = {".xml": read_imglab, ".json": read_coco}


class Sample(NamedTuple):
    """A labelled face in its picture."""

    image: Array
    truth: Array  # (68,) complex; NaN for a missing point
    name: str = ""  # the picture's, without its suffix
    covered: Array | None = None  # (68,) bool
    angles: Array | None = None  # pitch, yaw and roll in degrees
    points_3d: Array | None = None  # (68, 3), with z towards the camera, in any one unit


def read_samples(source: Path, on_error: OnError) -> Iterator[Sample]:
    """The faces that a folder or a file labels. A bad one goes to ``on_error`` and is left out."""
    folder = source if source.is_dir() else source.parent
    rows, arrays = read_table(folder), read_points_3d(folder)
    labels: Iterable[Label] = _labels(source, on_error)
    table, points_3d = {}, {}
    if rows or arrays:
        labels = list(labels)
        names = FaceNames(labels, folder, shared=source.is_file())
        table, points_3d = names.match(rows, on_error), names.match(arrays, on_error)
    read = lru_cache(1)(read_image)  # the faces of one picture follow one another
    for index, label in enumerate(labels):
        name = plain_name(label.picture.stem)
        angles, covered = table.get(index, (None, None))
        covered = label.covered if covered is None else covered
        try:
            image = _checked(read(label.picture), label)
            yield Sample(image, label.shape, name, covered, angles, points_3d.get(index))
        except InputError as error:
            on_error(error)


def _labels(source: Path, on_error: OnError) -> Iterator[Label]:
    if source.is_file():
        if source.suffix.lower() not in _READERS:
            raise InputError(f"{source}: expected a folder, an imglab .xml or a COCO .json file")
        return _READERS[source.suffix.lower()](source, on_error)
    if paths := find_files(source, frozenset({".pts"}), on_error):
        return read_pts_files(source, paths, on_error)
    paths = find_files(source, frozenset(_READERS), on_error)
    if not paths:
        raise InputError(f"{source}: holds no .pts, .xml or .json labels")
    if len(paths) > 1:  # such as those for training and for testing, which must not be mixed
        raise InputError(f"{source}: name one of its label files, such as {paths[0]} or {paths[1]}")
    return _labels(paths[0], on_error)


def _checked(image: Array, label: Label) -> Array:
    height, width = image.shape[:2]
    if label.size and label.size != (width, height):
        raise InputError(
            f"{label.where}: is for a picture of {label.size[0]}x{label.size[1]} pixels, but "
            f"{label.picture}, turned upright, has {width}x{height}"
        )
    middle = label.shape[np.isfinite(label.shape)].mean()
    if not (0 <= middle.real < width and 0 <= middle.imag < height):
        raise InputError(f"{label.where}: the points lie off the {width}x{height} picture")
    return image
