"""The training data in memory, and its split into fitted and held-out parts."""

import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from face_landmarks_ros.core import geometry
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.pixels import crop, to_crop_pixels, to_grey
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, find_files, read_image
from face_landmarks_ros.media.labels import (
    labelled_images,
    read_angles,
    read_box_list,
    read_labelled,
)
from face_landmarks_ros.training.recipe import Recipe
from face_landmarks_ros.training.shapes import complete_shapes

_Item = TypeVar("_Item")
_Loaded = TypeVar("_Loaded")

# Larger pictures are cut to their face's surroundings and scaled down, to bound the memory.
_LARGEST_PHOTO = 400
_LARGEST_SCENE = 1024


@dataclass(frozen=True)
class Photo:
    """One labelled face."""

    image: Array
    shape: Array  # (68,) complex; a missing point is inferred from the others
    labelled: Array  # (68,) bool
    weight: float
    person: str
    angles: Array | None  # pitch, yaw and roll in degrees
    points_3d: Array | None  # (68, 3), with z towards the camera, in any one unit


@dataclass(frozen=True)
class Scene:
    """A grey picture in which every face is known."""

    image: Array
    boxes: Array  # (n, 4) squares, about where the box round each face's points would be
    clear: Array  # (n,) bool: neither invalid nor heavily covered
    name: str


@dataclass(frozen=True)
class Data:
    """One side of the split."""

    photos: list[Photo]
    scenes: list[Scene]
    backgrounds: list[Scene]


@dataclass(frozen=True)
class Split:
    """What the networks are fitted on, what is kept from them, and the mean upright shape."""

    fitted: Data
    held_out: Data
    reference: Array


def load_data(recipe: Recipe, root: Path) -> Split:
    """Read all that a recipe names. All unusable files are reported together."""
    problems: list[str] = []

    def each(load: Callable[[_Item], _Loaded], items: Iterable[_Item]) -> list[_Loaded]:
        loaded = []
        for item in items:
            try:
                loaded.append(load(item))
            except InputError as error:
                problems.append(str(error))
        return loaded

    photos, scenes, backgrounds = [], [], []
    for faces in recipe.faces:
        folder = _FaceFolder(root / faces.folder, faces.weight)
        photos += each(folder.photo, labelled_images(folder.path))
    for source in recipe.scenes:
        listed = read_box_list(root / source.boxes).items()
        scenes += each(_scene, [(root / source.folder / name, rows) for name, rows in listed])
    for name in recipe.backgrounds:
        paths = find_files(root / name, IMAGE_SUFFIXES)
        backgrounds += each(_scene, [(path, np.zeros((0, 10))) for path in paths])
    if problems:
        raise InputError("\n".join([f"{len(problems)} files cannot be used:", *problems]))

    shapes, reference = complete_shapes(np.array([photo.shape for photo in photos]))
    photos = [replace(photo, shape=shape) for photo, shape in zip(photos, shapes, strict=True)]
    parts = (
        _split(photos, [photo.person for photo in photos], recipe.held_out),
        _split(scenes, [scene.name for scene in scenes], recipe.held_out),
        _split(backgrounds, [scene.name for scene in backgrounds], recipe.held_out),
    )
    fitted, held_out = (Data(parts[0][side], parts[1][side], parts[2][side]) for side in (0, 1))
    if not fitted.photos or not fitted.backgrounds:
        raise InputError("training needs the faces of at least two people, and two backgrounds")
    return Split(fitted, held_out, reference)


def person_of(name: str) -> str:
    """The key that keeps views of one person together: a photo's long number, or its name."""
    numbers = re.findall(r"\d{6,}", name)
    return "-".join(numbers) or name


def _split(items: list[_Item], keys: list[str], share: float) -> tuple[list[_Item], list[_Item]]:
    distinct = sorted(set(keys), key=lambda key: (zlib.crc32(key.encode(errors="replace")), key))
    held = set(distinct[: max(1, round(share * len(distinct)))])
    return (
        [item for item, key in zip(items, keys, strict=True) if key not in held],
        [item for item, key in zip(items, keys, strict=True) if key in held],
    )


class _FaceFolder:
    """Reads the faces of one folder, with the optional ``faces.csv`` and ``points_3d.npz``."""

    def __init__(self, path: Path, weight: float) -> None:
        self.path = path
        self._weight = weight
        self._angles = read_angles(path)
        self._points_3d: dict[str, Array] = {}
        if (archive := path / "points_3d.npz").exists():
            with np.load(archive) as arrays:
                self._points_3d = dict(zip(arrays["names"], arrays["points"], strict=True))

    def photo(self, paths: tuple[Path, Path | None]) -> Photo:
        label, picture = paths
        image, shape = read_labelled(label, picture)
        labelled = np.isfinite(shape)
        if max(image.shape) > _LARGEST_PHOTO:
            window = geometry.box_windows(geometry.bounding_boxes(shape[labelled])) * [1, 1.8]
            image = crop(image, window, _LARGEST_PHOTO, grey=False)
            shape = to_crop_pixels(geometry.to_window(shape, window), _LARGEST_PHOTO)
        name = label.stem
        extras = self._angles.get(name), self._points_3d.get(name)
        return Photo(image, shape, labelled, self._weight, person_of(name), *extras)


def _scene(listed: tuple[Path, Array]) -> Scene:
    path, rows = listed
    image = to_grey(read_image(path))
    scale = min(1.0, _LARGEST_SCENE / max(image.shape))
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    x, y, width, height = rows[:, :4].T * scale
    # These boxes take in the forehead, and the points do not.
    centres = x + width / 2 - 0.5 + 1j * (y + 0.6 * height - 0.5)
    sizes = np.maximum(0.95 * width, 0.78 * height)
    boxes = geometry.face_boxes(geometry.make_windows(centres, sizes / geometry.FACE_SIZE))
    return Scene(image, boxes, (rows[:, 7] == 0) & (rows[:, 8] < 2), path.name)
