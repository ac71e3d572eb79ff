"""What each of the papers' parts adds: the pipeline with one part exchanged at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import groupby

import numpy as np

from face_landmarks_ros.core.alignment.fit import Fit
from face_landmarks_ros.core.alignment.fitter import Fitter
from face_landmarks_ros.core.arrays import Array, as_complex, as_xy
from face_landmarks_ros.core.detection.detector import smallest_face
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.pixels import to_grey
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.core.model_folder import Models
from face_landmarks_ros.core.shape_model.refinement import Refiner
from face_landmarks_ros.core.tracker import Tracker
from face_landmarks_ros.evaluation import metrics
from face_landmarks_ros.evaluation.accuracy import label_box, matching_face
from face_landmarks_ros.evaluation.clips import head_turned, patched
from face_landmarks_ros.labels.samples import Sample
from face_landmarks_ros.media.video import Video

# The points on whose middle a patch lies. Streams take the right and the left side in turn.
_PARTS = {"mouth": np.r_[markup.LIPS], "eye": np.r_[markup.RIGHT_EYE], "cheek": np.array([4, 48])}
_CLEAR, _COVERED = 0.5, 1.0  # seconds, in turn
_STREAM = 3.0  # seconds; a longer video is cut into several
# The pitch and yaw of an added turn: their most, in degrees, and radians a second.
_SWAY, _PACE = np.array([10, 20]), np.array([2.7, 2.0])


def proposed(landmarker: Landmarker, samples: Iterable[Sample]) -> Iterator[tuple[Sample, Array]]:
    """The measurable faces that the detector proposes, each with its ``(1, 2)`` ROI."""
    for sample in samples:
        true = regions.face_boxes(regions.box_rois(label_box(sample.truth))[None])
        size = smallest_face(landmarker.settings, sample.image, stream=False)
        rois, _ = landmarker.models.detector.detect(sample.image, size)
        near = regions.overlaps(regions.face_boxes(rois), true) > 0.3
        if near.any() and np.isfinite(markup.pupils(sample.truth)).all():
            yield sample, rois[near.argmax()][None]


def ablate(landmarker: Landmarker, samples: Iterable[Sample]) -> dict[str, Array]:
    """Each variant's NME on each face that the detector proposes. No fit is rejected."""
    models, settings = landmarker.models, landmarker.settings
    fitter = Fitter(models, settings)
    variants = {"default": fitter, "one start": Fitter(models, replace(settings, starts=1))}
    if models.refiner:
        variants["local detectors alone"] = Fitter(replace(models, refiner=None), settings)
    if isinstance(models.refiner, Refiner):
        gaussian = replace(models, refiner=_gaussian(models.refiner))
        variants["Gaussian prior"] = Fitter(gaussian, settings)
    errors = defaultdict(list)
    for (image, truth, *_), roi in proposed(landmarker, samples):
        for name, each in variants.items():
            fits = each.multi_start(image, roi, each.settings.starts, 0)
            (result,) = each.refine_photo(image, fits)
            errors[name].append(metrics.nme(result.shape, truth))
        fits = fitter.launch(image, roi[0], models.cascade.starts.first(settings.starts), None)
        for name, pick in _picks(models, fits, truth).items():
            (result,) = fitter.refine_photo(image, [fitter.finished(image, pick)])
            errors[name].append(metrics.nme(result.shape, truth))
    return {name: np.array(each) for name, each in errors.items()}


def _picks(models: Models, fits: list[Fit], truth: Array) -> dict[str, Fit]:
    """What each other way of choosing among all the starts hands on."""
    shapes, weight = np.array([fit.shape for fit in fits]), models.ranker.shape_weight
    psi = np.array([fit.rating.appearance for fit in fits])
    measured = np.concatenate([fit.measurement.shapes for fit in fits])
    theta = models.ranker.deviations(measured, models.cascade.starts.reference)

    def at(shape: Array) -> Fit:
        roi = regions.aligned_rois(shape, models.cascade.starts.reference)
        measurement = fits[0].measurement._replace(shapes=regions.to_roi(shape, fits[0].roi[None]))
        return replace(fits[0], shape=shape, aligned_roi=roi, measurement=measurement)

    return {
        "starts averaged": at(shapes.mean(0)),
        "median of the starts": at(as_complex(np.median(as_xy(shapes), axis=0))),
        "ranked by appearance": fits[psi.argmin()],
        "ranked by shape": fits[theta.argmin()],
        "ranked by both": fits[(psi + weight * theta).argmin()],
        "picked by the labels": fits[metrics.nme(shapes, truth[None]).argmin()],
    }


def ablate_covers(landmarker: Landmarker, videos: Iterable[Video]) -> dict[str, dict[str, float]]:
    """Each shape prior's error on the points under a patch, in streams as filmed and turned.

    The error is the distance from the same variant's points without the patch, in percent of eye
    distance. It is taken in the frames in which every variant has the face.
    """
    trackers, rng = _trackers(landmarker), np.random.default_rng(0)
    errors = defaultdict[str, list[Array]](list)
    for number, (stamps, frames) in enumerate(_streams(videos)):
        faces = _follow(trackers["default"], stamps, frames)
        sways = _SWAY * np.sin(np.outer(stamps, _PACE) + rng.uniform(0, 2 * np.pi, 2))
        turned = [
            head_turned(frame, face, *sway) if face and face.pose else frame
            for frame, face, sway in zip(frames, faces, sways, strict=True)
        ]
        for kind, stream in (("filmed", frames), ("turned", turned)):
            clear = np.array([_shapes(_follow(each, stamps, stream)) for each in trackers.values()])
            for name, points in _PARTS.items():
                part = markup.MIRROR[points] if number % 2 else points
                spoiled, covered = _covered(stamps, stream, clear[0], part, rng)
                runs = [_follow(each, stamps, spoiled, clear[0]) for each in trackers.values()]
                rows = covered.any(1)
                apart = np.abs(np.array(list(map(_shapes, runs))) - clear)[:, rows] * covered[rows]
                scale = covered[rows].sum(1) * markup.eye_distance(clear[0, rows])
                for column in (kind, f"{kind} {name}"):
                    errors[column] += list((100 * apart.sum(2) / scale).T)
    table = {}
    for column, each in errors.items():
        if found := [row for row in each if np.isfinite(row).all()]:
            means = np.mean(found, 0).round(3).tolist()
            table[column] = dict(zip(trackers, means, strict=True)) | {"frames": len(found)}
    if not table:
        raise InputError(f"no video shows a face for more than {_CLEAR} seconds")
    return table


def _trackers(landmarker: Landmarker) -> dict[str, Tracker]:
    """A tracker for each variant. All fit every frame, as flow would bypass the prior."""
    settings, models = asdict(landmarker.settings), landmarker.models
    variants = {"default": models}
    if isinstance(models.refiner, Refiner):
        variants["Gaussian prior"] = replace(models, refiner=_gaussian(models.refiner))
    variants["no prior"] = replace(models, refiner=None)
    trackers = {name: Tracker(**settings, fit_interval=0) for name in variants}
    for name, each in variants.items():
        trackers[name].models = each
    plain = Tracker(**settings | {"refine": False}, fit_interval=0)
    return trackers | {"no prior, no memory": plain}


def _streams(videos: Iterable[Video]) -> Iterator[tuple[Array, list[Array]]]:
    for video in videos:
        for _, piece in groupby(video.moments(), lambda moment: moment.stamp // _STREAM):
            stamps, frames = zip(
                *((each.stamp, to_grey(each.colour)) for each in piece), strict=True
            )
            yield np.array(stamps) % _STREAM, list(frames)


def _follow(
    tracker: Tracker, stamps: Array, frames: list[Array], places: Array | None = None
) -> list[Face | None]:
    """In each frame of a new stream, the face at a place; without places, the oldest one."""
    tracker.reset()
    found = [tracker.update(*each) for each in zip(frames, stamps.tolist(), strict=True)]
    if places is None:
        return [faces[0] if faces else None for faces in found]
    pairs = zip(found, places, strict=True)
    return [matching_face(faces, at) if np.isfinite(at).all() else None for faces, at in pairs]


def _shapes(faces: list[Face | None]) -> Array:
    missing = np.full(markup.POINTS, np.nan)
    return np.array([as_complex(face.points) if face else missing for face in faces])


def _covered(
    stamps: Array, frames: list[Array], shapes: Array, part: Array, rng: np.random.Generator
) -> tuple[list[Array], Array]:
    """The frames with a blotchy patch that comes and goes on a part, and the points under it."""
    texture = (rng.uniform(40, 200) + rng.normal(0, 30, (4, 4))).clip(0, 255).astype(np.uint8)
    frames, covered = list(frames), np.zeros(shapes.shape, bool)
    for n in np.flatnonzero((stamps % (_CLEAR + _COVERED) >= _CLEAR) & np.isfinite(shapes[:, 0])):
        frames[n], covered[n] = patched(frames[n], shapes[n], shapes[n, part].mean(), texture)
    return frames, covered


def _gaussian(refiner: Refiner) -> Refiner:
    """Without its weights, the RBM is the Gaussian with the shapes' own covariance."""
    rbm = refiner.rbm
    plain = replace(rbm, wx=0 * rbm.wx, w2=0 * rbm.w2, cx=0 * rbm.cx, precision=rbm.precision**0)
    return replace(refiner, rbm=plain)
