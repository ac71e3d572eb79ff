"""Faces as plain values, ready for JSON and CSV."""

import math
from typing import Any

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry.markup import POINTS
from face_landmarks_ros.core.signals.reading import BLENDSHAPES

CSV_COLUMNS = [
    *("source", "frame", "stamp", "id", "score", "left", "top", "right", "bottom"),
    *("head_x", "head_y", "head_z", "pitch", "yaw", "roll"),
    *(f"{axis}{point}" for point in range(POINTS) for axis in "xy"),
    *(f"{name}{point}" for name in ("confidence", "visibility") for point in range(POINTS)),
    *("gaze_x", "gaze_y", "gaze_z", "gaze_from_eyes", "eye_contact", *BLENDSHAPES),
]


def face_row(
    face: Face, source: str, frame: int | None = None, stamp: float | None = None
) -> list[Any]:
    """A face under ``CSV_COLUMNS``."""
    if source.lstrip().startswith(("=", "+", "-", "@")):  # the same path, but never a formula
        source = f"./{source}"
    record = face_record(face)
    pose = record["pose"] or {"position": [None] * 3, "angles": [None] * 3}
    return [
        *(source, frame, stamp, record["id"], record["score"], *record["box"]),
        *pose["position"],
        *pose["angles"],
        *(value for point in record["points"] for value in point),
        *record["confidence"],
        *record["visibility"],
        *(record["gaze"] or [None] * 3),
        record["gaze_from_eyes"] if record["gaze"] is None else int(record["gaze_from_eyes"]),
        record["eye_contact"],
        *(record["expression"] or dict.fromkeys(BLENDSHAPES)).values(),
    ]


def face_record(face: Face) -> dict[str, Any]:
    """A face, rounded well below the precision of its values."""
    pose = face.pose and {
        "position": _rounded(face.pose.position, 4),
        "angles": _rounded(face.pose.angles, 2),
    }
    expression = {
        name: None if math.isnan(weight) else round(weight, 3)
        for name, weight in (face.expression or {}).items()
    }
    candidates = [
        {
            "start": each.start,
            "appearance": round(each.appearance, 5),
            "shape": round(each.shape, 5),
            "ranking": round(each.ranking, 5),
            "stages": each.stages,
            "chosen": each.chosen,
        }
        for each in face.candidates
    ]
    return {
        "id": face.id,
        "score": round(face.score, 4),
        "box": _rounded(face.box, 2),
        "points": _rounded(face.points, 2),
        "confidence": _rounded(face.confidence, 3),
        "visibility": _rounded(face.visibility, 3),
        "pose": pose,
        "gaze": None if face.gaze is None else _rounded(face.gaze, 4),
        "gaze_from_eyes": face.gaze_from_eyes,
        "eye_contact": face.eye_contact and round(face.eye_contact, 3),
        "expression": expression or None,
        "candidates": candidates,
    }


def _rounded(values: Array, places: int) -> Any:
    return values.astype(float).round(places).tolist()
