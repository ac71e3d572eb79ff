"""Measure accuracy on folders of pictures with .pts labels."""

import argparse
import json
import os
from collections.abc import Callable
from itertools import chain
from pathlib import Path

from face_landmarks_ros.cli.options import add_settings, chosen_settings, print_table, report
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.core.settings import Settings
from face_landmarks_ros.evaluation.ablation import ablate
from face_landmarks_ros.evaluation.accuracy import evaluate, joined, read_samples
from face_landmarks_ros.evaluation.conditions import CONDITIONS
from face_landmarks_ros.evaluation.detection import count_finds, read_scenes
from face_landmarks_ros.evaluation.metrics import FAILURE, share_within

_OnError = Callable[[InputError], None]
_Report = tuple[dict[str, dict[str, float]], dict[str, Array]]  # columns of figures, and curves


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--condition",
        choices=CONDITIONS,
        default="clean",
        help="cover a part of each face, or roll it by up to 60 degrees (default: clean)",
    )
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument(
        "--finds",
        nargs="?",
        const="",
        metavar="BOXES",
        help="count true and false finds, by a box list in WIDER's format; "
        "without a list, the pictures are taken to have no faces",
    )
    modes.add_argument(
        "--ablation",
        action="store_true",
        help="compare the pipeline with variants of it, under every condition",
    )
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw the cumulative error")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    add_settings(parser, Settings)


def run(options: argparse.Namespace) -> int:
    """Run the command. A bad file is reported and left out."""
    if options.plot and options.finds is not None:
        raise InputError("--finds has no errors for --plot to draw")
    if options.plot:
        from face_landmarks_ros.evaluation.plots import plot_cumulative_error
    problems: set[str] = set()

    def on_error(error: InputError) -> None:
        if str(error) not in problems:
            report(error)
        problems.add(str(error))

    landmarker = Landmarker(**chosen_settings(options, Settings))
    measure = _ablation if options.ablation else _accuracy if options.finds is None else _finds
    figures, curves = measure(landmarker, options, on_error)
    if options.json:
        print(json.dumps(figures, indent=2))
    else:
        print_table(figures)
    if options.plot:
        plot_cumulative_error(curves, options.plot)
    return 1 if problems else 0


def _accuracy(landmarker: Landmarker, options: argparse.Namespace, on_error: _OnError) -> _Report:
    folders = [folder.resolve() for folder in options.folders]
    root = os.path.commonpath([folder.parent for folder in folders])
    alter = CONDITIONS[options.condition]
    results = {
        str(folder.relative_to(root)): evaluate(landmarker, alter(read_samples(folder, on_error)))
        for folder in folders
    }
    if len(results) > 1:
        results["all"] = joined(list(results.values()))
    figures = {name: each.summary() for name, each in results.items()}
    return figures, {name: each.errors for name, each in results.items()}


def _ablation(landmarker: Landmarker, options: argparse.Namespace, on_error: _OnError) -> _Report:
    figures, errors = {}, {}
    for name, alter in CONDITIONS.items():
        samples = chain(*(read_samples(folder, on_error) for folder in options.folders))
        errors[name] = ablate(landmarker, alter(samples))
        variants = errors[name].items()
        figures[f"{name} nme"] = {key: round(100 * float(each.mean()), 3) for key, each in variants}
        figures[f"{name} failures"] = {
            key: round(100 - 100 * share_within(each, FAILURE), 2) for key, each in variants
        }
    return figures, errors[options.condition]


def _finds(landmarker: Landmarker, options: argparse.Namespace, on_error: _OnError) -> _Report:
    boxes = Path(options.finds) if options.finds else None
    scenes = chain(*(read_scenes(folder, boxes, on_error) for folder in options.folders))
    return {"all": count_finds(landmarker, scenes)}, {}
