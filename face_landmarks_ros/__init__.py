"""68 facial landmarks from photos and camera streams. Needs neither ROS nor PyTorch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from face_landmarks_ros.core.errors import FaceLandmarksError, InputError, ModelError
    from face_landmarks_ros.core.face import Candidate, Face, HeadPose
    from face_landmarks_ros.core.geometry.camera import Camera
    from face_landmarks_ros.core.landmarker import Landmarker
    from face_landmarks_ros.core.signals.portraits import aligned_face
    from face_landmarks_ros.core.tracker import Tracker

__all__ = [
    "Camera",
    "Candidate",
    "Face",
    "FaceLandmarksError",
    "HeadPose",
    "InputError",
    "Landmarker",
    "ModelError",
    "Tracker",
    "aligned_face",
]
_MODULES = (
    "core.errors",
    "core.face",
    "core.geometry.camera",
    "core.landmarker",
    "core.tracker",
    "core.signals.portraits",
)


def __getattr__(name: str) -> Any:
    """Import a name at its first use, so that a program can see to Ctrl-C before NumPy loads."""
    for module in _MODULES if name in __all__ else ():
        if value := getattr(import_module(f"{__name__}.{module}"), name, None):
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
