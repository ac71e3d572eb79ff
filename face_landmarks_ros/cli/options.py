"""What the commands share: options made from the settings, and error messages."""

import argparse
import dataclasses
import sys
from typing import Any

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.settings import Settings


def add_settings(parser: argparse.ArgumentParser, kind: type[Settings]) -> None:
    """Add an option for each setting."""
    group = parser.add_argument_group("settings")
    for field in dataclasses.fields(kind):
        how: dict[str, Any] = {"type": type(field.default)}
        if isinstance(field.default, bool):
            how = {"action": argparse.BooleanOptionalAction}
        elif field.metadata["choices"]:
            how["choices"] = field.metadata["choices"]
        shown = f" (default: {field.default})" if "type" in how and field.default != "" else ""
        text = field.metadata["text"] + shown
        flag = "--" + field.name.replace("_", "-")
        group.add_argument(flag, default=field.default, help=text, **how)


def chosen_settings(options: argparse.Namespace, kind: type[Settings]) -> dict[str, Any]:
    """The values of those options, as keyword arguments."""
    return {field.name: getattr(options, field.name) for field in dataclasses.fields(kind)}


def report(problem: object) -> None:
    """Tell the user of a problem."""
    print(f"face-landmarks: error: {problem}", file=sys.stderr)


class Problems:
    """Reports each distinct problem that a command passes over."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def __call__(self, error: InputError) -> None:
        if str(error) not in self._told:
            report(error)
        self._told.add(str(error))

    @property
    def status(self) -> int:
        """The exit status that they call for."""
        return int(bool(self._told))


def print_table(columns: dict[str, dict[str, float]]) -> None:
    """Print named columns of named figures."""
    rows = [["", *columns]] + [
        [row, *(f"{column[row]:g}" if row in column else "-" for column in columns.values())]
        for row in dict.fromkeys(row for column in columns.values() for row in column)
    ]
    first, *widths = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    for name, *cells in rows:
        print(name.ljust(first), *map(str.rjust, cells, widths), sep="  ")
