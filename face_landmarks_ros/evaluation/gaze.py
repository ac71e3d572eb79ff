"""Measuring the gaze and eye contact."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.core.signals.gaze import gaze_angles, read_eyes, to_direction
from face_landmarks_ros.evaluation import metrics
from face_landmarks_ros.evaluation.expression import Figures, labelled_face, percent
from face_landmarks_ros.labels.label import OnError
from face_landmarks_ros.labels.samples import read_samples
from face_landmarks_ros.labels.signals import Look, read_numbers

_HEAD_ERROR = math.radians(5)  # the spread on each axis; about that of the head's pose


def measure_gaze(graph: Graph, looks: Iterable[Look]) -> Figures:
    """The mean error in degrees. Strips show no whole head, so its angles come from the labels."""
    rng, rows = np.random.default_rng(0), []
    for eyes, head, truth, _ in looks:
        whole, small = read_eyes(graph, eyes), read_eyes(graph, eyes.shrunk(30))
        views = (whole, head), (small, head), (whole, rng.normal(head, _HEAD_ERROR))
        directions = [to_direction(gaze_angles(*view)) for view in views]
        rows.append(np.degrees(np.arccos(np.clip(directions @ to_direction(truth), -1, 1))))
    names = ("error", "error at 30 pixels", "error with a noisy head pose")
    return {"faces": len(rows)} | dict(zip(names, np.mean(rows, 0).round(2).tolist(), strict=True))


def measure_eye_contact(
    landmarker: Landmarker, table: Path, root: Path, on_error: OnError
) -> Figures:
    """Compare with a table of ``eye_contact`` by the names of labelled faces under ``root``."""
    labels, rows = read_numbers(table, ["eye_contact"]), []
    for folder in sorted({Path(name).parent for name in labels}):
        for sample in read_samples(root / folder, on_error):
            label = labels.get((folder / sample.name).as_posix())
            if label is not None and (face := labelled_face(landmarker, sample)) and face.pose:
                towards = -face.pose.position / np.linalg.norm(face.pose.position)
                facing = face.pose.rotation[:, 0] @ towards
                rows.append((label[0], face.eye_contact, facing, face.gaze_from_eyes))
    truth, contact, facing, from_eyes = np.array(rows, float).reshape(-1, 4).T
    return {
        "faces": len(truth),
        "looking at the lens": percent(truth),
        "read from the eyes": percent(from_eyes),
        "auroc": round(metrics.auroc(contact, truth > 0), 3),
        "auroc of the head alone": round(metrics.auroc(facing, truth > 0), 3),
        "right at 0.5": percent((contact > 0.5) == truth),
        "calibration error": round(metrics.calibration_error(contact, truth > 0, bins=5), 3),
    }
