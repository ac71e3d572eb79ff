"""The action units of FACS that the blendshapes stand for."""

import math

from face_landmarks_ros.core.face import Face

_CODES = 99
_UNITS = {
    1: ("browInnerUp",),
    2: ("browOuterUpRight", "browOuterUpLeft"),
    4: ("browDownRight", "browDownLeft"),
    9: ("noseSneerRight", "noseSneerLeft"),
    10: ("mouthUpperUpRight", "mouthUpperUpLeft"),
    12: ("mouthSmileRight", "mouthSmileLeft"),
    18: ("mouthPucker",),
    20: ("mouthStretchRight", "mouthStretchLeft"),
    22: ("mouthFunnel",),
    26: ("jawOpen",),
    28: ("mouthRollLower", "mouthRollUpper"),
    30: ("jawRight", "jawLeft"),
    43: ("eyeBlinkRight", "eyeBlinkLeft"),
    45: ("eyeBlinkRight", "eyeBlinkLeft"),
    61: ("eyeLookInRight", "eyeLookOutLeft"),
    62: ("eyeLookOutRight", "eyeLookInLeft"),
    63: ("eyeLookUpRight", "eyeLookUpLeft"),
    64: ("eyeLookDownRight", "eyeLookDownLeft"),
}
_NEED_BOTH = (43, 45)  # one eye alone is a wink


def action_units(face: Face) -> tuple[list[float], list[float]]:
    """Intensities and confidences by the units' codes. Both are 0 for a unit that is unknown."""
    intensity, confidence = [0.0] * _CODES, [0.0] * _CODES
    expression = face.expression or {}
    for code, names in _UNITS.items():
        weights = [w for name in names if not math.isnan(w := expression.get(name, math.nan))]
        if weights:
            intensity[code] = min(weights) if code in _NEED_BOTH else max(weights)
            confidence[code] = face.score * len(weights) / len(names)
    return intensity, confidence
