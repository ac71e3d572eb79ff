"""The nodes' own settings."""

from dataclasses import dataclass

from face_landmarks_ros.core.settings import Checked, TrackerSettings, setting
from face_landmarks_ros.core.signals.portraits import SIZES


@dataclass(frozen=True)
class NodeSettings(TrackerSettings):
    """The parameters of ``landmarks_node``."""

    autostart: bool = setting(
        True, "Configure and activate at once. Turn it off under a lifecycle manager.", live=False
    )
    transport: str = setting(
        "auto",
        "Read 'image' (raw) or 'image/compressed'. auto takes raw, or compressed while raw is "
        "silent.",
        choices=("auto", "raw", "compressed"),
    )
    max_rate: float = setting(
        0.0, "The most frames processed in a second. 0 is no cap.", limits=(0, 1000)
    )
    draw_candidates: bool = setting(
        False, "Draw each face's losing candidates, with their scores, in the debug image."
    )
    hri_namespace: str = setting(
        "/humans/faces",
        "Where the REP-155 topics go; libhri reads only the default. Empty turns them off.",
        live=False,
    )
    aligned_size: int = setting(
        128, "The side of the 'aligned' pictures, in pixels.", limits=(SIZES[0], SIZES[-1])
    )
    aligned_template: str = setting(
        "dlib",
        "The kind of recogniser that the 'aligned' pictures are for.",
        choices=("arcface", "dlib"),
    )


@dataclass(frozen=True)
class ReplaySettings(Checked):
    """The parameters of ``replay_node``."""

    source: str = setting(
        "0", "A video, a picture, a folder of pictures, or the number of a webcam.", live=False
    )
    rate: float = setting(
        0.0, "Frames a second. 0 is the video's own rate, or 30.", limits=(0, 1000), live=False
    )
    loop: bool = setting(False, "Start again at the end, in place of exiting.")
    wait: bool = setting(True, "Hold the first frame back until something subscribes.")
    frame_id: str = setting("camera_optical_frame", "The frame in the images' headers.")
