"""The recipe file: which data to train on, which models, and for how long."""

import dataclasses
import types
import typing
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.media.files import read_text

Count = Annotated[int, "may be zero"]


@dataclass(frozen=True)
class FaceFolder:
    """A folder of pictures with ``.pts`` files, or an imglab or COCO file."""

    folder: str
    # How often its faces are drawn, against those of the other folders.
    weight: float = 1.0
    # Folders that were labelled by other rules or tools than the first get another name here.
    labellers: str = ""


@dataclass(frozen=True)
class PortraitFolder:
    """A folder of pictures without labels, each with a face in its middle."""

    folder: str
    weight: float = 1.0


@dataclass(frozen=True)
class SceneFolder:
    """A folder of pictures, and the list of all their faces in WIDER's format."""

    folder: str
    boxes: str


@dataclass(frozen=True)
class Schedule:
    """The length of one network's training. No steps keep it as ``--from`` gives it."""

    steps: Count
    batch: int = 64
    learning_rate: float = 0.003
    weight_decay: float = 0.08
    # How often each batch is used. A GPU takes batches faster than the cores can make them.
    echoes: int = 1


@dataclass(frozen=True)
class Design:
    """The sizes of the landmark network that is exported."""

    crop_size: int = 112
    # The same network also learns crops of this size, for a last and more exact fit.
    large_crop_size: Count = 0
    # Without any, a single convolution takes the crop to a quarter of its size.
    half_size_channels: Count = 16
    channels: tuple[int, ...] = (32, 64, 96)  # at 1/4, 1/8 and 1/16 of the crop's size
    depths: tuple[Count, ...] = (1, 1, 2)  # residual convolutions, likewise
    stage_width: int = 128
    stage_per_point: int = 6
    local_width: int = 64
    local_per_point: int = 4

    @property
    def crop_sizes(self) -> list[int]:
        return [size for size in (self.crop_size, self.large_crop_size) if size]


@dataclass(frozen=True)
class Teacher(Schedule):
    """A larger network that labels the unlabelled faces, and is not exported."""

    # A folder in the data folder, or else a model at huggingface.co.
    backbone: str = "timm/resnet18.a1_in1k"
    crop_size: int = 128


@dataclass(frozen=True)
class HogCascade:
    """The multiple-pose paper's cascade."""

    poses: int = 7  # 1 is plain SDM, from the mean shape
    cells: tuple[int, ...] = (20, 16, 12, 8, 6, 4)  # a stage for each; even numbers of pixels
    views: int = 8  # of each face
    ridge: float = 0.006


@dataclass(frozen=True)
class PatchDetectors:
    """Wu and Ji's local detectors."""

    features: Literal["sift", "hog", "dbm"] = "dbm"
    classifier: Literal["logistic", "network"] = "network"
    layers: tuple[int, ...] = (1000, 1000, 800)  # the Gaussian-binary RBM's, and the DBM's
    steps: int = 8000


@dataclass(frozen=True)
class ShapeModel:
    """The three-way RBM. Without h1 it is a conditional RBM, and without h2 the three-way part."""

    x: Literal["gaussian", "binary", "none"] = "gaussian"
    y: int = 128
    h1: Count = 32
    factors: Count = 64
    h2: Count = 96
    # Gives every face its frontal shape, and makes more pairs. By default, that of the signals.
    head_model: str | None = None


@dataclass(frozen=True)
class Signals:
    """The data for expression and gaze. docs/signals.md gives its formats."""

    head_model: str
    smiles: str
    gaze: str
    # Labelled faces, most of which look at the lens.
    portraits: tuple[str, ...] = ()
    gaze_network: Schedule = Schedule(7000, 48, 0.004)
    expression_steps: int = 3000


@dataclass(frozen=True)
class Recipe:
    """Everything that decides a training run. Paths are relative to the data folder."""

    faces: tuple[FaceFolder, ...]
    backgrounds: tuple[str, ...]
    detector: Schedule
    # Judges the detector's proposals, so that fewer false ones cost a fit.
    verifier: Schedule | None = None
    # One of these three says what fits the points.
    landmarks: Schedule | None = None
    hog_cascade: HogCascade | None = None
    patch_detectors: PatchDetectors | None = None
    design: Design = Design()
    teacher: Teacher | None = None
    # The share that the teacher's reading of each altered view has in that view's labels.
    distilled: float = 0.0
    # Takes the place of the last fifth of the landmarks' steps, and favours the first labellers.
    finish: Schedule | None = None
    shape_model: ShapeModel = ShapeModel()
    signals: Signals | None = None
    scenes: tuple[SceneFolder, ...] = ()
    # They teach the detector. The teacher, or else the models of --from, label their points.
    unlabelled: tuple[PortraitFolder, ...] = ()
    # The share of people and scenes that no network sees, kept for ranking and confidence.
    held_out: float = 0.08
    # How many altered views of each held-out face those are fitted on, and how many scenes.
    views: int = 8
    scored_scenes: int = 3000
    # False detections a picture that the search in a photo may spend fits on, to miss fewer faces.
    faint_finds: float = 2.5
    shape_model_epochs: int = 60
    quantise: bool = True
    bfloat16: bool = False
    compile: bool = False
    seed: Count = 0


def read_recipe(path: Path, changes: Sequence[str] = ()) -> Recipe:
    """Read a recipe from YAML, with ``key.key=value`` changes. What is wrong is refused."""
    try:
        content = yaml.safe_load(read_text(path))
        for change in changes:
            keys, equals, value = change.partition("=")
            if not equals:
                raise InputError(f"--set takes KEY=VALUE, not {change!r}")
            content = _changed(content, keys.strip().split("."), yaml.safe_load(value))
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {error}") from error
    return parse_recipe(content, str(path))


def parse_recipe(content: object, where: str) -> Recipe:
    """The recipe that some YAML or a manifest holds."""
    recipe: Recipe = _parse(Recipe, content, where)
    if fault := _fault(recipe):
        raise InputError(f"{where}: {fault}")
    return recipe


def quickened(recipe: Recipe) -> Recipe:
    """A recipe of the same kind that takes seconds, to try the data and the installation."""

    def brief[Kind: Schedule](schedule: Kind) -> Kind:
        return replace(schedule, steps=min(schedule.steps, 20), batch=8, echoes=1)

    cascade, patches = recipe.hog_cascade, recipe.patch_detectors
    return replace(
        recipe,
        detector=brief(recipe.detector),
        verifier=recipe.verifier and brief(recipe.verifier),
        landmarks=recipe.landmarks and brief(recipe.landmarks),
        teacher=recipe.teacher and brief(recipe.teacher),
        finish=recipe.finish and brief(recipe.finish),
        hog_cascade=cascade and replace(cascade, cells=cascade.cells[:3], views=4),
        patch_detectors=patches and replace(patches, layers=(48,) * len(patches.layers), steps=500),
        signals=recipe.signals
        and replace(
            recipe.signals, gaze_network=brief(recipe.signals.gaze_network), expression_steps=50
        ),
        held_out=0.2,
        views=2,
        scored_scenes=4,
        shape_model_epochs=2,
        bfloat16=False,
        compile=False,
    )


def _fault(recipe: Recipe) -> str | None:
    cascade, patches, design = recipe.hog_cascade, recipe.patch_detectors, recipe.design
    if not recipe.faces or not recipe.backgrounds:
        return "'faces' and 'backgrounds' each need at least one folder"
    if not any(faces.weight for faces in recipe.faces):
        return "some folder of 'faces' needs a weight above 0"
    if not 0 < recipe.held_out < 1:
        return f"held_out must lie between 0 and 1, not {recipe.held_out}"
    if sum(map(bool, (recipe.landmarks, cascade, patches))) != 1:
        return "give exactly one of 'landmarks', 'hog_cascade' and 'patch_detectors'"
    if recipe.teacher and not (recipe.landmarks and recipe.unlabelled and recipe.teacher.steps):
        return "a 'teacher' needs steps, 'unlabelled' faces to label, and 'landmarks' to learn them"
    if recipe.distilled > bool(recipe.teacher):
        return "'distilled' is a share of at most 1, and needs a 'teacher'"
    if any(each.crop_size % 16 for each in (design, recipe.teacher) if each):
        return "each crop_size must be a multiple of 16"
    if design.large_crop_size % 16 or 0 < design.large_crop_size <= design.crop_size:
        return "large_crop_size must be a multiple of 16 above crop_size, or 0"
    if len(design.channels) != 3 or len(design.depths) != 3:
        return "the design's 'channels' and 'depths' each need three numbers"
    if cascade and (not cascade.cells or any(cell % 2 or cell > 40 for cell in cascade.cells)):
        return f"cells must be even numbers up to 40, not {list(cascade.cells)}"
    if cascade and not cascade.ridge:
        return "ridge must be above 0"
    if patches and patches.classifier == "network" and patches.features != "dbm":
        return f"the classifier for {patches.features} features must be 'logistic'"
    return "layers must not be empty" if patches and not patches.layers else None


def _changed(content: object, keys: list[str], value: object) -> object:
    if not keys:
        return value
    record = content if isinstance(content, dict) else {}
    return record | {keys[0]: _changed(record.get(keys[0]), keys[1:], value)}


def _parse(kind: Any, value: object, where: str) -> Any:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind):
        return _parse_record(kind, value, where)
    if origin is types.UnionType:
        return None if value is None else _parse(parts[0], value, where)
    if origin is tuple:
        if not isinstance(value, list):
            raise InputError(f"{where}: expected a list, not {value!r}")
        return tuple(_parse(parts[0], item, where) for item in value)
    if origin is Literal:
        if value not in parts:
            raise InputError(f"{where}: expected one of {', '.join(parts)}, not {value!r}")
        return value
    kind, least = (int, 0) if kind is Count else (kind, int(kind is int))
    try:
        # Going through text accepts 1e-3, which YAML reads as a string, and refuses 2.5 steps.
        parsed = {"True": True, "False": False}[str(value)] if kind is bool else kind(str(value))
    except (KeyError, ValueError):
        raise InputError(f"{where}: expected {kind.__name__}, not {value!r}") from None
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
