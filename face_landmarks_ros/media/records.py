"""Faces as plain values, ready for JSON."""

from typing import Any

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.face import Face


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
