"""Find landmarks in pictures, folders, videos and ROS bags."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path

from face_landmarks_ros.cli.options import Problems, add_settings, chosen_settings
from face_landmarks_ros.cli.writers import Csv, JsonLines, write_pts
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry.camera import Camera
from face_landmarks_ros.core.landmarker import Landmarker, assumed_camera
from face_landmarks_ros.core.settings import Settings, TrackerSettings
from face_landmarks_ros.core.tracker import Tracker
from face_landmarks_ros.labels.label import OnError
from face_landmarks_ros.media.drawing import draw_faces
from face_landmarks_ros.media.files import MEDIA_SUFFIXES, find_files, read_image, write_image
from face_landmarks_ros.media.video import Moment, Video, VideoWriter, is_video

_DRAWN = ".landmarks"
_ROS_2_SUFFIXES = frozenset({".mcap", ".db3", ".zstd"})
_BAG_SUFFIXES = _ROS_2_SUFFIXES | {".bag"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT")
    parser.add_argument(
        "--format",
        choices=("jsonl", "csv"),
        default="jsonl",
        help="print a JSON line per picture or frame (the default), or a CSV row per face",
    )
    parser.add_argument("--pts", type=Path, metavar="FOLDER", help="write a .pts file per face")
    parser.add_argument(
        "--draw", type=Path, metavar="FOLDER", help=f"write NAME{_DRAWN}.jpg or .mp4 for each input"
    )
    parser.add_argument("--candidates", action="store_true", help="draw the losing candidates too")
    parser.add_argument("--topic", help="the image topic to read, of a bag that has several")
    add_settings(parser, TrackerSettings)


def run(options: argparse.Namespace) -> int:
    """Run the command. A bad file is reported and passed over."""
    batch = _Batch(options)
    inputs = [each for given in options.inputs for each in _inputs(given, batch.problems)]
    for path, name in _with_progress(inputs, "file", len(inputs)):
        batch.process(path, name)
    return batch.problems.status


def _inputs(given: Path, problems: Problems) -> list[tuple[Path, Path]]:
    """The pictures, videos and bags at a path, each with the name that its outputs take."""
    own_name = Path(given.resolve().name if given.is_dir() else given.name)
    if not given.is_dir():
        return [(given, own_name)]
    found = find_files(given, MEDIA_SUFFIXES | _BAG_SUFFIXES, problems)
    paths = dict.fromkeys(_whole(path) for path in found if not path.stem.endswith(_DRAWN))
    if not paths:
        problems(InputError(f"{given}: holds no pictures, videos or bags"))
    return [(path, own_name if path == given else path.relative_to(given)) for path in paths]


def _whole(path: Path) -> Path:
    """The bag that a file is a part of, or else the file."""
    in_bag = path.suffix.lower() in _ROS_2_SUFFIXES and path.with_name("metadata.yaml").exists()
    return path.parent if in_bag else path


def _with_progress[Item](items: Iterable[Item], unit: str, total: int) -> Iterable[Item]:
    """Shows a bar on a terminal, unless the results scroll by on it."""
    if total == 1 or sys.stdout.isatty() or not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, total=total or None, unit=unit, leave=False)


def _played(moments: Iterable[Moment], count: int, on_error: OnError) -> Iterator[Moment]:
    """Ends normally where a recording is damaged, so that its outputs are finished."""
    try:
        yield from _with_progress(moments, "frame", count)
    except InputError as error:
        on_error(error)


class _Batch:
    def __init__(self, options: argparse.Namespace) -> None:
        self.problems = Problems()
        self._options = options
        self._settings = TrackerSettings(**chosen_settings(options, TrackerSettings))
        self._printer = Csv() if options.format == "csv" else JsonLines()
        self._stems: set[Path] = set()

    @cached_property
    def _landmarker(self) -> Landmarker:
        return Landmarker(**chosen_settings(self._options, Settings))

    def process(self, path: Path, name: Path) -> None:
        def on_error(error: InputError) -> None:
            named = str(error).startswith(str(path))
            self.problems(error if named else InputError(f"{path}: {error}"))

        suffix, stem = (
            path.suffix.lower(),
            self._stem(name if path.is_dir() else name.with_suffix("")),
        )
        is_bag = path.is_dir() or suffix in _BAG_SUFFIXES
        # Made first, since a fault in the settings or the models is not this input's.
        finder = (
            Tracker(**chosen_settings(self._options, TrackerSettings))
            if is_bag or is_video(path)
            else self._landmarker
        )
        try:
            if isinstance(finder, Landmarker):
                self._picture(finder, path, stem)
            elif is_bag:
                from face_landmarks_ros.media.bags import Bag

                bag = Bag(path, self._options.topic)
                moments = bag.moments(on_error, colour=bool(self._options.draw))
                self._stream(finder, _played(moments, bag.count, on_error), bag.rate, path, stem)
            else:
                video = Video(path)
                moments = _played(video.moments(), video.count, on_error)
                self._stream(finder, moments, video.rate, path, stem)
        except InputError as error:
            on_error(error)

    def _picture(self, landmarker: Landmarker, path: Path, stem: Path) -> None:
        image = read_image(path)
        faces = landmarker.detect(image)
        self._printer.write(faces, source=str(path))
        if self._options.draw:
            write_image(self._options.draw / f"{stem}{_DRAWN}.jpg", self._drawn(image, faces, None))
        if self._options.pts:
            write_pts(self._options.pts / stem, faces)

    def _stream(
        self, tracker: Tracker, moments: Iterable[Moment], rate: float, path: Path, stem: Path
    ) -> None:
        drawn = self._options.draw and self._options.draw / f"{stem}{_DRAWN}.mp4"
        with VideoWriter(drawn, rate) if drawn else nullcontext() as writer:
            for number, stamp, image, colour, camera in moments:
                faces = tracker.update(image, stamp, camera)
                self._printer.write(faces, source=str(path), frame=number, stamp=round(stamp, 6))
                if writer:
                    writer.write(self._drawn(colour, faces, camera), stamp)
                if self._options.pts:
                    write_pts(self._options.pts / stem / f"{number:06}", faces)

    def _drawn(self, image: Array, faces: list[Face], camera: Camera | None) -> Array:
        camera = camera or assumed_camera(self._settings, image)
        return draw_faces(image, faces, camera, candidates=self._options.candidates)

    def _stem(self, name: Path) -> Path:
        """A name for an input's outputs that no other input of this run has had."""
        stem, copy = name, 1
        while stem in self._stems:
            copy += 1
            stem = name.with_name(f"{name.name}-{copy}")
        self._stems.add(stem)
        return stem
