"""Every setting, declared once. The command's options and the ROS parameters follow from these."""

import dataclasses
import numbers
import os
from dataclasses import dataclass
from typing import Any

from face_landmarks_ros.core.errors import InputError

_ACCEPTED: dict[type, Any] = {
    bool: bool,
    int: numbers.Integral,
    float: numbers.Real,
    str: (str, os.PathLike),
}


def setting[Value](
    default: Value,
    text: str,
    *,
    limits: tuple[float, float] | None = None,
    choices: tuple[Value, ...] = (),
    live: bool = True,
) -> Value:
    """Declare a setting. ``live`` says whether a running node can change it."""
    facts = {"text": text, "limits": limits, "choices": choices, "live": live}
    return dataclasses.field(default=default, metadata=facts)


@dataclass(frozen=True)
class Checked:
    """Base of records whose fields are made by ``setting``. A bad value is refused by name."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            kind: Any = type(field.default)
            limits, choices = field.metadata["limits"], field.metadata["choices"]
            if not isinstance(value, _ACCEPTED[kind]) or isinstance(value, bool) != (kind is bool):
                raise InputError(f"{field.name} must be of type {kind.__name__}, not {value!r}")
            if limits and not limits[0] <= value <= limits[1]:
                raise InputError(f"{field.name} must be {limits[0]} to {limits[1]}, not {value}")
            if choices and value not in choices:
                allowed = ", ".join(map(str, choices))
                raise InputError(f"{field.name} must be one of {allowed}, not {value!r}")
            object.__setattr__(self, field.name, kind(value))


def changed[Kind: Checked](settings: Kind, changes: dict[str, Any]) -> Kind:
    """A copy with some values replaced."""
    names = [field.name for field in dataclasses.fields(settings)]
    for name in changes.keys() - names:
        raise InputError(f"there is no setting {name!r}; the settings are {', '.join(names)}")
    return dataclasses.replace(settings, **changes)


@dataclass(frozen=True)
class Settings(Checked):
    """The settings of ``Landmarker``."""

    model: str = setting(
        "", "A folder made by 'face-landmarks train'. Empty for the shipped models.", live=False
    )
    starts: int = setting(
        5,
        "The most starting poses tried on a new face. "
        "Use 3 or more for tilted heads, and 7 for people who are lying down.",
        limits=(1, 7),
    )
    refine: bool = setting(
        True,
        "Correct the points with the shape model and, in a stream, with the face's earlier shape. "
        "Off is a little faster and less accurate.",
    )
    large_crop: str = setting(
        "photos",
        "When each face is fitted once more in a larger crop, which is slower and more accurate.",
        choices=("never", "photos", "always"),
    )
    min_score: float = setting(
        0.7,
        "The score that a new face needs. Lower finds more faces, and more false ones.",
        limits=(0, 1),
    )
    min_face_size: int = setting(
        0,
        "The narrowest face looked for, in pixels. Doubling it quarters the search's time. "
        "0 means 32; in a stream, 1/40 of the frame's longer side if that is more.",
        limits=(0, 4096),
    )
    max_faces: int = setting(100, "The most faces reported in one image.", limits=(1, 1000))
    rotation: int = setting(
        0,
        "Degrees to turn the image clockwise to make it upright. "
        "Results stay in the coordinates of the image as it came.",
        choices=(0, 90, 180, 270),
    )
    field_of_view: float = setting(
        60.0,
        "Degrees across the image's longer side, for head pose when the camera is not calibrated.",
        limits=(1, 170),
    )
    threads: int = setting(1, "Threads for the ONNX graphs.", limits=(1, 64), live=False)
    provider: str = setting(
        "cpu",
        "The ONNX Runtime provider. All but cpu need a build of ONNX Runtime that has them.",
        choices=("cpu", "cuda", "tensorrt", "openvino"),
        live=False,
    )


@dataclass(frozen=True)
class TrackerSettings(Settings):
    """The settings of ``Tracker``."""

    detect_interval: float = setting(
        0.25,
        "Seconds between searches for new faces. Longer uses less CPU, and finds them later.",
        limits=(0, 10),
    )
    fit_interval: float = setting(
        0.5,
        "The most seconds for which a face that looks unchanged is followed by optical flow "
        "between fits. 0 fits it in every frame.",
        limits=(0, 10),
    )
    smoothing: float = setting(
        1.0, "Strength of the smoothing: more is steadier but lags. 0 is off.", limits=(0, 10)
    )
    memory: float = setting(
        1.0,
        "Seconds for which a face that is out of sight keeps its id, and is still looked for.",
        limits=(0, 10),
    )
