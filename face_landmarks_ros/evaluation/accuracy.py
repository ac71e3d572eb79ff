"""Scoring a ``Landmarker``, with its own detector, on labelled pictures."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from face_landmarks_ros.core import geometry, markup
from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.confidence import TOLERANCE
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.evaluation import metrics
from face_landmarks_ros.media.labels import labelled_images, read_angles, read_labelled

# A face is found when the box of a result overlaps the box of its labels this much.
_MATCH = 0.4
# Beyond this yaw, pitch and roll are poorly defined, so the pose error leaves the face out.
_POSE_YAW = 60


class Sample(NamedTuple):
    """A labelled picture."""

    image: Array
    truth: Array
    angles: Array | None = None


def read_samples(folder: Path, on_error: Callable[[InputError], None]) -> Iterator[Sample]:
    """The labelled pictures in a folder. A bad file goes to ``on_error`` and is left out."""
    angles = read_angles(folder)
    for label, picture in labelled_images(folder):
        try:
            yield Sample(*read_labelled(label, picture), angles.get(label.stem))
        except InputError as error:
            on_error(error)


def best_match(boxes: Array, truth: Array) -> int | None:
    """The index of the box that lies on a labelled shape, if any does."""
    box = geometry.bounding_boxes(truth[np.isfinite(truth)])
    overlaps = geometry.overlaps(boxes.reshape(-1, 4), box[None])[:, 0]
    return int(overlaps.argmax()) if (overlaps >= _MATCH).any() else None


def matching_face(faces: list[Face], truth: Array) -> Face | None:
    """The face that lies on a labelled shape, judged by the labelled points alone."""
    labelled = np.isfinite(truth)
    boxes = [geometry.bounding_boxes(as_complex(face.points)[labelled]) for face in faces]
    index = best_match(np.array(boxes), truth)
    return None if index is None else faces[index]


@dataclass(frozen=True)
class Results:
    """One row per labelled face; NaN where it was missed."""

    truth: Array
    shapes: Array
    confidence: Array
    angle_errors: Array  # (m, 3), for the found faces whose angles are known

    @property
    def measurable(self) -> "Results":
        """The faces whose eyes are labelled, as the errors' units need them."""
        rows = np.isfinite(markup.pupils(self.truth)).all(1)
        return Results(
            self.truth[rows], self.shapes[rows], self.confidence[rows], self.angle_errors
        )

    @property
    def errors(self) -> Array:
        """The NME of each measurable face."""
        return metrics.nme(self.measurable.shapes, self.measurable.truth)

    def summary(self) -> dict[str, float]:
        """The figures by name. Errors and shares are in percent, and means are over found faces."""
        figures = {"faces": len(self.truth), "found": 100 * np.isfinite(self.shapes[:, 0]).mean()}
        own, errors = self.measurable, self.errors
        found = np.isfinite(errors)
        if found.any():
            figures["nme"] = 100 * errors[found].mean()
            figures["failures"] = 100 * (1 - metrics.share_within(errors, metrics.FAILURE))
            figures["auc"] = 100 * metrics.auc(errors)
            for measure in (metrics.me17, metrics.me68):
                each = measure(own.shapes, own.truth)
                figures[measure.__name__] = 100 * each[found].mean()
                figures[f"{measure.__name__}_under_10"] = 100 * metrics.share_within(each, 0.1)
            distances = np.abs(own.shapes - own.truth) / markup.eye_distance(own.truth)[:, None]
            known = np.isfinite(distances)
            pairs = own.confidence[known], distances[known] <= TOLERANCE
            figures["confidence_auroc"] = metrics.auroc(*pairs)
            figures["calibration_error"] = metrics.calibration_error(*pairs)
        if len(self.angle_errors):
            figures["angle_error_degrees"] = self.angle_errors.mean()
        return {
            name: round(float(value), 3) for name, value in figures.items() if np.isfinite(value)
        }


def joined(parts: list[Results]) -> Results:
    """The results of several sets as one."""
    return Results(*map(np.concatenate, zip(*map(astuple, parts), strict=True)))


def evaluate(landmarker: Landmarker, samples: Iterable[Sample]) -> Results:
    """Detect the faces in each sample, and keep the one that lies on its labels."""
    missed = np.full(markup.POINTS, np.nan)
    rows, angle_errors = [], []
    for image, truth, angles in samples:
        face = matching_face(landmarker.detect(image), truth)
        rows.append(
            (truth, as_complex(face.points), face.confidence) if face else (truth, missed, missed)
        )
        if face and face.pose and angles is not None and abs(angles[1]) <= _POSE_YAW:
            angle_errors.append(np.abs((face.pose.angles - angles + 180) % 360 - 180))
    if not rows:
        raise InputError("there is no usable labelled picture")
    truths, shapes, confidence = map(np.array, zip(*rows, strict=True))
    return Results(truths, shapes, confidence, np.reshape(angle_errors, (-1, 3)))
