"""Landmarks in a stream of frames."""

import itertools
import math
import numbers
from typing import Any

import numpy as np

from face_landmarks_ros.core.alignment.fitting import HOPELESS, Fit, distinct, fit_level
from face_landmarks_ros.core.alignment.newcomers import fit_new
from face_landmarks_ros.core.detection.scout import Scout
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry.camera import Camera
from face_landmarks_ros.core.geometry.pixels import Image, checked_image
from face_landmarks_ros.core.landmarker import assumed_camera, make_faces
from face_landmarks_ros.core.model_folder import load_models
from face_landmarks_ros.core.settings import TrackerSettings, changed
from face_landmarks_ros.core.shape_model.refinement import Refiner
from face_landmarks_ros.core.tracking.flow import Flow
from face_landmarks_ros.core.tracking.tracks import Sighting, Track, assign, sighting_of

# A face in view is kept down to this share of ``min_score``, so that it does not flicker.
_KEPT = 0.3
# Stands for the time between frames while the stamps do not advance.
_USUAL_PERIOD = 1 / 30
# A stream offers the detector thousands of chances to err. So a new face is reported at once
# only from this mean confidence, and otherwise when it has lasted these seconds.
_BEYOND_DOUBT = 0.6
_TRIAL = 0.12


class Tracker:
    """Follows faces from frame to frame, keeping their ids and smoothing their points.

    Keyword arguments are the fields of ``TrackerSettings``. Use one tracker per camera, from one
    thread at a time.
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = changed(TrackerSettings(), settings)
        self.models = load_models(self.settings)
        refiner = self.models.refiner
        self._flow = Flow(refiner) if isinstance(refiner, Refiner) else None
        self._ids = itertools.count()
        self._tracks: list[Track] = []
        self._scout = Scout()
        self._now = 0.0  # a clock of our own, which only goes forwards
        self._stamp: float | None = None
        self._size = (0, 0)

    def reset(self) -> None:
        """Forget all faces. Their ids are not used again."""
        self._tracks = []
        self._scout.restart()

    def update(self, image: Image, stamp: float, camera: Camera | None = None) -> list[Face]:
        """The faces, ordered by id, in a uint8 BGR or grey frame taken at ``stamp`` seconds."""
        image = checked_image(image)
        seconds = self._advance(stamp)
        self._resize(image.shape[1], image.shape[0])
        seen = self._follow(image)
        known = [sighting.fit for sighting in seen]
        new = self._scout.new_faces(self.models, self.settings, image, known, self._now, seconds)
        seen += map(self._sighting, new)
        kept = distinct(known + new)[: self.settings.max_faces]
        pairs = self._identify([seen[index] for index in kept])
        camera = camera or assumed_camera(self.settings, image)
        rows = [(track.id, fit, track.shape) for track, fit in pairs if track.id is not None]
        return make_faces(self.models, sorted(rows, key=lambda row: row[0]), camera)

    def _advance(self, stamp: float) -> float:
        if not isinstance(stamp, numbers.Real) or not math.isfinite(stamp):
            raise InputError(f"the stamp must be a finite number of seconds, not {stamp!r}")
        seconds = 0.0 if self._stamp is None else float(stamp) - self._stamp
        if seconds < 0:  # a recording has looped, so anything may have changed
            self._scout.restart()
        seconds = min(seconds, 60.0) if seconds > 1e-6 else _USUAL_PERIOD
        self._stamp = float(stamp)
        self._now += seconds
        return seconds

    def _resize(self, width: int, height: int) -> None:
        if (width, height) != self._size:
            for track in self._tracks:
                scale = width / self._size[0]
                track.shape, track.roi = track.shape * scale, track.roi * scale
                track.velocity = 0j
            self._size = (width, height)
            self._scout.restart()

    def _sighting(self, fit: Fit, before: Sighting | None = None) -> Sighting:
        return sighting_of(fit, self.models.likeness, self._size, before)

    def _follow(self, image: Image) -> list[Sighting]:
        """Look for each track where it is expected: by optical flow, or else by a new fit."""
        settings, now, cascade = self.settings, self._now, self.models.cascade
        self._tracks = [t for t in self._tracks if t.visible or now - t.seen <= settings.memory]
        seen, to_fit = [], []
        for track in self._tracks:
            roi = track.expected_roi(now)
            crop, last, followed = cascade.crop(image, roi), track.last.fit, None
            sure = track.established and last.score >= settings.min_score
            if self._flow and settings.fit_interval and sure:
                followed = self._flow.follow(last, roi, crop)
            if followed and followed.holds and now - track.fitted < settings.fit_interval:
                seen.append(track.last._replace(fit=followed.carried(cascade.starts.reference)))
            else:
                to_fit.append((track, followed, roi, crop))
        if to_fit:
            tracks, flows, rois, crops = zip(*to_fit, strict=True)
            fits = fit_level(self.models, settings, image, np.array(rois), np.array(crops))
            for track, followed, fit in zip(tracks, flows, fits, strict=True):
                if sighting := self._kept(track, followed.fused(fit) if followed else fit, image):
                    seen.append(sighting)
        return seen

    def _kept(self, track: Track, fit: Fit, image: Image) -> Sighting | None:
        """What a track's new fit shows, if a face. A poor score brings back all the starts."""
        settings = self.settings
        if track.established and fit.score < settings.min_score:
            least = HOPELESS * settings.min_score
            (again,) = fit_new(self.models, settings, image, track.roi[None], least_score=least)
            fit = again if again and again.score > fit.score else fit
        if fit.score < settings.min_score * (_KEPT if track.established else 1):
            return None
        sighting = self._sighting(fit, track.last)
        return None if track.is_stranded(sighting, self._now) else sighting

    def _identify(self, sightings: list[Sighting]) -> list[tuple[Track, Fit]]:
        """Give each sighting to its person's track, or to a new one."""
        owners = assign(self._tracks, sightings, self._now)
        for track in self._tracks:
            track.visible = False
        for index, track in owners.items():
            track.update(sightings[index], self._now, self.settings.smoothing)
        self._tracks = [track for track in self._tracks if track.visible or track.id is not None]
        for index, sighting in enumerate(sightings):
            if index not in owners and sighting.fit.score >= self.settings.min_score:
                owners[index] = Track.start(sighting, self._now)
                self._tracks.append(owners[index])
            if index in owners and self._has_passed_trial(owners[index], sighting.fit):
                owners[index].id = next(self._ids)
        return [(track, sightings[index].fit) for index, track in owners.items()]

    def _has_passed_trial(self, track: Track, fit: Fit) -> bool:
        """A doubtful face must last a while, and so must one that may be a lost person's."""
        if track.id is not None:
            return False
        lost = (other for other in self._tracks if not other.visible)
        return self._now - track.first_seen >= _TRIAL or (
            fit.confidence.mean() >= _BEYOND_DOUBT
            and not any(other.within_reach(fit, self._now) for other in lost)
        )
