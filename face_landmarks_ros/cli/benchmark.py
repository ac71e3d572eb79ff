"""Time us beside MediaPipe Face Mesh and dlib, on the same frames and one core."""

import argparse
import itertools
import json
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from face_landmarks_ros.cli.options import add_settings, chosen_settings, print_table, report
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.core.settings import Settings, TrackerSettings
from face_landmarks_ros.core.signals.portraits import aligned_face
from face_landmarks_ros.core.tracker import Tracker
from face_landmarks_ros.evaluation import clips, metrics, peers
from face_landmarks_ros.evaluation.accuracy import evaluate
from face_landmarks_ros.evaluation.timing import System, pin_to_one_core, race
from face_landmarks_ros.labels.samples import read_samples
from face_landmarks_ros.media.video import DEFAULT_RATE, Video

_US = "face_landmarks"
_WITHOUT_FLOW = "face_landmarks_without_flow"
_EVERY_OUTPUT, _REFINED = "face_landmarks_every_output", "mediapipe_refined"
_MAX_BYTES = 2**30  # of frames held from one video
_SIZES = {"QVGA": (320, 240), "VGA": clips.VGA, "1080p": (1920, 1080), "4K": (3840, 2160)}
_CROWDS = [(size, 1) for size in _SIZES] + [("1080p", faces) for faces in (4, 16, 40)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("videos", nargs="*", type=Path, metavar="VIDEO")
    parser.add_argument(
        "--peers", nargs="*", choices=("mediapipe", "dlib"), default=["mediapipe", "dlib"]
    )
    parser.add_argument("--dlib-model", type=Path, default=peers.DLIB_MODEL, metavar="FILE")
    parser.add_argument("--scaling", action="store_true", help="time crowds and large frames too")
    parser.add_argument(
        "--node",
        action="store_true",
        help="time the ROS node too, beside one round MediaPipe, on the first video at 30 Hz",
    )
    parser.add_argument(
        "--accuracy",
        nargs=2,
        type=Path,
        metavar=("TRAIN", "TEST"),
        help="measure the error on TEST, with MediaPipe's mesh mapped to 68 points on TRAIN",
    )
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw that error against time")
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")
    add_settings(parser, TrackerSettings)


def run(options: argparse.Namespace) -> int:
    """Run the command."""
    if options.plot and not options.accuracy:
        raise InputError("--plot needs --accuracy")
    nodes = _nodes(options) if options.node else {}  # first, as nodes run on any core
    pin_to_one_core()
    tables = {}
    for title, systems, frames, rate in _workloads(options):
        tables[title] = race(systems, frames, rate)
        for figures in tables[title].values():
            figures["times_ours"] = round(figures["mean_ms"] / tables[title][_US]["mean_ms"], 2)
        if {_EVERY_OUTPUT, _REFINED} <= tables[title].keys():
            ours, theirs = tables[title][_EVERY_OUTPUT], tables[title][_REFINED]
            theirs["times_every_output"] = round(theirs["mean_ms"] / ours["mean_ms"], 2)
    tables |= nodes
    if options.accuracy:
        tables["accuracy"] = _accuracy(options)
    if options.json:
        print(json.dumps(tables, indent=2))
    else:
        for title, table in tables.items():
            print(f"\n{title}")
            print_table(table)
    if options.plot:
        from face_landmarks_ros.evaluation.plots import plot_error_against_time

        times, errors = next(iter(tables.values())), tables["accuracy"]
        points = {name: (times[name]["mean_ms"], errors[name]["nme"]) for name in errors}
        plot_error_against_time(points, options.plot)
    return 0


def _workloads(
    options: argparse.Namespace,
) -> Iterator[tuple[str, dict[str, System], list[Array], float]]:
    streams = _systems(options, photos=False)
    for path in options.videos:
        video = Video(path)
        frames = iter(video)
        first = next(frames)
        rest = list(itertools.islice(frames, max(1, _MAX_BYTES // first.nbytes)))
        yield str(path), streams, [first, *(rest or [first])], video.rate
    astronaut = list(clips.demo_clip())
    yield "astronaut clip", streams, astronaut, DEFAULT_RATE
    yield "empty scene", streams, list(clips.empty_clip()), DEFAULT_RATE
    yield "VGA photos", _systems(options, photos=True), astronaut, DEFAULT_RATE
    for size, faces in _CROWDS if options.scaling else ():
        frame = clips.crowd(clips.astronaut(), faces, _SIZES[size])
        yield (
            f"{faces} in {size}",
            {name: streams[name] for name in (_US, _WITHOUT_FLOW)},
            [frame] * 91,
            DEFAULT_RATE,
        )


def _systems(options: argparse.Namespace, *, photos: bool) -> dict[str, System]:
    def ours(**changes: Any) -> Callable[[Array, float], int]:
        if photos:
            landmarker = Landmarker(**chosen_settings(options, Settings))
            return lambda frame, _: len(landmarker.detect(frame))
        tracker = Tracker(**chosen_settings(options, TrackerSettings) | changes)
        return lambda frame, stamp: len(tracker.update(frame, stamp))

    def every_output() -> Callable[[Array, float], int]:
        tracker = Tracker(**chosen_settings(options, TrackerSettings))
        return lambda frame, stamp: len(
            [
                (face.expression, face.gaze, face.eye_contact, aligned_face(frame, face))
                for face in tracker.update(frame, stamp)
            ]
        )

    def theirs(make: Callable[[], Any]) -> Callable[[Array, float], int]:
        peer = make()
        return lambda frame, _: peer.count(frame)

    makers: dict[str, Callable[[], Any]] = {}
    if "mediapipe" in options.peers:
        makers["mediapipe"] = partial(peers.MediaPipe, 5, photos=photos)
        makers["mediapipe_one_face"] = partial(peers.MediaPipe, 1, photos=photos)
        if not photos:
            makers[_REFINED] = partial(peers.MediaPipe, 5, photos=False, refine=True)
    if "dlib" in options.peers:
        makers["dlib"] = partial(peers.Dlib, options.dlib_model)
    others = {name: System(partial(theirs, make), rgb=True) for name, make in makers.items()}
    variants = {
        _WITHOUT_FLOW: System(partial(ours, fit_interval=0)),
        _EVERY_OUTPUT: System(every_output),
    }
    return {_US: System(ours)} | ({} if photos else variants) | others


def _nodes(options: argparse.Namespace) -> dict[str, dict[str, dict[str, float]]]:
    if not find_spec("rclpy"):
        raise InputError("--node needs ROS 2: source it first")
    from face_landmarks_ros.ros.tools.node_benchmark import race_nodes

    clip = Video(options.videos[0]) if options.videos else clips.demo_clip()
    settings = chosen_settings(options, TrackerSettings)
    tables = dict(race_nodes(clip, settings, mediapipe="mediapipe" in options.peers))
    for table in tables.values():
        for figures in table.values():
            figures["times_ours"] = round(figures["cpu_ms"] / table[_US]["cpu_ms"], 2)
    return tables


def _accuracy(options: argparse.Namespace) -> dict[str, dict[str, float]]:
    train, test = (list(read_samples(folder, report)) for folder in options.accuracy)
    settings = chosen_settings(options, Settings)
    if options.large_crop == "photos":  # the error stands beside a stream's time
        settings["large_crop"] = "never"
    errors = {_US: evaluate(Landmarker(**settings), test).errors}
    if "mediapipe" in options.peers:
        find = peers.MediaPipe(5, photos=True, refine=True).shapes
        mapped = peers.mesh_mapping(*peers.matched_shapes(find, train))
        meshes, truth = peers.matched_shapes(find, test)
        errors["mediapipe"] = metrics.nme(mapped(meshes), truth)
    if "dlib" in options.peers:
        find = peers.Dlib(options.dlib_model).shapes
        errors["dlib"] = metrics.nme(*peers.matched_shapes(find, test))
    return {
        name: {
            "found": round(100 * np.isfinite(each).sum() / len(test), 1),
            "nme": round(100 * float(np.nanmean(each)), 2),
            "failures": round(100 - 100 * (each <= metrics.FAILURE).sum() / len(test), 1),
        }
        for name, each in errors.items()
    }
