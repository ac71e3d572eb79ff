"""Landmarks in a stream: each frame is predicted, searched, fitted, associated and refined."""

import math
import numbers
from typing import Any

import numpy as np

from face_landmarks_ros.core.alignment.fit import Fit, distinct
from face_landmarks_ros.core.alignment.fitter import Fitter, Refined
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.detection.detector import for_search, smallest_face
from face_landmarks_ros.core.detection.redetection import Redetection
from face_landmarks_ros.core.detection.search import new_faces, unexplained
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry.camera import Camera
from face_landmarks_ros.core.geometry.pixels import Image, checked_image
from face_landmarks_ros.core.landmarker import assumed_camera, make_faces
from face_landmarks_ros.core.model_folder import load_models
from face_landmarks_ros.core.settings import TrackerSettings, changed
from face_landmarks_ros.core.shape_model.refinement import Refiner
from face_landmarks_ros.core.signals.depth import checked_depth
from face_landmarks_ros.core.signals.person import Person
from face_landmarks_ros.core.tracking.association import associate
from face_landmarks_ros.core.tracking.flow import Flow
from face_landmarks_ros.core.tracking.motion import USUAL_PERIOD, within_reach
from face_landmarks_ros.core.tracking.track import Track

# A tracked face is kept down to this share of ``min_score``, so that it does not flicker.
_KEPT = 0.3

_View = tuple[Array, Array]  # a predicted ROI, and its crop


class Tracker:
    """Follows faces from frame to frame, keeping their ids and smoothing their points.

    Keyword arguments are the fields of ``TrackerSettings``. Use one tracker per camera, from one
    thread at a time.
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = changed(TrackerSettings(), settings)
        self.models = load_models(self.settings)
        refiner, reference = self.models.refiner, self.models.cascade.starts.reference
        self._flow = Flow(refiner, reference) if isinstance(refiner, Refiner) else None
        self._next_id = 0
        self._now = 0.0  # a clock of our own, which only goes forwards
        self._stamp: float | None = None
        self._size: tuple[int, ...] = (0, 0)
        self.reset()

    def reset(self) -> None:
        """Forget all faces. Their ids are not used again."""
        self._tracks: list[Track] = []
        self._redetection = Redetection()

    def update(
        self, image: Image, stamp: float, camera: Camera | None = None, depth: Array | None = None
    ) -> list[Face]:
        """The faces, ordered by id, in a uint8 BGR or grey frame taken at ``stamp`` seconds.

        ``depth`` is registered to the frame, in uint16 millimetres or float metres.
        """
        image, fitter = checked_image(image), Fitter(self.models, self.settings)
        depth = checked_depth(depth, image)
        min_size = smallest_face(self.settings, image, stream=True)
        seconds = self._advance(stamp, image.shape[:2])
        self._tracks = [t for t in self._tracks if t.is_alive(self._now, self.settings.memory)]
        carried, waiting = self._carry(image)
        known = [result.fit for result in carried.values()]
        fits = self._fit(fitter, image, waiting, known, min_size, seconds)
        results = carried | self._refine(fitter, self._associate(list(waiting), fits, seconds))
        camera = camera or assumed_camera(self.settings, image)
        return make_faces(self.models, self._report(results), image, camera, depth)

    def _advance(self, stamp: float, size: tuple[int, ...]) -> float:
        """Move the clock on to a frame of a height and width, and return by how much."""
        if not isinstance(stamp, float | numbers.Real) or not math.isfinite(stamp):
            raise InputError(f"the stamp must be a finite number of seconds, not {stamp!r}")
        seconds = 0.0 if self._stamp is None else float(stamp) - self._stamp
        if seconds < 0 or size != self._size:  # a recording has looped, or another camera sends
            self._redetection = Redetection()
            for track in self._tracks:
                track.motion.rescale(size[1] / self._size[1])
        seconds = min(seconds, 60.0) if seconds > 1e-6 else USUAL_PERIOD
        self._stamp, self._size = float(stamp), size
        self._now += seconds
        return seconds

    def _carry(self, image: Image) -> tuple[dict[Track, Refined], dict[Track, _View]]:
        """The results that optical flow can carry into a frame, and the other tracks' views."""
        carried, waiting, now = dict[Track, Refined](), {}, self._now
        for track in self._tracks:
            roi = track.motion.predicted_roi(now)
            view = roi, self.models.cascade.crop(image, roi)
            origin = track.refined if track.id is not None and track.lost_since is None else None
            recent = now - track.fitted < self.settings.fit_interval
            recent &= len(carried) < self.settings.max_faces
            flow = self._flow if recent else None
            if flow and origin and (result := flow.carried(origin, track.anchor, *view)):
                track.move(result.fit, now)
                carried[track] = result
            else:
                waiting[track] = view
        return carried, waiting

    def _fit(
        self,
        fitter: Fitter,
        image: Image,
        views: dict[Track, _View],
        known: list[Fit],
        min_size: float,
        seconds: float,
    ) -> list[Fit]:
        """Fit the tracks' views. Search too when that is due, or a face has slipped away."""
        settings, least = self.settings, self.settings.min_score
        fits = (
            fitter.follow(image, *map(np.array, zip(*views.values(), strict=True))) if views else []
        )
        good = known + [fit for fit in fits if fit.score >= least]
        slipped = any(
            track.lost_since is None and fit.score < least <= track.fit.score
            for track, fit in zip(views, fits, strict=True)
        )
        redetection, interval = self._redetection, settings.detect_interval
        if (redetection.is_due(seconds, interval) or slipped) and len(good) < settings.max_faces:
            min_size = redetection.smallest(
                min_size, interval, in_company=bool(good) and not slipped
            )
            fits += self._search(fitter, for_search(image, min_size), min_size, good)
        fits = distinct([fit for fit in fits if fit.score >= _KEPT * least], known)
        fits = fits[: max(0, settings.max_faces - len(known))]
        return fitter.with_large_crops(image, fits) if settings.large_crop == "always" else fits

    def _search(self, fitter: Fitter, image: Image, min_size: float, known: list[Fit]) -> list[Fit]:
        """The fits of new proposals. One that could start no track may still continue one."""
        detector, now = self.models.detector, self._now
        rois, probabilities = detector.propose(image, min_size, self.settings.rotation)
        fresh = unexplained(rois, known) & self._redetection.is_fresh(rois, probabilities, now)
        if not len(rois := rois[fresh]):
            return []
        detections = detector.verify(image, rois, probabilities[fresh])
        faces = new_faces(fitter, image, *detections, known, _KEPT * self.settings.min_score)
        self._redetection.reject(rois[unexplained(rois, faces)], now)
        return faces

    def _associate(self, tracks: list[Track], fits: list[Fit], seconds: float) -> list[Track]:
        """Give each fit to its person's track or, if it is good, to a new one. Returns those."""
        matches = associate(self.models.limits, tracks, fits, self._now, seconds)
        for track in tracks:
            if track in matches:
                track.update(matches[track], self._now)
            else:
                track.lost_since = track.lost_since or self._now
        matched = {observation.fit for observation in matches.values()}
        good = [fit for fit in fits if fit not in matched and fit.score >= self.settings.min_score]
        new = [Track(self.models, fit, self._now) for fit in good]
        lost = [track.motion for track in tracks if track.lost_since and track.id is not None]
        for _, index, _ in within_reach(lost, [fit.aligned_roi for fit in good], self._now):
            new[index].ambiguous = True
        self._tracks += new
        return [*matches, *new]

    def _refine(self, fitter: Fitter, tracks: list[Track]) -> dict[Track, Refined]:
        measurements, chains = [t.measurement for t in tracks], [t.chains for t in tracks]
        refined = fitter.refine([track.fit for track in tracks], measurements, chains)
        for track, result in zip(tracks, refined, strict=True):
            track.refined = result
        return dict(zip(tracks, refined, strict=True))

    def _report(self, seen: dict[Track, Refined]) -> list[tuple[int, Refined, Person]]:
        """The results of the confirmed tracks."""
        rows, signals = [], self.models.signals
        for track, result in seen.items():
            if track.id is None and track.is_confirmed(result.confidence, self.settings.min_score):
                track.id, self._next_id = self._next_id, self._next_id + 1
            if track.id is not None:
                result, person = track.smoothed(result, self.settings.smoothing), track.person
                rows.append((track.id, result, person))
                if signals:
                    person.watch(signals.expression, result.shape, result.visibility, self._now)
        return sorted(rows, key=lambda row: row[0])
