"""Measure accuracy on labelled pictures."""

import argparse
import json
import os
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from face_landmarks_ros.cli.options import Problems, add_settings, chosen_settings, print_table
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.core.settings import Settings
from face_landmarks_ros.core.tracker import Tracker
from face_landmarks_ros.evaluation import depth, expression, gaze, metrics
from face_landmarks_ros.evaluation.ablation import ablate, ablate_covers
from face_landmarks_ros.evaluation.accuracy import evaluate, joined
from face_landmarks_ros.evaluation.conditions import CONDITIONS, wrong_boxes
from face_landmarks_ros.evaluation.detection import count_detections, read_scenes
from face_landmarks_ros.evaluation.groups import found_by_group, read_groups
from face_landmarks_ros.evaluation.rounds import errors_by_round
from face_landmarks_ros.labels.label import OnError
from face_landmarks_ros.labels.samples import Sample, read_samples
from face_landmarks_ros.labels.signals import read_blendshapes, read_looks, read_smiles
from face_landmarks_ros.media.video import Video

_Report = tuple[dict[str, dict[str, float]], dict[str, Array]]  # columns of figures, and curves
_SIGNALS = ("smiles", "lids", "blinks", "gaze", "contact", "depth")
_ABLATED = ("clean", "occluded", "rolled")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "sources",
        nargs="+",
        type=Path,
        metavar="LABELS",
        help="a folder of pictures with .pts files, an imglab .xml or a COCO .json file",
    )
    parser.add_argument(
        "--condition", choices=CONDITIONS, help="alter or select the faces first (default: clean)"
    )
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument(
        "--finds",
        nargs="?",
        const="",
        metavar="BOXES",
        help="count true and false finds in a folder, by a box list in WIDER's format; "
        "without a list, the pictures are taken to have no faces",
    )
    modes.add_argument(
        "--groups",
        type=Path,
        metavar="CSV",
        help="give the share of faces found in a folder of tight crops, for each group; "
        "the table has a column 'name', and one for each way of grouping",
    )
    modes.add_argument(
        "--ablation",
        action="store_true",
        help=f"compare the pipeline with variants of it, on faces that are {', '.join(_ABLATED)}",
    )
    modes.add_argument(
        "--covers",
        action="store_true",
        help="compare the shape priors on points under a patch; LABELS are videos of a face",
    )
    modes.add_argument(
        "--box-error",
        type=float,
        metavar="PERCENT",
        help="fit in the labels' boxes, each shifted and scaled by this much, with no detector",
    )
    modes.add_argument("--points", action="store_true", help="give the error of each point")
    modes.add_argument(
        "--rounds", action="store_true", help="give the error after each round of refinement"
    )
    modes.add_argument(
        "--signal",
        choices=_SIGNALS,
        help="measure an output that is read from the points; docs/signals.md says on which LABELS",
    )
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw the cumulative error")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    add_settings(parser, Settings)


def run(options: argparse.Namespace) -> int:
    """Run the command. A bad file is reported and left out."""
    if options.plot and (options.finds is not None or options.groups or options.rounds):
        raise InputError("--finds, --groups and --rounds have no errors for --plot to draw")
    if options.condition and (options.finds is not None or options.groups):
        raise InputError("--finds and --groups take no --condition")
    if (options.signal or options.covers) and (options.plot or options.condition):
        raise InputError("--signal and --covers take neither --plot nor --condition")
    if not 0 <= (options.box_error or 0) <= 50:
        raise InputError(f"--box-error must be 0 to 50, not {options.box_error}")
    if options.plot:
        from face_landmarks_ros.evaluation.plots import plot_cumulative_error
    problems = Problems()
    landmarker = Landmarker(**chosen_settings(options, Settings))
    measure = _groups if options.groups else _accuracy if options.finds is None else _finds
    measure = _ablation if options.ablation else _rounds if options.rounds else measure
    measure = _signal if options.signal else _covers if options.covers else measure
    figures, curves = measure(landmarker, options, problems)
    if options.json:
        print(json.dumps(figures, indent=2))
    else:
        print_table(figures)
    if options.plot:
        plot_cumulative_error(curves, options.plot)
    return problems.status


def _samples(sources: list[Path], condition: str | None, on_error: OnError) -> Iterator[Sample]:
    every = chain.from_iterable(read_samples(source, on_error) for source in sources)
    return CONDITIONS[condition or "clean"](every)


def _accuracy(landmarker: Landmarker, options: argparse.Namespace, on_error: OnError) -> _Report:
    sources = [source.resolve() for source in options.sources]
    root = os.path.commonpath([source.parent for source in sources])
    boxes = None if options.box_error is None else wrong_boxes(options.box_error / 100)
    results = {
        str(source.relative_to(root)): evaluate(
            landmarker, _samples([source], options.condition, on_error), boxes
        )
        for source in sources
    }
    if len(results) > 1:
        results["all"] = joined(list(results.values()))
    figures = {name: each.summary() for name, each in results.items()}
    for name, each in results.items() if options.points else ():
        errors = metrics.point_errors(each.shapes, each.truth)
        figures[name] = {
            f"point {n}": round(100 * errors[n], 2) for n in np.flatnonzero(errors >= 0)
        }
    return figures, {name: each.errors for name, each in results.items()}


def _ablation(landmarker: Landmarker, options: argparse.Namespace, on_error: OnError) -> _Report:
    figures, curves = {}, []
    for name in [options.condition] if options.condition else _ABLATED:
        errors = ablate(landmarker, _samples(options.sources, name, on_error))
        figures[f"{name} nme"] = {key: round(100 * float(e.mean()), 3) for key, e in errors.items()}
        figures[f"{name} failures"] = {
            key: round(100 - 100 * metrics.share_within(each, metrics.FAILURE), 2)
            for key, each in errors.items()
        }
        curves.append(errors)
    return figures, curves[0]


def _covers(landmarker: Landmarker, options: argparse.Namespace, on_error: OnError) -> _Report:
    return ablate_covers(landmarker, map(Video, options.sources)), {}


def _rounds(landmarker: Landmarker, options: argparse.Namespace, on_error: OnError) -> _Report:
    return errors_by_round(landmarker, _samples(options.sources, options.condition, on_error)), {}


def _groups(landmarker: Landmarker, options: argparse.Namespace, on_error: OnError) -> _Report:
    portraits = chain(*(read_groups(each, options.groups, on_error) for each in options.sources))
    return found_by_group(landmarker, portraits), {}


def _finds(landmarker: Landmarker, options: argparse.Namespace, on_error: OnError) -> _Report:
    boxes = Path(options.finds) if options.finds else None
    scenes = chain(*(read_scenes(folder, boxes, on_error) for folder in options.sources))
    return {"all": count_detections(landmarker, scenes)}, {}


def _signal(landmarker: Landmarker, options: argparse.Namespace, on_error: OnError) -> _Report:
    models, kind, sources = landmarker.models, options.signal, options.sources
    if not models.signals:
        raise InputError("--signal needs a model folder with the models for expression and gaze")
    if kind == "blinks":
        tracker = partial(Tracker, **chosen_settings(options, Settings))
        return {str(v): expression.find_blinks(tracker(), Video(v).moments()) for v in sources}, {}
    if kind == "smiles":
        figures = expression.measure_smiles(landmarker, chain(*map(read_smiles, sources)))
    elif kind == "lids":
        figures = expression.measure_lids(landmarker, _samples(sources, None, on_error))
    elif kind == "gaze":
        figures = gaze.measure_gaze(models.signals.gaze.graph, chain(*map(read_looks, sources)))
    elif kind == "contact" and len(sources) == 2:
        figures = gaze.measure_eye_contact(landmarker, sources[0], sources[1], on_error)
    elif kind == "depth" and len(sources) == 1:
        figures = depth.measure_depth(models, read_blendshapes(sources[0]))
    else:
        raise InputError("--signal contact takes a table and a folder, and depth one head model")
    return {kind: figures}, {}
