"""Learning the NumPy models from what the exported graphs do."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from face_landmarks_ros.core import model_folder
from face_landmarks_ros.core.alignment.cascade import Cascade, Starts
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.detection.detector import Detector
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.model_folder import Models, Plan
from face_landmarks_ros.labels.signals import Blendshapes
from face_landmarks_ros.training.data.augment import Augmenter
from face_landmarks_ros.training.data.dataset import Split
from face_landmarks_ros.training.data.shapes import with_mirrors
from face_landmarks_ros.training.estimators import trials
from face_landmarks_ros.training.estimators.calibration import (
    NO_LIMITS,
    UNCALIBRATED,
    learn_calibration,
    learn_limits,
)
from face_landmarks_ros.training.estimators.detections import choose_thresholds, try_scenes
from face_landmarks_ros.training.estimators.head_pose import learn_head
from face_landmarks_ros.training.estimators.pose_dbm import learn_prior
from face_landmarks_ros.training.estimators.ranking import learn_ranker
from face_landmarks_ros.training.estimators.refinement import learn_refiner, refined
from face_landmarks_ros.training.estimators.reidentification import learn_embedder
from face_landmarks_ros.training.estimators.shape_pairs import shape_pairs
from face_landmarks_ros.training.recipe import Recipe

_CASCADES_SHARES = [np.array(each, np.float32) for each in (0, 0.2, 0.35, 0.5)]


def learn_arrays(
    files: dict[str, bytes],
    starts: Starts,
    plan: Plan,
    split: Split,
    head_model: Blendshapes | None,
    recipe: Recipe,
) -> tuple[dict[str, Any], dict[str, float]]:
    """The records of a model folder by name, and their errors on held-out faces."""
    graphs = {name: Graph(data) for name, data in files.items() if name.endswith(".onnx")}
    cascade = model_folder.make_cascade(graphs, starts)
    training, held_out, reference = split.training, split.held_out, split.reference
    augment = Augmenter(np.random.default_rng(recipe.seed), training.backgrounds)
    views = partial(trials.views, held_out, reference, augment)
    finders = graphs["detector.onnx"], graphs.get(model_folder.VERIFIER)
    thresholds = choose_thresholds(*finders, held_out, recipe.faint_finds)
    detector = Detector(*finders, thresholds)
    early, late, aligned = _try_faces(cascade, detector, views(recipe.views), augment)
    # False detections are rare, so those of the training scenes are wanted, and unverified.
    scenes = held_out.scenes + held_out.backgrounds + training.backgrounds + training.scenes
    detections = try_scenes(
        cascade, Detector(finders[0], None, thresholds), scenes[: recipe.scored_scenes]
    )

    shapes = with_mirrors(np.array([photo.shape for photo in training.photos]))
    epochs = recipe.shape_model_epochs
    prior = learn_prior(shapes, reference, augment.rng, epochs)
    ranker = learn_ranker(early, late, aligned, detections, prior, reference)

    def error(shapes: Array) -> float:
        return round(100 * float(np.average(aligned.errors(shapes), weights=aligned.weight)), 3)

    regresses = not recipe.patch_detectors  # whose one stage only finds a start
    shares = _CASCADES_SHARES[: None if regresses else 1]
    share = min(shares, key=lambda each: error(aligned.measurement(each).shapes))
    plan, measurement = replace(plan, cascades_share=share), aligned.measurement(share)
    pairs = shape_pairs(training.photos, head_model, reference, augment)
    refiner = learn_refiner(training.photos, pairs, aligned, share, reference, augment, recipe)
    embedder = learn_embedder(training.photos, cascade, augment)
    head = learn_head(training.photos, cascade, augment, on_fits=regresses)
    models = Models(
        plan=plan,
        detector=detector,
        cascade=cascade,
        ranker=ranker,
        refiner=refiner,
        calibration=UNCALIBRATED,
        limits=NO_LIMITS,
        embedder=embedder,
        head=head,
    )
    limits = learn_limits(models, views(max(1, recipe.views // 2)), held_out.photos, augment)
    records = {
        "plan": plan,
        "thresholds": thresholds,
        "starts": starts,
        "ranker": ranker,
        "refiner": refiner,
        "limits": limits,
        "calibration": learn_calibration(
            replace(models, limits=limits), views(recipe.views), augment
        ),
        "embedder": embedder,
        "head": head,
    }
    final = refined(refiner, measurement) if refiner else measurement.shapes
    return records, {
        "measured_error_percent_of_face_size": error(aligned.measured),
        "refined_error_percent_of_face_size": error(final),
    }


def _try_faces(
    cascade: Cascade, detector: Detector, views: Iterable[trials.View], augment: Augmenter
) -> list[trials.Trials]:
    rows = [
        (
            *trials.try_starts(cascade, view, trials.detected_roi(detector, view, augment)),
            trials.try_aligned(cascade, view, augment),
        )
        for view in views
    ]
    return [trials.joined(list(column)) for column in zip(*rows, strict=True)]
