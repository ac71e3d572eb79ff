"""The training data, and its split into training and held-out parts."""

import itertools
import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import crop, to_crop_pixels, to_grey
from face_landmarks_ros.labels.samples import Sample, read_samples
from face_landmarks_ros.labels.wider import listed_scenes
from face_landmarks_ros.media.files import MEDIA_SUFFIXES, find_files, read_image
from face_landmarks_ros.training.data.shapes import complete_shapes
from face_landmarks_ros.training.data.store import Store
from face_landmarks_ros.training.recipe import Recipe

# Larger pictures are cut to their face's surroundings and scaled down, as no network needs more.
_LARGEST_PHOTO = 400
_LARGEST_SCENE = 1024


@dataclass(frozen=True)
class Photo:
    """One labelled face."""

    image: Array
    shape: Array  # (68,) complex; a missing point is inferred from the others
    labelled: Array  # (68,) bool
    visible: Array | None  # (68,) from 0 to 1, if the labels say
    weight: float
    labellers: int  # 0 for the labels that the models are to imitate
    name: str
    angles: Array | None = None  # pitch, yaw and roll in degrees
    points_3d: Array | None = None  # (68, 3), with z towards the camera, in any one unit
    model_labelled: bool = False


@dataclass(frozen=True)
class Portrait:
    """An unlabelled picture of a face."""

    image: Array
    weight: float
    name: str
    roi: Array | None = None  # of the face, once a detector has found it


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
    portraits: Sequence[Portrait] = ()
    false_detections: list[tuple[Scene, Array]] = field(default_factory=list)  # scenes with ROIs


@dataclass(frozen=True)
class Split:
    """What the networks are fitted on, what is kept from them, and the mean upright shape."""

    training: Data
    held_out: Data
    reference: Array


def load_data(recipe: Recipe, root: Path, work: Path, most: int | None = None) -> Split:
    """Read what a recipe names, or the ``most`` first pictures of each source, into ``work``.

    All unusable files are reported together.
    """
    problems: list[InputError] = []
    store = Store(work)

    def each[Item, Loaded: (Photo, Portrait, Scene)](
        load: Callable[[Item], Loaded], source: Callable[[], Iterable[Item]]
    ) -> list[Loaded]:
        loaded = []
        try:
            for item in itertools.islice(source(), most):
                try:
                    one = load(item)
                    loaded.append(replace(one, image=store.keep(one.image)))
                except InputError as error:
                    problems.append(error)
        except InputError as error:
            problems.append(error)
        return loaded

    photos, scenes, backgrounds, portraits = [], [], [], []
    labellers = list(dict.fromkeys(faces.labellers for faces in recipe.faces))
    for faces in recipe.faces:
        photo = partial(_photo, faces.weight, labellers.index(faces.labellers))
        photos += each(photo, partial(read_samples, root / faces.folder, problems.append))
    for source in recipe.scenes:
        scenes += each(_scene, partial(listed_scenes, root / source.folder, root / source.boxes))
    for name in recipe.backgrounds:
        backgrounds += each(_scene, partial(listed_scenes, root / name, None))
    for more in recipe.unlabelled:
        pictures = partial(find_files, root / more.folder, MEDIA_SUFFIXES)
        portraits += each(partial(_portrait, more.weight), pictures)
    if problems:
        lines = list(dict.fromkeys(map(str, problems)))
        raise InputError("\n".join([f"{len(lines)} problems in the training data:", *lines]))
    if not any(photo.labellers == 0 for photo in photos):
        raise InputError(f"{root / recipe.faces[0].folder}: labels no face")

    shapes, reference = complete_shapes(np.array([photo.shape for photo in photos]))
    photos = [replace(photo, shape=shape) for photo, shape in zip(photos, shapes, strict=True)]
    parts = (
        _split(photos, [person_of(photo.name) for photo in photos], recipe.held_out),
        _split(scenes, [scene.name for scene in scenes], recipe.held_out),
        _split(backgrounds, [scene.name for scene in backgrounds], recipe.held_out),
    )
    training, held_out = (Data(parts[0][side], parts[1][side], parts[2][side]) for side in (0, 1))
    if not training.photos or not training.backgrounds:
        raise InputError("training needs the faces of at least two people, and two backgrounds")
    # A portrait named SCENE_n was cut from that scene, and must stay on its side.
    unseen = {Path(scene.name).stem for scene in held_out.scenes}
    portraits = [each for each in portraits if each.name.rpartition("_")[0] not in unseen]
    seen, spare = _split(portraits, [each.name for each in portraits], recipe.held_out)
    return Split(replace(training, portraits=seen), replace(held_out, portraits=spare), reference)


def person_of(name: str) -> str:
    """The key that keeps views of one person together: a photo's long number, or its name."""
    numbers = re.findall(r"\d{6,}", name)
    return "-".join(numbers) or name


def _split[Item](items: list[Item], keys: list[str], share: float) -> tuple[list[Item], list[Item]]:
    distinct = sorted(set(keys), key=lambda key: (zlib.crc32(key.encode(errors="replace")), key))
    held = set(distinct[: max(1, round(share * len(distinct)))])
    return (
        [item for item, key in zip(items, keys, strict=True) if key not in held],
        [item for item, key in zip(items, keys, strict=True) if key in held],
    )


def _photo(weight: float, labellers: int, sample: Sample) -> Photo:
    image, shape = sample.image, sample.truth
    labelled = np.isfinite(shape)
    if max(image.shape) > _LARGEST_PHOTO:
        roi = regions.box_rois(regions.bounding_boxes(shape[labelled])) * [1, 1.8]
        image = crop(image, roi, _LARGEST_PHOTO, grey=False)
        shape = to_crop_pixels(regions.to_roi(shape, roi), _LARGEST_PHOTO)
    extras = sample.name, sample.angles, sample.points_3d
    visible = None if sample.covered is None else labelled & ~sample.covered
    return Photo(image, shape, labelled, visible, weight, labellers, *extras)


def _grey_within(path: Path, side: int) -> tuple[Array, float]:
    image = to_grey(read_image(path))
    scale = min(1.0, side / max(image.shape))
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), scale


def _portrait(weight: float, path: Path) -> Portrait:
    return Portrait(_grey_within(path, _LARGEST_PHOTO)[0], weight, path.stem)


def _scene(listed: tuple[Path, Array]) -> Scene:
    path, rows = listed
    image, scale = _grey_within(path, _LARGEST_SCENE)
    x, y, width, height = rows[:, :4].T * scale
    # These boxes take in the forehead, and the points do not.
    centres = x + width / 2 - 0.5 + 1j * (y + 0.6 * height - 0.5)
    sizes = np.maximum(0.95 * width, 0.78 * height)
    boxes = regions.face_boxes(regions.make_rois(centres, sizes / regions.FACE_SIZE))
    return Scene(image, boxes, (rows[:, 7] == 0) & (rows[:, 8] < 2), path.name)
