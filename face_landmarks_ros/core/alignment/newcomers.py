"""Fitting faces whose pose is not yet known."""

import cmath
import math
from dataclasses import replace

import numpy as np

from face_landmarks_ros.core.alignment.fitting import CHUNK, Fit, finish, fit_level
from face_landmarks_ros.core.alignment.search import Winner, search
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.geometry.pixels import Image
from face_landmarks_ros.core.model_folder import Models
from face_landmarks_ros.core.settings import Settings

# A fit from the upright starts leaves no doubt from this score, and within this roll.
_CONVINCING = 0.95
_UPRIGHT = math.radians(35)
# The eyes and forehead of an upside-down face can pass for an upright face with such a score.
_MAYBE_INVERTED = (0.5, 0.99)


def fit_new(
    models: Models, settings: Settings, image: Image, rois: Array, *, least_score: float
) -> list[Fit | None]:
    """Fit faces of unknown pose; None where no start reaches ``least_score``."""
    if not models.cascade.stages:  # local detectors and a shape model alone have nothing to rank
        return [*fit_level(models, settings, image, rois)]
    fits = _best_of_starts(models, settings, image, rois, least_score)
    return [fit and _right_way_up(models, settings, image, fit) for fit in fits]


def _right_way_up(models: Models, settings: Settings, image: Image, fit: Fit) -> Fit:
    """The fit, or the one that is half a turn from it about the eyes if that is clearly a face."""
    if not (models.plan.levels and _MAYBE_INVERTED[0] < fit.score < _MAYBE_INVERTED[1]):
        return fit
    roi = np.array([[markup.pupils(fit.shape).sum(), 0]]) - fit.roi
    (other,) = fit_level(models, settings, image, roi)
    return other if other.score > fit.score and other.ranking < fit.ranking else fit


def _best_of_starts(
    models: Models, settings: Settings, image: Image, rois: Array, least_score: float
) -> list[Fit | None]:
    """The upright starts share a crop and go first.

    The rolled ones need crops of their own, so they run only where that leaves a doubt, and win
    only if their winner is better once levelled.
    """
    starts = models.cascade.starts.first(settings.starts)
    is_upright = models.cascade.starts.rolls[starts] == 0
    upright, rolled = starts[is_upright], starts[~is_upright]
    fits, winners = _fit_from(models, settings, image, rois, upright, least_score)
    doubtful = [row for row, fit in enumerate(fits) if not _convinces(fit, rois[row])]
    if not (doubtful and len(rolled)):
        return fits
    rivals = zip(
        *_fit_from(models, settings, image, rois[doubtful], rolled, least_score), strict=True
    )
    for row, (rival, its_winner) in zip(doubtful, rivals, strict=True):
        best, beaten = fits[row], its_winner
        if rival and (best is None or rival.ranking < best.ranking):
            best, beaten = rival, winners[row]
        if best:
            tried = [*best.candidates, *(replace(each, chosen=False) for each in beaten.candidates)]
            fits[row] = replace(best, candidates=tuple(sorted(tried, key=lambda each: each.start)))
    return fits


def _convinces(fit: Fit | None, roi: Array) -> bool:
    return bool(
        fit and fit.score >= _CONVINCING and abs(cmath.phase(fit.roi[1] / roi[1])) < _UPRIGHT
    )


def _fit_from(
    models: Models, settings: Settings, image: Image, rois: Array, starts: Array, least: float
) -> tuple[list[Fit | None], list[Winner]]:
    """The finished fit of each ROI's winner, if that scores enough; and the winners."""
    winners = []
    for first in range(0, len(rois), CHUNK):
        winners += search(models.cascade, models.ranker, image, rois[first:][:CHUNK], starts)
    fits: list[Fit | None] = [None] * len(rois)
    if kept := [row for row, winner in enumerate(winners) if winner.score >= least]:
        shapes = np.array([winners[row].shape for row in kept])
        finished = finish(models, settings, image, rois[kept], shapes)
        for row, fit in zip(kept, finished, strict=True):
            fits[row] = replace(fit, candidates=winners[row].candidates)
    return fits, winners
