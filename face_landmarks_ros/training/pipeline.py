"""The whole training run, from a recipe to a model folder."""

import dataclasses
import io
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from face_landmarks_ros.core import geometry, models
from face_landmarks_ros.core.cascade import Cascade, Starts
from face_landmarks_ros.core.detector import Detector
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.settings import Settings
from face_landmarks_ros.training import networks, trials
from face_landmarks_ros.training.augment import Augmenter
from face_landmarks_ros.training.data import Split, load_data
from face_landmarks_ros.training.detector_batches import DetectorBatches
from face_landmarks_ros.training.export import export_graphs
from face_landmarks_ros.training.landmark_batches import LandmarkBatches
from face_landmarks_ros.training.learn_head import learn_head
from face_landmarks_ros.training.learn_likeness import learn_likeness
from face_landmarks_ros.training.learn_prior import learn_prior
from face_landmarks_ros.training.learn_ranking import learn_calibration, learn_ranker
from face_landmarks_ros.training.learn_refiner import learn_refiner, refined
from face_landmarks_ros.training.quantise import quantised
from face_landmarks_ros.training.recipe import Recipe
from face_landmarks_ros.training.shapes import with_mirrors

_MAX_SCENES = 3000


def train(
    recipe: Recipe, data: Path, output: Path, work: Path, *, only: str | None, overwrite: bool
) -> dict[str, float]:
    """Train all models, or just the network named by ``only``; return the held-out figures.

    The networks' checkpoints go in ``work``, and a second call goes on from them.
    """
    if not only:
        _check_output(output, work, overwrite)
    split = load_data(recipe, data)
    work.mkdir(parents=True, exist_ok=True)
    if only:
        trainers = {"landmarks": networks.train_landmarks, "detector": networks.train_detector}
        trainers[only](split, recipe, work)
        return {}
    landmarks = networks.train_landmarks(split, recipe, work)
    detector = networks.train_detector(split, recipe, work)

    starts = Starts(split.reference, networks.starts_of(split))
    rng = np.random.default_rng(recipe.seed)
    crops = LandmarkBatches(split.fitted, split.reference, starts.shapes)(rng, 256).crops.numpy()
    patches = DetectorBatches(split.fitted, split.reference)(rng, 256).patches.numpy()
    files = export_graphs(landmarks, detector, crops[:8], patches[:8], starts.shapes[0])
    if recipe.quantise:
        files["features.onnx"] = quantised(files["features.onnx"], crops)
        # The detector's first layer is quicker in floats, and its last needs their precision.
        files["detector.onnx"] = quantised(files["detector.onnx"], patches, float_layers=(0, -1))
    records, figures = learn_arrays(files, starts, split, recipe)
    training = {
        "recipe": dataclasses.asdict(recipe),
        "faces": {"fitted": len(split.fitted.photos), "held_out": len(split.held_out.photos)},
        "held_out": figures,
    }
    _check_output(output, work, overwrite)
    write_folder(output, files, records, training)
    return figures


def learn_arrays(
    files: dict[str, bytes], starts: Starts, split: Split, recipe: Recipe
) -> tuple[dict[str, Any], dict[str, float]]:
    """Learn the NumPy models from what the exported graphs do."""
    graphs = {name: Graph(data) for name, data in files.items()}
    cascade = models.make_cascade(graphs, starts)
    fitted, held_out, reference = split.fitted, split.held_out, split.reference
    augment = Augmenter(np.random.default_rng(recipe.seed), fitted.backgrounds)
    unseen = held_out.scenes + held_out.backgrounds
    threshold = trials.choose_threshold(graphs["detector.onnx"], unseen)
    detector = Detector(graphs["detector.onnx"], threshold)
    early, late, level = _try_faces(cascade, detector, split, augment, recipe.views)
    # False finds are rare, so those in the fitted scenes are wanted too.
    scenes = (unseen + fitted.backgrounds + fitted.scenes)[:_MAX_SCENES]
    finds = trials.try_scenes(cascade, detector, scenes)

    shapes = with_mirrors(np.array([photo.shape for photo in fitted.photos]))
    epochs = recipe.shape_model_epochs
    prior = learn_prior(geometry.normalised(shapes, reference)[0], augment.rng, epochs)
    ranker = learn_ranker(early, late, level, finds, prior, reference)
    refiner = learn_refiner(fitted.photos, level, reference, augment, epochs)
    final = refined(refiner, level)
    records = {
        "detector.threshold": threshold,
        "starts": starts,
        "ranker": ranker,
        "refiner": refiner,
        "calibration": learn_calibration(level, final, ranker, reference),
        "likeness": learn_likeness(fitted.photos, cascade, augment),
        "head": learn_head(fitted.photos, cascade, augment),
    }
    errors = {"measured": level.errors(level.measured), "refined": level.errors(final)}
    figures = {
        f"{name}_error_percent_of_face_size": round(
            100 * float(np.average(each, weights=level.weight)), 3
        )
        for name, each in errors.items()
    }
    return records, figures


def _try_faces(
    cascade: Cascade, detector: Detector, split: Split, augment: Augmenter, views: int
) -> list[trials.Trials]:
    rows = [
        (
            *trials.try_starts(cascade, detector, view, augment),
            trials.try_level(cascade, view, augment),
        )
        for view in trials.views(split.held_out, split.reference, augment, views)
    ]
    return [trials.joined(list(column)) for column in zip(*rows, strict=True)]


def _check_output(output: Path, work: Path, overwrite: bool) -> None:
    if work.resolve().is_relative_to(output.resolve()):
        raise InputError(f"the work folder {work} must lie outside the model folder {output}")
    output.parent.mkdir(parents=True, exist_ok=True)
    names = {path.name for path in output.iterdir()} if output.exists() else set()
    if names and not overwrite:
        raise InputError(f"{output} is not empty; give --overwrite to replace the models in it")
    ours = {models.MANIFEST, models.ARRAYS} | {name for name in names if name.endswith(".onnx")}
    if others := names - ours if models.MANIFEST in names else names:
        raise InputError(f"{output} holds {min(others)}, which training did not put there")


def write_folder(
    output: Path, graphs: dict[str, bytes], records: dict[str, Any], training: dict[str, Any]
) -> None:
    """Write a model folder beside its place, and move it there once it has been seen to load."""
    arrays: dict[str, Any] = {}
    for name, record in records.items():
        arrays |= {} if record is None else models.flatten(name, record)
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    files = graphs | {models.ARRAYS: archive.getvalue()}
    manifest = {
        "format_version": models.FORMAT_VERSION,
        "files": {name: models.checksum(data) for name, data in files.items()},
        "training": training,
    }
    files[models.MANIFEST] = (json.dumps(manifest, indent=2) + "\n").encode()
    output = output.resolve()
    staging = Path(tempfile.mkdtemp(prefix=f"{output.name}.", dir=output.parent))
    (staging / "new").mkdir()
    for name, data in files.items():
        (staging / "new" / name).write_bytes(data)
    models.load_models(Settings(model=str(staging / "new")))
    if output.exists():
        output.rename(staging / "old")
    (staging / "new").rename(output)
    shutil.rmtree(staging)
