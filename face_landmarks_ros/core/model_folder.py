"""The model folder: ONNX graphs, arrays without pickles, and a manifest with their checksums."""

import dataclasses
import hashlib
import io
import json
import typing
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from face_landmarks_ros.core.alignment.cascade import Cascade, Starts
from face_landmarks_ros.core.alignment.confidence import Calibration
from face_landmarks_ros.core.alignment.ranking import Ranker
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.detection.detector import Detector, Thresholds
from face_landmarks_ros.core.errors import InputError, ModelError
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.migrations import migrated
from face_landmarks_ros.core.settings import Settings
from face_landmarks_ros.core.shape_model.coded_refinement import CodedRefiner
from face_landmarks_ros.core.shape_model.refinement import Refiner
from face_landmarks_ros.core.signals.expression import ExpressionModel
from face_landmarks_ros.core.signals.gaze import EyeContact, GazeModel
from face_landmarks_ros.core.signals.head_pose import HeadModel
from face_landmarks_ros.core.signals.reading import SignalModels
from face_landmarks_ros.core.tracking.reidentification import Embedder

FORMAT_VERSION = 4
SHIPPED = Path(__file__).parent.parent / "models"
MANIFEST = "manifest.json"
ARRAYS = "arrays.npz"
VERIFIER = "verifier.onnx"
LARGE_FEATURES = "features_large.onnx"
GAZE = "gaze.onnx"
WEIGHTS = "weights.npz"  # only for training further


@dataclass(frozen=True)
class Plan:
    """How the parts are joined, which differs between the papers' systems and the default."""

    realigns: Array  # whether a finalist is fitted again, in the crop that it aligns
    rounds: Array  # of measuring and inferring in turn
    cascades_share: Array  # of its result in a mean with the measured points, whose errors differ


DEFAULT_PLAN = Plan(np.array(True), np.array(1), np.array(0))


@dataclass(frozen=True)
class Limits:
    """Limits that depend on the models, and so are learned with them on held-out faces."""

    hopeless: Array  # the score under which a candidate will not become a face
    convincing: Array  # the score from which the frontal start leaves no doubt
    stranger: Array  # the similarity that strangers hardly ever reach
    hidden: Array  # the fall in a point's log precision that an uncovered face seldom shows


@dataclass(frozen=True)
class Models:
    """Everything that training makes."""

    plan: Plan
    detector: Detector
    cascade: Cascade
    ranker: Ranker
    refiner: Refiner | CodedRefiner | None
    calibration: Calibration
    limits: Limits
    embedder: Embedder
    head: HeadModel | None
    signals: SignalModels | None = None


def load_models(settings: Settings) -> Models:
    """Open the folder that the settings name. No code from the folder is run."""
    folder = Path(settings.model).expanduser() if settings.model else SHIPPED
    manifest, files = read_folder(folder, weights=False)
    try:
        graphs = {
            name: Graph(data, threads=settings.threads, provider=settings.provider)
            for name, data in files.items()
            if name.endswith(".onnx")
        }
        arrays = dict(np.load(io.BytesIO(files[ARRAYS]), allow_pickle=False))
        arrays = migrated(arrays, manifest["format_version"])
        return Models(
            _record(Plan, "plan", arrays),
            Detector(
                graphs["detector.onnx"],
                graphs.get(VERIFIER),
                _record(Thresholds, "thresholds", arrays),
            ),
            make_cascade(graphs, _record(Starts, "starts", arrays)),
            _record(Ranker, "ranker", arrays),
            _refiner(arrays),
            _record(Calibration, "calibration", arrays),
            _record(Limits, "limits", arrays),
            _record(Embedder, "embedder", arrays),
            _record(HeadModel, "head", arrays) if "head.head" in arrays else None,
            _signals(graphs, arrays) if "expression.openings" in arrays else None,
        )
    except KeyError as error:
        raise ModelError(f"the model folder {folder} lacks {error}") from error
    except InputError:
        raise
    except (ValueError, zipfile.BadZipFile) as error:
        raise ModelError(f"{folder / ARRAYS} is damaged: {error}") from error


def make_cascade(graphs: dict[str, Graph], starts: Starts) -> Cascade:
    """Assemble the cascade from graphs under their file names."""
    count = sum(name.startswith("stage_") for name in graphs)
    stages = tuple(graphs[f"stage_{number + 1}.onnx"] for number in range(count))
    heads, large = (stages, graphs["local.onnx"], starts), graphs.get(LARGE_FEATURES)
    return Cascade(graphs["features.onnx"], *heads, Cascade(large, *heads) if large else None)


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


def pending_name(name: str, digest: str) -> str:
    """What a file is called while its folder is being replaced."""
    return f"{name}.{digest[:12]}.pending"


def _stored(folder: Path, name: str, digest: str) -> Path:
    pending = folder / Path(pending_name(name, digest)).name
    return pending if pending.exists() else folder / Path(name).name


def _refiner(arrays: dict[str, Array]) -> Any:
    kinds = {"refiner.basis": Refiner, "refiner.rbm.w1": CodedRefiner}
    return next((_record(kinds[key], "refiner", arrays) for key in kinds if key in arrays), None)


def _signals(graphs: dict[str, Graph], arrays: dict[str, Array]) -> SignalModels:
    gaze = GazeModel(graphs[GAZE], _record(EyeContact, "eye_contact", arrays))
    return SignalModels(_record(ExpressionModel, "expression", arrays), gaze)


def _record(kind: Any, name: str, arrays: dict[str, Array]) -> Any:
    """The inverse of ``flatten``."""
    if not dataclasses.is_dataclass(kind):
        return arrays[name]
    fields = typing.get_type_hints(kind).items()
    make: Any = kind
    return make(**{field: _record(each, f"{name}.{field}", arrays) for field, each in fields})


def read_folder(folder: Path, *, weights: bool = True) -> tuple[dict[str, Any], dict[str, bytes]]:
    """A model folder's manifest, and its files, checked against that."""
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        version = manifest["format_version"]
        if version not in range(1, FORMAT_VERSION + 1):
            raise ModelError(
                f"the model folder {folder} has format version {version}, and this release reads "
                f"versions 1 to {FORMAT_VERSION}: upgrade face_landmarks_ros"
            )
        checksums = [each for each in manifest["files"].items() if weights or each[0] != WEIGHTS]
        files = {name: _stored(folder, name, digest).read_bytes() for name, digest in checksums}
    except OSError as error:
        raise ModelError(
            f"cannot read {error.filename} of the model folder: {error.strerror}"
        ) from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{path} is damaged: {error!r}") from error
    for name, expected in checksums:
        if checksum(files[name]) != expected:
            raise ModelError(f"{folder / name} is damaged: its checksum is not the manifest's")
    return manifest, files
