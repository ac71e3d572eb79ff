"""The model folder: ONNX graphs, arrays without pickles, and a manifest with their checksums."""

import dataclasses
import hashlib
import io
import json
import typing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.cascade import Cascade, Starts
from face_landmarks_ros.core.confidence import Calibration
from face_landmarks_ros.core.detector import Detector
from face_landmarks_ros.core.errors import ModelError
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.head_pose import HeadModel
from face_landmarks_ros.core.likeness import Likeness
from face_landmarks_ros.core.ranking import Ranker
from face_landmarks_ros.core.refinement import Refiner
from face_landmarks_ros.core.settings import Settings

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent.parent / "models"
MANIFEST = "manifest.json"
ARRAYS = "arrays.npz"


@dataclass(frozen=True)
class Models:
    """Everything that training makes."""

    detector: Detector
    cascade: Cascade
    ranker: Ranker
    refiner: Refiner
    calibration: Calibration
    likeness: Likeness
    head: HeadModel | None


def load_models(settings: Settings) -> Models:
    """Open the folder that the settings name. No code from the folder is run."""
    folder = Path(settings.model).expanduser() if settings.model else SHIPPED
    files = _checked_files(folder)
    try:
        graphs = {
            name: Graph(data, threads=settings.threads, provider=settings.provider)
            for name, data in files.items()
            if name.endswith(".onnx")
        }
        arrays = dict(np.load(io.BytesIO(files[ARRAYS]), allow_pickle=False))
        return Models(
            Detector(graphs["detector.onnx"], float(arrays["detector.threshold"])),
            make_cascade(graphs, _record(Starts, "starts", arrays)),
            _record(Ranker, "ranker", arrays),
            _record(Refiner, "refiner", arrays),
            _record(Calibration, "calibration", arrays),
            _record(Likeness, "likeness", arrays),
            _record(HeadModel, "head", arrays) if "head.head" in arrays else None,
        )
    except KeyError as error:
        raise ModelError(f"the model folder {folder} lacks {error}") from error


def make_cascade(graphs: dict[str, Graph], starts: Starts) -> Cascade:
    """Assemble the cascade from graphs under their file names."""
    stages = tuple(graphs[name] for name in sorted(graphs) if name.startswith("stage_"))
    return Cascade(graphs["features.onnx"], stages, graphs["local.onnx"], starts)


def flatten(name: str, record: Any) -> dict[str, Array]:
    """A record's arrays, under dotted names such as ``refiner.rbm.wx``."""
    if not dataclasses.is_dataclass(record):
        return {name: np.asarray(record, np.complex64 if np.iscomplexobj(record) else np.float32)}
    return {
        key: array
        for field in dataclasses.fields(record)
        for key, array in flatten(f"{name}.{field.name}", getattr(record, field.name)).items()
    }


def checksum(data: bytes) -> str:
    """The digest that the manifest gives for a file."""
    return hashlib.sha256(data).hexdigest()


def _record(kind: Any, name: str, arrays: dict[str, Array]) -> Any:
    """The inverse of ``flatten``."""
    if not dataclasses.is_dataclass(kind):
        return arrays[name]
    fields = typing.get_type_hints(kind).items()
    make: Any = kind
    return make(**{field: _record(each, f"{name}.{field}", arrays) for field, each in fields})


def _checked_files(folder: Path) -> dict[str, bytes]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        version = manifest["format_version"]
        if version != FORMAT_VERSION:
            raise ModelError(
                f"the model folder {folder} has format version {version}, and this release reads "
                f"version {FORMAT_VERSION}: upgrade face_landmarks_ros"
            )
        checksums = manifest["files"].items()
        files = {name: (folder / Path(name).name).read_bytes() for name, _ in checksums}
    except OSError as error:
        raise ModelError(
            f"cannot read {error.filename} of the model folder: {error.strerror}"
        ) from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{path} is damaged: {error!r}") from error
    for name, expected in checksums:
        if checksum(files[name]) != expected:
            raise ModelError(f"{folder / name} is damaged: its checksum is not the manifest's")
    return files
