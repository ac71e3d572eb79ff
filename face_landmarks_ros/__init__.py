"""68 facial landmarks from photos and camera streams. Needs neither ROS nor PyTorch."""

from face_landmarks_ros.core.errors import FaceLandmarksError, InputError, ModelError
from face_landmarks_ros.core.face import Candidate, Face, HeadPose
from face_landmarks_ros.core.geometry.camera import Camera
from face_landmarks_ros.core.landmarker import Landmarker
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
]
