"""Measure accuracy on folders of pictures with .pts labels."""

import argparse
import json
import os
from pathlib import Path

from face_landmarks_ros.cli.options import add_settings, chosen_settings, print_table, report
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.core.settings import Settings
from face_landmarks_ros.evaluation.accuracy import evaluate, joined, read_samples
from face_landmarks_ros.evaluation.conditions import CONDITIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--condition",
        choices=CONDITIONS,
        default="clean",
        help="cover a part of each face, or roll it by up to 60 degrees (default: clean)",
    )
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw the cumulative error")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    add_settings(parser, Settings)


def run(options: argparse.Namespace) -> int:
    """Run the command. A bad file is reported and left out."""
    if options.plot:
        from face_landmarks_ros.evaluation.plots import plot_cumulative_error
    problems = []

    def on_error(error: InputError) -> None:
        report(error)
        problems.append(error)

    landmarker, alter = (
        Landmarker(**chosen_settings(options, Settings)),
        CONDITIONS[options.condition],
    )
    folders = [folder.resolve() for folder in options.folders]
    root = os.path.commonpath([folder.parent for folder in folders])
    results = {
        str(folder.relative_to(root)): evaluate(landmarker, alter(read_samples(folder, on_error)))
        for folder in folders
    }
    if len(results) > 1:
        results["all"] = joined(list(results.values()))
    figures = {name: each.summary() for name, each in results.items()}
    if options.json:
        print(json.dumps(figures, indent=2))
    else:
        print_table(figures)
    if options.plot:
        plot_cumulative_error({name: each.errors for name, each in results.items()}, options.plot)
    return 1 if problems else 0
