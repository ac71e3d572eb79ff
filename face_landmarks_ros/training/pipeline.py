"""The whole training run, from a recipe to a model folder and a report."""

import dataclasses
from pathlib import Path

from face_landmarks_ros.core import model_folder
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.labels.signals import read_blendshapes
from face_landmarks_ros.training.data.dataset import load_data
from face_landmarks_ros.training.estimators.all_arrays import learn_arrays
from face_landmarks_ros.training.export.folder import check_output, write_folder
from face_landmarks_ros.training.export.graphs import (
    PointNetworks,
    export_finder,
    export_landmarks,
)
from face_landmarks_ros.training.export.quantise import quantised, stored_in_16_bits
from face_landmarks_ros.training.networks.detector_net import DetectorNet, VerifierNet
from face_landmarks_ros.training.networks.optimise import checked_device
from face_landmarks_ros.training.networks.teacher_net import backbone_file
from face_landmarks_ros.training.networks.trainer import Networks
from face_landmarks_ros.training.networks.weights import (
    LARGE_STATISTICS,
    Origin,
    packed_weights,
    read_origin,
)
from face_landmarks_ros.training.recipe import Recipe, Schedule, quickened
from face_landmarks_ros.training.report import write_report
from face_landmarks_ros.training.signals.trainer import SignalTrainer

_QUICK_PICTURES = 12  # of each folder


@dataclasses.dataclass(frozen=True)
class Job:
    """Where and how a recipe is trained."""

    data: Path
    output: Path
    work: Path  # for the checkpoints, from which a second run goes on, and for the report
    start_from: Path | None = None
    only: str | None = None  # the name of the one network to train
    device: str = "cpu"
    overwrite: bool = False
    quick: bool = False


def train(recipe: Recipe, job: Job) -> dict[str, float]:
    """Train the models, and return the held-out figures."""
    device = checked_device(job.device)
    origin = read_origin(job.start_from) if job.start_from else None
    recipe = _going_on(quickened(recipe) if job.quick else recipe, origin)
    if job.only in ("teacher", "verifier") and not getattr(recipe, job.only):
        raise InputError(f"--only {job.only}: the recipe has no {job.only!r}")
    backbone = backbone_file(recipe.teacher.backbone, job.data) if recipe.teacher else None
    if not job.only:
        check_output(job.output, job.work, overwrite=job.overwrite)
        signals = SignalTrainer(recipe, job.data, origin, _QUICK_PICTURES if job.quick else None)
        head_file = recipe.shape_model.head_model or (recipe.signals and recipe.signals.head_model)
        head_model = read_blendshapes(job.data / head_file) if head_file else None
    job.work.mkdir(parents=True, exist_ok=True)
    split = load_data(recipe, job.data, job.work, _QUICK_PICTURES if job.quick else None)
    networks = Networks(split, recipe, job.work, origin, backbone, device)
    if job.only:
        networks.train_only(job.only)
        return {}
    points = networks.landmarks()
    files = _exported(networks, points)
    records, figures = learn_arrays(files, points.starts, points.plan, split, head_model, recipe)
    signals.add_models(files, records, split.training.photos, job.work, device)
    training = {
        "recipe": dataclasses.asdict(recipe),
        "faces": {"fitted": len(split.training.photos), "held_out": len(split.held_out.photos)},
        "held_out": figures,
        "from": origin.training if origin else None,
    }
    check_output(job.output, job.work, overwrite=job.overwrite)
    write_folder(job.output, files, records, training)
    write_report(job.work / "report", job.output, split.held_out.photos, networks.losses)
    return figures


def _going_on(recipe: Recipe, origin: Origin | None) -> Recipe:
    """The recipe with the design of the models that it starts from, and with their verifier."""
    kept = {"landmarks", "detector"} if origin else set()
    if origin:
        large = recipe.design.large_crop_size or origin.design.large_crop_size
        design = dataclasses.replace(origin.design, large_crop_size=large)
        if design != origin.design and recipe.landmarks and not recipe.landmarks.steps:
            raise InputError(f"landmarks: 0 steps cannot teach a large_crop_size of {large}")
        recipe = dataclasses.replace(recipe, design=design)
    if origin and model_folder.VERIFIER in origin.files:
        recipe = dataclasses.replace(recipe, verifier=recipe.verifier or Schedule(0))
        kept.add("verifier")
    for name in {"landmarks", "detector", "verifier"} - kept:
        if (schedule := getattr(recipe, name)) and not schedule.steps:
            raise InputError(
                f"{name}: a network with 0 steps needs --from, with models that have it"
            )
    return recipe


def _exported(networks: Networks, points: PointNetworks) -> dict[str, bytes]:
    """The files of the graphs, and of the weights to train further from."""
    recipe, files = networks.recipe, export_landmarks(points)
    tunable = {"landmarks": points.net.state_dict()} if recipe.landmarks else {}
    if points.large:
        tunable[LARGE_STATISTICS] = dict(points.large.features.named_buffers())
    if recipe.quantise and points.quantisable:
        maps = {"features.onnx": points.crops}
        if points.large:
            maps[model_folder.LARGE_FEATURES] = points.large.crops
        files = {
            name: quantised(graph, maps[name]) if name in maps else stored_in_16_bits(graph)
            for name, graph in files.items()
        }
    finders: list[tuple[DetectorNet | VerifierNet, Array]]
    finders = [networks.detector(), *([networks.verifier()] if recipe.verifier else [])]
    for name, (net, examples) in zip(("detector", "verifier"), finders, strict=False):
        graph, tunable[name] = export_finder(name, net, examples[:8]), net.state_dict()
        # The last layer needs the precision of floats.
        files[f"{name}.onnx"] = (
            quantised(graph, examples, float_layers=(-1,)) if recipe.quantise else graph
        )
    return files | {model_folder.WEIGHTS: packed_weights(tunable)}
