"""The recipe file: which data to train on, and for how long."""

import dataclasses
import typing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.media.labels import read_text


@dataclass(frozen=True)
class FaceFolder:
    """A folder of pictures with ``.pts`` files."""

    folder: str
    # How often its faces are drawn, against those of the other folders.
    weight: float = 1.0


@dataclass(frozen=True)
class SceneFolder:
    """A folder of pictures, and the list of all their faces in WIDER's format."""

    folder: str
    boxes: str


@dataclass(frozen=True)
class Schedule:
    """The length of one network's training."""

    steps: int
    batch: int = 64
    learning_rate: float = 0.003
    weight_decay: float = 0.08


@dataclass(frozen=True)
class Recipe:
    """Everything that decides a training run. Paths are relative to the data folder."""

    faces: tuple[FaceFolder, ...]
    backgrounds: tuple[str, ...]
    landmarks: Schedule
    detector: Schedule
    scenes: tuple[SceneFolder, ...] = ()
    # The share of people and scenes that no network sees, kept for ranking and confidence.
    held_out: float = 0.08
    # How many altered views of each held-out face those are fitted on.
    views: int = 8
    shape_model_epochs: int = 60
    quantise: bool = True
    bfloat16: bool = False
    compile: bool = False
    seed: int = 0


def read_recipe(path: Path) -> Recipe:
    """Read a recipe from YAML, refusing unknown keys and wrong values."""
    try:
        recipe: Recipe = _parse(Recipe, yaml.safe_load(read_text(path)), str(path))
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {error}") from error
    if not recipe.faces or not recipe.backgrounds:
        raise InputError(f"{path}: 'faces' and 'backgrounds' each need at least one folder")
    if not 0 < recipe.held_out < 1:
        raise InputError(f"{path}: held_out must lie between 0 and 1, not {recipe.held_out}")
    return recipe


def _parse(kind: Any, value: object, where: str) -> Any:
    if dataclasses.is_dataclass(kind):
        return _parse_record(kind, value, where)
    if typing.get_origin(kind) is tuple:
        if not isinstance(value, list):
            raise InputError(f"{where}: expected a list, not {value!r}")
        return tuple(_parse(typing.get_args(kind)[0], item, where) for item in value)
    try:
        # Going through text accepts 1e-3, which YAML reads as a string, and refuses 2.5 steps.
        parsed = {"True": True, "False": False}[str(value)] if kind is bool else kind(str(value))
    except (KeyError, ValueError):
        raise InputError(f"{where}: expected {kind.__name__}, not {value!r}") from None
    least = 1 if kind is int and not where.endswith("seed") else 0
    if kind in (int, float) and not least <= parsed < float("inf"):
        raise InputError(f"{where}: must be at least {least}, not {value}")
    return parsed


def _parse_record(kind: Any, value: object, where: str) -> Any:
    fields = {field.name: field for field in dataclasses.fields(kind)}
    if not isinstance(value, dict):
        raise InputError(f"{where}: expected keys among {', '.join(fields)}, not {value!r}")
    for key in value:
        if key not in fields:
            raise InputError(f"{where}: unknown key {key!r}; the keys are {', '.join(fields)}")
    for name, field in fields.items():
        if name not in value and field.default is dataclasses.MISSING:
            raise InputError(f"{where}: the key {name!r} is missing")
    return kind(**{key: _parse(fields[key].type, value[key], f"{where}: {key}") for key in value})
