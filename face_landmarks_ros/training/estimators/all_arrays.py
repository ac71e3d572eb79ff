"""Learning the NumPy models from what the exported graphs do."""

from typing import Any

import numpy as np

from face_landmarks_ros.core import model_folder
from face_landmarks_ros.core.alignment.cascade import Cascade, Starts
from face_landmarks_ros.core.detection.detector import Detector
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.training.data.augment import Augmenter
from face_landmarks_ros.training.data.dataset import Split
from face_landmarks_ros.training.data.shapes import with_mirrors
from face_landmarks_ros.training.estimators import trials
from face_landmarks_ros.training.estimators.head_pose import learn_head
from face_landmarks_ros.training.estimators.pose_dbm import learn_prior
from face_landmarks_ros.training.estimators.ranking import learn_calibration, learn_ranker
from face_landmarks_ros.training.estimators.refinement import learn_refiner, refined
from face_landmarks_ros.training.estimators.reidentification import learn_embedder
from face_landmarks_ros.training.recipe import Recipe


def learn_arrays(
    files: dict[str, bytes], starts: Starts, split: Split, recipe: Recipe
) -> tuple[dict[str, Any], dict[str, float]]:
    """The records of a model folder by name, and their errors on held-out faces."""
    graphs = {name: Graph(data) for name, data in files.items()}
    cascade = model_folder.make_cascade(graphs, starts)
    training, held_out, reference = split.training, split.held_out, split.reference
    augment = Augmenter(np.random.default_rng(recipe.seed), training.backgrounds)
    unseen = held_out.scenes + held_out.backgrounds
    thresholds = trials.choose_thresholds(graphs["detector.onnx"], unseen, recipe.faint_finds)
    detector = Detector(graphs["detector.onnx"], thresholds)
    early, late, level = _try_faces(cascade, detector, split, augment, recipe.views)
    # False detections are rare, so those in the fitted scenes are wanted too.
    scenes = (unseen + training.backgrounds + training.scenes)[: recipe.scored_scenes]
    finds = trials.try_scenes(cascade, detector, scenes)

    shapes = with_mirrors(np.array([photo.shape for photo in training.photos]))
    epochs = recipe.shape_model_epochs
    prior = learn_prior(regions.normalised(shapes, reference)[0], augment.rng, epochs)
    ranker = learn_ranker(early, late, level, finds, prior, reference)
    refiner = learn_refiner(training.photos, level, reference, augment, recipe)
    final = refined(refiner, level) if refiner else level.measured
    records = {
        "thresholds": thresholds,
        "starts": starts,
        "ranker": ranker,
        "refiner": refiner,
        "calibration": learn_calibration(level, final, ranker, reference),
        "likeness": learn_embedder(training.photos, cascade, augment),
        "head": learn_head(training.photos, cascade, augment),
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
            trials.try_aligned(cascade, view, augment),
        )
        for view in trials.views(split.held_out, split.reference, augment, views)
    ]
    return [trials.joined(list(column)) for column in zip(*rows, strict=True)]
