"""Find landmarks in pictures, folders and videos, and print one JSON line per picture or frame."""

import argparse
import json
from contextlib import ExitStack, closing
from pathlib import Path

from face_landmarks_ros.cli.options import add_settings, chosen_settings, report
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.landmarker import Landmarker, assumed_camera
from face_landmarks_ros.core.settings import Settings, TrackerSettings
from face_landmarks_ros.core.tracker import Tracker
from face_landmarks_ros.media.drawing import draw_faces
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, find_files, read_image, write_image
from face_landmarks_ros.media.records import face_record
from face_landmarks_ros.media.video import VIDEO_SUFFIXES, Video, VideoWriter

_DRAWN = ".landmarks"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT")
    parser.add_argument(
        "--draw", type=Path, metavar="FOLDER", help=f"write NAME{_DRAWN}.jpg or .mp4 for each input"
    )
    parser.add_argument("--candidates", action="store_true", help="draw the losing candidates too")
    add_settings(parser, TrackerSettings)


def run(options: argparse.Namespace) -> int:
    """Run the command. A bad file is reported and passed over."""
    batch, status = _Batch(options), 0
    for given in options.inputs:
        files = [(given, Path(given.name))]
        if given.is_dir():
            found = find_files(given, IMAGE_SUFFIXES | VIDEO_SUFFIXES)
            files = [(f, f.relative_to(given)) for f in found if not f.stem.endswith(_DRAWN)]
        if not files:
            report(f"{given}: holds no pictures or videos")
            status = 1
        for path, name in files:
            try:
                (batch.video if path.suffix.lower() in VIDEO_SUFFIXES else batch.picture)(
                    path, name
                )
            except InputError as error:
                report(error if str(error).startswith(str(path)) else f"{path}: {error}")
                status = 1
    return status


class _Batch:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._settings = TrackerSettings(**chosen_settings(options, TrackerSettings))
        self._landmarker = Landmarker(**chosen_settings(options, Settings))
        self._written: set[Path] = set()

    def picture(self, path: Path, name: Path) -> None:
        image = read_image(path)
        faces = self._landmarker.detect(image)
        _print(faces, source=str(path))
        if self._options.draw:
            write_image(self._target(name, ".jpg"), self._drawn(image, faces))

    def video(self, path: Path, name: Path) -> None:
        video = Video(path)
        tracker = Tracker(**chosen_settings(self._options, TrackerSettings))
        with ExitStack() as stack:
            writer = None
            if self._options.draw:
                writer = VideoWriter(self._target(name, ".mp4"), video.rate)
                stack.enter_context(closing(writer))
            for number, frame in enumerate(video):
                faces = tracker.update(frame, video.stamp)
                _print(faces, source=str(path), frame=number, stamp=round(video.stamp, 6))
                if writer:
                    writer.write(self._drawn(frame, faces))

    def _drawn(self, image: Array, faces: list[Face]) -> Array:
        camera = assumed_camera(self._settings, image)
        return draw_faces(image, faces, camera, candidates=self._options.candidates)

    def _target(self, name: Path, suffix: str) -> Path:
        """A path that no other input of this run has been drawn to."""
        target: Path = self._options.draw / name.with_suffix(_DRAWN + suffix)
        copy = 1
        while target in self._written:
            copy += 1
            target = target.with_name(f"{name.stem}-{copy}{_DRAWN}{suffix}")
        self._written.add(target)
        return target


def _print(faces: list[Face], **where: object) -> None:
    record = where | {"faces": [face_record(face) for face in faces]}
    print(json.dumps(record, separators=(",", ":"), check_circular=False), flush=True)
