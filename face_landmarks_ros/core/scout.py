"""The search for new faces in a stream, spread over the frames."""

import cv2
import numpy as np

from face_landmarks_ros.core import geometry
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.detector import PARTS, smallest_face
from face_landmarks_ros.core.fitting import HOPELESS, Fit, fit_new
from face_landmarks_ros.core.models import Models
from face_landmarks_ros.core.pixels import crop
from face_landmarks_ros.core.settings import TrackerSettings

# A rejected find is not fitted again for this many seconds, unless its picture changes.
_REST = 3.0
_THUMBNAIL = 16
# What fits to less than this share of the smallest face looked for is mostly clutter.
_UNDERSIZED = 0.8
_UNCHANGED = 0.9  # correlation of two thumbnails


class Scout:
    """Runs each part of the detector once per ``detect_interval``, and fits what is new."""

    def __init__(self) -> None:
        self._due = float(PARTS)
        self._next_part = 0
        self._rejected: list[tuple[float, Array, Array]] = []

    def restart(self) -> None:
        """Search all of the next frame."""
        self._due = PARTS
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
        """Faces besides the ``known`` ones, in the parts that ``seconds`` have made due."""
        self._due = min(PARTS, self._due + PARTS * seconds / max(settings.detect_interval, 1e-9))
        parts = [(self._next_part + offset) % PARTS for offset in range(int(self._due))]
        self._due -= len(parts)
        self._next_part = (self._next_part + len(parts)) % PARTS
        room = settings.max_faces - len(known)
        if not parts or room <= 0:
            return []
        windows, _ = models.detector.find(image, settings, parts)
        if len(windows) and known:
            taken = geometry.same_place(windows, np.array([fit.window for fit in known]))
            windows = windows[~taken.any(1)]
        self._rejected = [entry for entry in self._rejected if now - entry[0] < _REST]
        windows = windows[[not self._resting(image, window) for window in windows]][: 2 * room + 10]
        least = settings.min_score
        smallest = _UNDERSIZED * smallest_face(settings, image) / geometry.FACE_SIZE
        found = []
        fits = fit_new(models, settings, image, windows, least_score=HOPELESS * least)
        for window, fit in zip(windows, fits, strict=True):
            if fit is None:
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
