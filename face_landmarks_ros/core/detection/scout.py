"""The search for new faces in a stream."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from face_landmarks_ros.core.alignment.fitting import HOPELESS, Fit, taken
from face_landmarks_ros.core.alignment.newcomers import fit_new
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.detection.detector import smallest_face
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import Image, crop
from face_landmarks_ros.core.model_folder import Models
from face_landmarks_ros.core.settings import TrackerSettings

# A find with a lower chance is seldom a face, and must not hold up the frame of its search.
_LIKELY = 0.8
# A rejected find is not fitted again for this many seconds, unless its picture changes.
_REST = 3.0
_THUMBNAIL = 16
_NO_FACE = 0.4  # the share of ``min_score`` under which a find is rejected
# What fits to less than this share of the smallest face looked for is mostly clutter.
_UNDERSIZED = 0.8
_UNCHANGED = 0.9  # correlation of two thumbnails


@dataclass
class _Find:
    """An ROI that has been fitted, or soon will be."""

    roi: Array
    picture: Array
    rests_until: float


class Scout:
    """Runs the detector once per ``detect_interval``, and fits what is new.

    Unlikely finds are tried in the frames up to the next search, one roll at a time.
    """

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        """Search the next frame, and try all its finds at once."""
        self._due = math.inf
        self._finds: list[_Find] = []
        self._waiting: list[tuple[_Find, Array]] = []  # each with a rolled ROI to try it in

    def new_faces(
        self,
        models: Models,
        settings: TrackerSettings,
        image: Image,
        known: list[Fit],
        now: float,
        seconds: float,
    ) -> list[Fit]:
        """Faces besides the ``known`` ones, in a frame that is ``seconds`` after the last."""
        step = seconds / max(settings.detect_interval, 1e-9)
        self._due += step
        if len(known) >= settings.max_faces:
            self._finds, self._waiting = [], []
            return []
        if self._due < 1:
            count = math.ceil(len(self._waiting) / math.ceil((1 - self._due) / step))
            tries, self._waiting = self._waiting[:count], self._waiting[count:]
            tries = [each for each in tries if not taken(each[1][None], known).any()]
            return _fit(models, replace(settings, starts=1), image, tries) if tries else []

        at_once, self._due = step >= 1 or math.isinf(self._due), 0.0
        starts, tries = models.cascade.starts, []
        rolls = np.array([*dict.fromkeys(starts.rolls[starts.first(settings.starts)])])
        for find, chance in self._search(models, settings, image, known, now):
            if at_once or chance >= _LIKELY:
                tries.append((find, find.roi))
            else:
                self._waiting += [(find, at) for at in regions.rolled_rois(find.roi, rolls)]
        return _fit(models, settings, image, tries) if tries else []

    def _search(
        self, models: Models, settings: TrackerSettings, image: Image, known: list[Fit], now: float
    ) -> list[tuple[_Find, float]]:
        """The new finds and their chances. Each counts as rejected until a fit says otherwise."""
        rois, chances = models.detector.find(image, settings, faint=False)
        self._finds = [find for find in self._finds if now < find.rests_until]
        free = np.flatnonzero(~taken(rois, known))
        rows = [row for row in free if not self._resting(image, rois[row])]
        new = [
            (_Find(rois[row], crop(image, rois[row], _THUMBNAIL), now + _REST), chances[row])
            for row in rows[: 2 * (settings.max_faces - len(known)) + 10]
        ]
        self._finds += [find for find, _ in new]
        return new

    def _resting(self, image: Image, roi: Array) -> bool:
        """Whether a find shows what a rejected one did, near where that was."""
        for find in self._finds:
            axis = find.roi[1]
            if np.abs(roi - find.roi).sum() < abs(axis):
                around = crop(image, np.array([roi[0], 1.5 * axis]), _THUMBNAIL * 3 // 2)
                if cv2.matchTemplate(around, find.picture, cv2.TM_CCOEFF_NORMED).max() > _UNCHANGED:
                    find.roi[0] = roi[0]
                    return True
        return False


def _fit(
    models: Models, settings: TrackerSettings, image: Image, tries: list[tuple[_Find, Array]]
) -> list[Fit]:
    """The faces in some ROIs. A find that shows any promise loses its rest."""
    least, rois = settings.min_score, np.array([roi for _, roi in tries], np.complex64)
    smallest = _UNDERSIZED * smallest_face(settings, image) / regions.FACE_SIZE
    fits = fit_new(models, settings, image, rois, least_score=HOPELESS * least)
    for (find, _), fit in zip(tries, fits, strict=True):
        if fit and fit.score >= _NO_FACE * least:
            find.rests_until = 0.0
    return [fit for fit in fits if fit and fit.score >= least and abs(fit.roi[1]) >= smallest]
