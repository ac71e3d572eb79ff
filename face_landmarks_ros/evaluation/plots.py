"""Charts. Needs the ``plot`` extra."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.media.files import replacing


def plot_cumulative_error(curves: dict[str, Array], path: Path) -> None:
    """Draw the share of faces within each NME. A missed face keeps its curve below 100%."""
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    limits = np.linspace(0, 10, 401)
    lines = [
        axes.plot(limits, 100 * (100 * errors <= limits[:, None]).mean(1))[0]
        for errors in curves.values()
        if len(errors)
    ]
    axes.set(xlabel="Error, % of eye distance", ylabel="Faces, %", xlim=(0, 10), ylim=(0, 100))
    axes.grid(alpha=0.3)
    names = [name for name, errors in curves.items() if len(errors)]
    for text in axes.legend(lines, names, loc="lower right").get_texts() if names else ():
        text.set_parse_math(False)
    _save(figure, path)


def plot_losses(curves: dict[str, Array], path: Path) -> None:
    """Draw each network's rows of step and loss."""
    figure = Figure((6, 4), layout="constrained")
    for axes, (name, rows) in zip(
        figure.subplots(len(curves), squeeze=False)[:, 0], curves.items(), strict=True
    ):
        axes.plot(*rows.T)
        axes.set(xlabel="Step", ylabel=f"Loss of the {name}")
        axes.grid(alpha=0.3)
    _save(figure, path)


def plot_error_against_time(points: dict[str, tuple[float, float]], path: Path) -> None:
    """Draw each system at its milliseconds a frame and its NME."""
    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, point in points.items():
        axes.scatter(*point, s=60)
        axes.annotate(name, point, xytext=(0, 9), textcoords="offset points", ha="center")
    axes.set(xlabel="Milliseconds a frame, one core", ylabel="Error, % of eye distance")
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.margins(0.2)
    axes.grid(alpha=0.3)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as partial:
        try:
            figure.savefig(partial, format=path.suffix[1:] or "png", dpi=110)
        except ValueError as error:
            raise InputError(f"{path}: {error}") from error
