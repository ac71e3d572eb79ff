"""Scoring a ``Landmarker`` on labelled pictures."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from face_landmarks_ros.core.alignment.confidence import TOLERANCE
from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.evaluation import metrics
from face_landmarks_ros.labels.samples import Sample

# A face is found when the box of a result overlaps the box of its labels this much.
_MATCH = 0.4
# Beyond this yaw, pitch and roll are poorly defined, so the pose error leaves the face out.
_POSE_YAW = 60
# A result is confident nonsense if most points are more likely right than not, by its own
# account, while its mean error is above this share of the face's size.
_NONSENSE = 0.1
_MOST_CLOSED = 0.03  # the share of eyes on which closing is judged


def label_box(truth: Array) -> Array:
    """The box round the labelled points of a shape."""
    return regions.bounding_boxes(truth[np.isfinite(truth)])


def best_match(boxes: Array, truth: Array) -> int | None:
    """The index of the box that lies on a labelled shape, if any does."""
    overlaps = regions.overlaps(boxes.reshape(-1, 4), label_box(truth)[None])[:, 0]
    return int(overlaps.argmax()) if (overlaps >= _MATCH).any() else None


def matching_face(faces: list[Face], truth: Array) -> Face | None:
    """The face that lies on a labelled shape, judged by the labelled points alone."""
    labelled = np.isfinite(truth)
    boxes = [regions.bounding_boxes(as_complex(face.points)[labelled]) for face in faces]
    index = best_match(np.array(boxes), truth)
    return None if index is None else faces[index]


class Results(NamedTuple):
    """One row per labelled face; NaN where it was missed."""

    truth: Array
    shapes: Array
    confidence: Array
    visibility: Array
    covered: Array
    angle_errors: Array  # (n, 3); NaN also where the angles are unknown
    nonsense: Array  # (n,) bool

    @property
    def measurable(self) -> "Results":
        """The faces whose eyes are labelled, as the errors' units need them."""
        rows = np.isfinite(markup.pupils(self.truth)).all(1)
        return Results(*(column[rows] for column in self))

    @property
    def errors(self) -> Array:
        """The NME of each measurable face."""
        return metrics.nme(self.measurable.shapes, self.measurable.truth)

    def summary(self) -> dict[str, float]:
        """The figures by name. Errors and shares are in percent, and means are over found faces."""
        found = np.isfinite(self.shapes[:, 0])
        figures = {"faces": len(self.truth), "found": 100 * found.mean()}
        if np.isfinite(self.errors).any():
            figures |= self.measurable._point_figures()
        figures["confident_nonsense"] = 100 * self.nonsense.mean()
        judged = np.isfinite(self.truth) & found[:, None]
        if (self.covered & judged).any() and (~self.covered & judged).any():
            figures["confidence_covered"] = self.confidence[self.covered & judged].mean()
            figures["confidence_visible"] = self.confidence[~self.covered & judged].mean()
            figures["visibility_auroc"] = metrics.auroc(
                self.visibility[judged], ~self.covered[judged]
            )
        if np.isfinite(self.angle_errors).any():
            figures["angle_error_degrees"] = np.nanmean(self.angle_errors)
        return {
            name: round(float(value), 3) for name, value in figures.items() if np.isfinite(value)
        }

    def _point_figures(self) -> dict[str, float]:
        errors = self.errors
        found = np.isfinite(errors)
        figures = {
            "nme": 100 * errors[found].mean(),
            "failures": 100 * (1 - metrics.share_within(errors, metrics.FAILURE)),
            "auc": 100 * metrics.auc(errors),
        }
        for measure in (metrics.me17, metrics.me68):
            each = measure(self.shapes, self.truth)
            figures[measure.__name__] = 100 * each[found].mean()
            figures[f"{measure.__name__}_under_10"] = 100 * metrics.share_within(each, 0.1)
        distances = np.abs(self.shapes - self.truth) / markup.eye_distance(self.truth)[:, None]
        known = np.isfinite(distances)
        pairs = self.confidence[known], distances[known] <= TOLERANCE
        figures["confidence_auroc"] = metrics.auroc(*pairs)
        figures["calibration_error"] = metrics.calibration_error(*pairs)
        true, ours = (
            markup.eye_openings(each[found]).ravel() for each in (self.truth, self.shapes)
        )
        closed = true <= np.quantile(true, _MOST_CLOSED)
        figures["closed_eyes_labelled_opening"] = true[closed].mean()
        figures["closed_eyes_opening_error"] = np.abs(ours - true)[closed].mean()
        return figures


def joined(parts: list[Results]) -> Results:
    """The results of several sets as one."""
    return Results(*map(np.concatenate, zip(*parts, strict=True)))


def evaluate(
    landmarker: Landmarker,
    samples: Iterable[Sample],
    boxes: Callable[[Array], Array] | None = None,
) -> Results:
    """Detect each sample's face; or fit it in the box that ``boxes`` makes of its shape."""
    rows = [
        _row(
            landmarker.fit(each.image, boxes(each.truth))
            if boxes
            else landmarker.detect(each.image),
            each,
        )
        for each in samples
    ]
    if not rows:
        raise InputError("there is no usable labelled picture")
    return Results(*map(np.array, zip(*rows, strict=True)))


def _row(faces: list[Face], sample: Sample) -> Results:
    truth, angles = sample.truth, sample.angles
    covered = np.zeros(markup.POINTS, bool) if sample.covered is None else sample.covered
    shape = confidence = visibility = np.full(markup.POINTS, np.nan)
    angle_errors = np.full(3, np.nan)
    if face := matching_face(faces, truth):
        shape, confidence, visibility = as_complex(face.points), face.confidence, face.visibility
        if face.pose and angles is not None and abs(angles[1]) <= _POSE_YAW:
            angle_errors = np.abs((face.pose.angles - angles + 180) % 360 - 180)
    centre, axis = regions.box_rois(label_box(truth))
    size = abs(axis) * regions.FACE_SIZE
    there = [each for each in faces if abs(as_complex(each.points).mean() - centre) < size / 2]
    nonsense = any(
        np.median(each.confidence) > 0.5
        and np.nanmean(np.abs(as_complex(each.points) - truth)) > _NONSENSE * size
        for each in there
    )
    return Results(truth, shape, confidence, visibility, covered, angle_errors, np.array(nonsense))
