"""The report of a training run: loss curves, the error on held-out faces, and the worst of them."""

import html
from pathlib import Path

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import crop, to_crop_pixels
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.evaluation import metrics, plots
from face_landmarks_ros.evaluation.accuracy import evaluate
from face_landmarks_ros.labels.samples import Sample
from face_landmarks_ros.media.drawing import draw_contours
from face_landmarks_ros.media.files import write_file, write_image
from face_landmarks_ros.training.data.dataset import Photo

_MAX_FACES, _WORST, _SIDE = 1000, 16, 240
_LABEL, _FIT = (60, 220, 60), (255, 80, 255)
_PAGE = """<!doctype html>
<meta charset="utf-8">
<title>Training report</title>
<style>body {{font-family: sans-serif}} figure {{display: inline-block; margin: 4px; width: 240px;
vertical-align: top; overflow-wrap: anywhere}} td {{padding-right: 2em}}</style>
<h1>Training report</h1>
<p>The figures are for held-out faces. No network saw them, but ranking and confidence were fitted
on them, so measure those on a test set. Errors and shares are in percent.</p>
<table>{figures}</table>
<img src="errors.png" alt="Cumulative error"> <img src="losses.png" alt="Training loss">
<h2>The worst faces</h2>
<p>Labels are green and fits magenta. A wrong label often shows up here.</p>
{faces}
"""


def write_report(folder: Path, model: Path, photos: list[Photo], losses: dict[str, Array]) -> None:
    """Write ``index.html`` and its pictures, for the models in a folder and held-out photos."""
    photos = photos[:: len(photos) // _MAX_FACES + 1]
    samples = (
        Sample(p.image, np.where(p.labelled, p.shape, np.nan), angles=p.angles) for p in photos
    )
    results = evaluate(Landmarker(model=model), samples)
    plots.plot_cumulative_error({"held out": results.errors}, folder / "errors.png")
    plots.plot_losses(losses, folder / "losses.png")

    # Eyes that a turned head hides have their inferred places here, so that every face is ranked.
    errors = metrics.nme(results.shapes, np.array([photo.shape for photo in photos]))
    faces = []
    for rank, row in enumerate(np.argsort(-np.nan_to_num(errors, nan=np.inf))[:_WORST]):
        write_image(folder / f"worst-{rank}.jpg", _drawn(photos[row], results.shapes[row]))
        verdict = f"error {100 * errors[row]:.1f}" if np.isfinite(errors[row]) else "not found"
        caption = f"{html.escape(photos[row].name)}: {verdict}"
        faces.append(f'<figure><img src="worst-{rank}.jpg" alt=""><br>{caption}</figure>')
    figures = "".join(f"<tr><td>{key}<td>{value:g}" for key, value in results.summary().items())
    page = _PAGE.format(figures=figures, faces="\n".join(faces))
    write_file(folder / "index.html", page.encode(errors="replace"))


def _drawn(photo: Photo, fit: Array) -> Array:
    roi = regions.box_rois(regions.bounding_boxes(photo.shape)) * [1, 1.15]
    picture = crop(photo.image, roi, _SIDE, grey=False)
    picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture
    for shape, colour in ((photo.shape, _LABEL), (fit, _FIT)):
        if np.isfinite(shape).all():
            points = as_xy(to_crop_pixels(regions.to_roi(shape, roi), _SIDE))
            draw_contours(picture, points, colour, 1)
    return picture
