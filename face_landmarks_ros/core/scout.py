"""The search for new faces in a stream."""

import cv2
import numpy as np

from face_landmarks_ros.core import geometry
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.detector import smallest_face
from face_landmarks_ros.core.fitting import HOPELESS, Fit, elsewhere
from face_landmarks_ros.core.models import Models
from face_landmarks_ros.core.newcomers import fit_new
from face_landmarks_ros.core.pixels import crop
from face_landmarks_ros.core.settings import TrackerSettings

# A rejected find is not fitted again for this many seconds, unless its picture changes.
_REST = 3.0
_THUMBNAIL = 16
_NO_FACE = 0.4  # the share of ``min_score`` under which a find is rejected
# What fits to less than this share of the smallest face looked for is mostly clutter.
_UNDERSIZED = 0.8
_UNCHANGED = 0.9  # correlation of two thumbnails


class Scout:
    """Runs the detector once per ``detect_interval``, and fits what is new."""

    def __init__(self) -> None:
        self._due = 1.0
        self._rejected: list[tuple[float, Array, Array]] = []

    def restart(self) -> None:
        """Search the next frame."""
        self._due = 1.0
        self._rejected = []

    def new_faces(
        self,
        models: Models,
        settings: TrackerSettings,
        image: Array,
        known: list[Fit],
        now: float,
        seconds: float,
    ) -> list[Fit]:
        """Faces besides the ``known`` ones, if ``seconds`` have made a search due."""
        self._due += seconds / max(settings.detect_interval, 1e-9)
        room = settings.max_faces - len(known)
        if self._due < 1 or room <= 0:
            return []
        self._due = 0.0
        windows, _ = models.detector.find(image, settings, faint=False)
        windows = elsewhere(windows, known)
        if not len(windows):
            return []
        self._rejected = [entry for entry in self._rejected if now - entry[0] < _REST]
        windows = windows[[not self._resting(image, window) for window in windows]][: 2 * room + 10]
        least = settings.min_score
        smallest = _UNDERSIZED * smallest_face(settings, image) / geometry.FACE_SIZE
        found = []
        fits = fit_new(models, settings, image, windows, least_score=HOPELESS * least)
        for window, fit in zip(windows, fits, strict=True):
            if fit is None or fit.score < _NO_FACE * least:
                self._rejected.append((now, window.copy(), crop(image, window, _THUMBNAIL)))
            elif fit.score >= least and abs(fit.window[1]) >= smallest:
                found.append(fit)
        return found

    def _resting(self, image: Array, window: Array) -> bool:
        """Whether a find shows what a rejected one did, near where that was."""
        for _, before, picture in self._rejected:
            if np.abs(window - before).sum() < abs(before[1]):
                around = crop(image, np.array([window[0], 1.5 * before[1]]), _THUMBNAIL * 3 // 2)
                if cv2.matchTemplate(around, picture, cv2.TM_CCOEFF_NORMED).max() > _UNCHANGED:
                    before[0] = window[0]
                    return True
        return False
