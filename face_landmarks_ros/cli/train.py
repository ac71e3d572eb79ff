"""Train and export every model. Run it again to resume."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("recipe", type=Path, help="a YAML file like config/recipes/default.yaml")
    parser.add_argument("--data", type=Path, required=True, help="where the recipe's folders are")
    parser.add_argument("--output", type=Path, required=True, help="the model folder to make")
    parser.add_argument(
        "--work", type=Path, help="the folder of checkpoints (default: OUTPUT.work)"
    )
    parser.add_argument(
        "--only",
        choices=("landmarks", "detector"),
        help="train just this network, so that two processes can share the work; "
        "a later run without this option finishes the models",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the models in OUTPUT")


def run(options: argparse.Namespace) -> int:
    """Run the command."""
    from face_landmarks_ros.training.pipeline import train
    from face_landmarks_ros.training.recipe import read_recipe

    work = options.work or Path(f"{options.output.resolve()}.work")
    figures = train(
        read_recipe(options.recipe),
        options.data,
        options.output,
        work,
        only=options.only,
        overwrite=options.overwrite,
    )
    for name, value in figures.items():
        print(f"held-out {name.replace('_', ' ')}: {value}")
    print(f"The checkpoint is in {work}" if options.only else f"The models are in {options.output}")
    return 0
