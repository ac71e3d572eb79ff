"""Train and export every model. Run it again to resume."""

import argparse
import dataclasses
from pathlib import Path

from face_landmarks_ros.core.model_folder import SHIPPED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("recipe", type=Path, help="a YAML file like config/recipes/default.yaml")
    parser.add_argument("--data", type=Path, required=True, help="where the recipe's folders are")
    parser.add_argument("--output", type=Path, required=True, help="the model folder to make")
    parser.add_argument(
        "--work", type=Path, help="the folder for checkpoints and the report (default: OUTPUT.work)"
    )
    parser.add_argument(
        "--only",
        choices=("teacher", "landmarks", "detector", "verifier"),
        help="train just this network, so that two processes can share the work; "
        "a later run without this option finishes the models",
    )
    parser.add_argument(
        "--from",
        dest="start_from",
        type=lambda text: SHIPPED if text == "shipped" else Path(text),
        metavar="MODEL",
        help="go on from this model folder, or from 'shipped', whose terms then cover the result",
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a value of the recipe, as in landmarks.steps=5000; may be repeated",
    )
    parser.add_argument("--device", default="cpu", help="where the networks train, such as cuda")
    parser.add_argument(
        "--quick",
        action="store_true",
        help="train on a few pictures for seconds, to try a recipe; the models are of no use",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the models in OUTPUT")


def run(options: argparse.Namespace) -> int:
    """Run the command."""
    from face_landmarks_ros.training.pipeline import Job, train
    from face_landmarks_ros.training.recipe import read_recipe

    options.work = options.work or Path(f"{options.output.resolve()}.work")
    job = Job(**{field.name: getattr(options, field.name) for field in dataclasses.fields(Job)})
    for name, value in train(read_recipe(options.recipe, options.set), job).items():
        print(f"held-out {name.replace('_', ' ')}: {value}")
    if job.only:
        print(f"The checkpoint is in {job.work}")
    else:
        print(f"The models are in {job.output}, and the report is {job.work / 'report/index.html'}")
    return 0
