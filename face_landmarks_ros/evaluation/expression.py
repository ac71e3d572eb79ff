"""Measuring the expression weights."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.geometry.rotations import FACE_AXES, from_angles
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.core.signals.gaze import lens_frame
from face_landmarks_ros.core.tracker import Tracker
from face_landmarks_ros.evaluation.accuracy import best_match
from face_landmarks_ros.labels.samples import Sample
from face_landmarks_ros.media.video import Moment

Figures = dict[str, float]

SHUT_EYE, OPEN_EYE = 0.1, 0.2  # openings; a label between them says neither
_SHUT_LIPS = 0.03


def lip_gap(shapes: Array) -> Array:
    """The gap between the lips of ``(..., 68)`` shapes, in eye distances."""
    gap: Array = np.abs(shapes[..., 61:64] - shapes[..., 67:64:-1]).mean(-1)
    return gap / markup.eye_distance(shapes)


def is_at_rest(face: Face) -> bool:
    """Whether a face that does not smile has its lips shut and its eyes open."""
    shape = as_complex(face.points)
    return bool(lip_gap(shape) < _SHUT_LIPS and markup.eye_openings(shape).min() > OPEN_EYE)


def lifted(face: Face) -> tuple[Array, Array]:
    """A face's points in metres, square to the camera, and the rotation that shows them as seen.

    Seen from afar, that is: without the perspective of a lens that may only be assumed.
    """
    assert face.pose
    frame = lens_frame(face.pose)
    points, rotation = face.pose.points @ frame.T, frame @ face.pose.rotation @ FACE_AXES.T
    flat = np.c_[points[:, :2] / points[:, 2:] * points[17:, 2].mean(), points[:, 2]]
    return (flat - flat[markup.SELLION]) @ rotation, rotation


def central_face(landmarker: Landmarker, image: Array) -> Face | None:
    """The face in the middle of a portrait."""
    faces, middle = landmarker.detect(image), complex(*image.shape[1::-1]) / 2
    return min(faces, key=lambda face: abs(as_complex(face.points).mean() - middle), default=None)


def labelled_face(landmarker: Landmarker, sample: Sample) -> Face | None:
    """The face that the detector finds at a label."""
    faces = landmarker.detect(sample.image)
    index = best_match(np.array([face.box for face in faces]), sample.truth)
    return None if index is None else faces[index]


def percent(flags: Sequence[bool] | Array) -> float:
    """The share of true flags; NaN of none."""
    return round(100 * float(np.mean(flags)), 1) if len(flags) else math.nan


def measure_smiles(landmarker: Landmarker, pictures: Iterable[tuple[Array, bool]]) -> Figures:
    """How many smiles are right, and how many resting faces have no weight above 0.5.

    A face that is missed or hidden counts as not smiling. Resting faces are also turned in 3D.
    """
    right, resting = [], []
    for image, smiles in pictures:
        face = central_face(landmarker, image)
        right.append((face is not None and _sides(face, "mouthSmile").mean() > 0.5) == smiles)
        resting += [face] if face and not smiles and is_at_rest(face) else []
    assert landmarker.models.signals
    model = landmarker.models.signals.expression
    calm = np.array([not any(w > 0.5 for w in (f.expression or {}).values()) for f in resting])
    turns = np.degrees(np.arccos([lifted(face)[1][2, 2] for face in resting]))
    figures = {
        "faces": len(right),
        "smiles right": percent(right),
        "faces at rest": len(resting),
        "calm at rest": percent(calm),
        "of them posed at over 15 degrees": int((turns > 15).sum()),
        "calm when so posed": percent(calm[turns > 15]),
    }
    for name, axis in (("nodded", [1, 0, 0]), ("turned", [0, 1, 0])):
        views = [from_angles(np.multiply(axis, degrees)) for degrees in (-25, 25)]
        shapes = [as_complex((lifted(f)[0] @ view.T)[:, :2]) for f in resting for view in views]
        nod = math.radians(25 * axis[0])
        weights = [model.weights(shape, np.ones(markup.POINTS), nod) for shape in shapes]
        figures[f"calm when {name} to 25 degrees"] = percent([w.max() <= 0.5 for w in weights])
    return figures


def measure_lids(landmarker: Landmarker, samples: Iterable[Sample]) -> Figures:
    """How many eyes that are labelled as shut or as open are on the right side of 0.5."""
    rows = [
        (markup.eye_openings(sample.truth), _sides(face, "eyeBlink"))
        for sample in samples
        if (face := labelled_face(landmarker, sample))
    ]
    pairs = np.array(rows, float).reshape(-1, 2, 2)
    openings, blinks = pairs[:, 0], pairs[:, 1]
    shut, open_ = openings < SHUT_EYE, openings > OPEN_EYE
    winks = shut & open_[:, ::-1]
    return {
        "shut eyes": int(shut.sum()),
        "shut right": percent(blinks[shut] > 0.5),
        "open eyes": int(open_.sum()),
        "open right": percent(~(blinks[open_] > 0.5)),
        "hidden": percent(np.isnan(blinks)),
        "winks": int(winks.sum()),
        "winks with the shut eye right": int((blinks[winks] > 0.5).sum()),
        "winks with the open eye right": int((blinks[:, ::-1][winks] <= 0.5).sum()),
    }


def find_blinks(tracker: Tracker, moments: Iterable[Moment]) -> Figures:
    """The frames in which the first face's eyes, taken together, begin to be shut."""
    starts, was_shut = [], False
    for moment in moments:
        faces = tracker.update(moment.image, moment.stamp)
        shut = bool(faces and _sides(faces[0], "eyeBlink").mean() > 0.5)
        starts += [moment.number] * (shut and not was_shut)
        was_shut = shut
    return {"blinks": len(starts)} | {f"blink {n} frame": at for n, at in enumerate(starts, 1)}


def _sides(face: Face, name: str) -> Array:
    assert face.expression
    return np.array([face.expression[name + side] for side in ("Right", "Left")])
