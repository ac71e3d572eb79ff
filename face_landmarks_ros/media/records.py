"""Faces as plain values, ready for JSON and CSV."""

from typing import Any

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry.markup import POINTS

CSV_COLUMNS = [
    *("source", "frame", "stamp", "id", "score", "left", "top", "right", "bottom"),
    *("head_x", "head_y", "head_z", "pitch", "yaw", "roll"),
    *(f"{axis}{point}" for point in range(POINTS) for axis in "xy"),
    *(f"confidence{point}" for point in range(POINTS)),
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
    ]


def face_record(face: Face) -> dict[str, Any]:
    """A face, rounded well below the precision of its values."""
    pose = face.pose and {
        "position": _rounded(face.pose.position, 4),
        "angles": _rounded(face.pose.angles, 2),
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
        "pose": pose,
        "candidates": candidates,
    }


def _rounded(values: Array, places: int) -> Any:
    return values.astype(float).round(places).tolist()
