"""The Fit step: crop, cascade, measure, rank and refine, for a batch of faces at a time."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from face_landmarks_ros.core.alignment.candidates import candidate
from face_landmarks_ros.core.alignment.cascade import EARLY_STAGES, Measurement, Pass, select
from face_landmarks_ros.core.alignment.confidence import confidence_features
from face_landmarks_ros.core.alignment.fit import Fit
from face_landmarks_ros.core.alignment.ranking import FINALISTS
from face_landmarks_ros.core.arrays import Array, sigmoid
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import Image
from face_landmarks_ros.core.model_folder import Models
from face_landmarks_ros.core.settings import Settings
from face_landmarks_ros.core.shape_model.chains import Chains

# This many crops go through the graphs at a time, which bounds the memory and suits the cache.
_BATCH = 4
# A face is fitted again if its ROI proves this far off, in half-sides.
_MISALIGNED = 0.16
# Two fits of one face agree if their points are this near, in half-sides.
_AGREEING = 0.02
# A cut face is often detected too small, so the other starts get an ROI with a longer axis.
_WIDER = np.array([1, 1.25], np.complex64)


class Refined(NamedTuple):
    """A fit's final points."""

    fit: Fit
    shape: Array  # (68,) in the image
    confidence: Array
    visibility: Array


@dataclass(frozen=True)
class Fitter:
    """Runs the models on ROIs."""

    models: Models
    settings: Settings

    def follow(self, image: Image, rois: Array, crops: Array | None = None) -> list[Fit]:
        """Fit faces whose aligned ROIs are roughly known, from the frontal start alone."""
        fits = self._frontal(image, rois, crops)
        for row, fit in enumerate(fits):
            if fit.misalignment > _MISALIGNED and fit.score >= self.models.limits.hopeless:
                (fits[row],) = self._frontal(image, fit.aligned_roi[None])
        return fits

    def multi_start(self, image: Image, rois: Array, starts: int, hopeless: float) -> list[Fit]:
        """Fit faces of unknown pose: from the frontal start, and from more if that leaves a doubt.

        A candidate that scores under ``hopeless`` gets no more work.
        """
        return [
            self._best_start(image, fit, starts, hopeless) for fit in self._frontal(image, rois)
        ]

    def with_large_crops(self, image: Image, fits: list[Fit]) -> list[Fit]:
        """The fits with their measurements averaged with those from a large crop of each ROI."""
        large = self.models.cascade.large
        if not (large and fits):
            return fits
        fitter = replace(self, models=replace(self.models, cascade=large))
        seconds = fitter._frontal(image, np.array([fit.roi for fit in fits]))
        return [
            replace(fit, measurement=fit.measurement.averaged(second.measurement))
            for fit, second in zip(fits, seconds, strict=True)
        ]

    def refine_photo(self, image: Image, fits: list[Fit]) -> list[Refined]:
        """The final points of fits that belong to no track."""
        if self.settings.large_crop == "never" or not self.models.cascade.large:
            return self.refine(fits)
        fits = self.with_large_crops(image, fits)
        # For the shape model, which is tuned to one measurement, the two precisions add up.
        means = [fit.measurement for fit in fits]
        return self.refine(fits, [each._replace(factors=each.factors * 2**0.5) for each in means])

    def refine(
        self,
        fits: list[Fit],
        measurements: list[Measurement] | None = None,
        chains: list[Chains] | None = None,
    ) -> list[Refined]:
        """Infer the fits' shapes. Callers may give better measurements, and Gibbs chains."""
        if not fits:
            return []
        refiner, measured = self.models.refiner, Measurement.joined([f.measurement for f in fits])
        shapes = measured.shapes
        if self.settings.refine:
            evidence = Measurement.joined(measurements) if measurements else measured
            shapes = refiner.refine(evidence, chains) if refiner else evidence.shapes
        appearance, _, score = np.array([fit.rating for fit in fits], np.float32).T
        features = confidence_features(shapes, measured.factors, appearance)
        confidence = self.models.calibration.confidence(features) * score[:, None]
        visibility = sigmoid(measured.visibility) if measured.visibility.size else confidence.copy()
        shapes = regions.to_image(shapes, np.array([fit.roi for fit in fits]))
        return list(map(Refined, fits, shapes, confidence, visibility))

    def _best_start(self, image: Image, frontal: Fit, count: int, hopeless: float) -> Fit:
        """Early elimination: a candidate is finished only if it ranks among the best."""
        ranker, starts = self.models.ranker, self.models.cascade.starts
        fits, finished = [frontal], set[int]()
        if frontal.score >= hopeless:
            fits, finished = [self.finished(image, frontal)], {0}
        others = starts.first(count)[1:]
        if not len(others) or fits[0].score >= self.models.limits.convincing:
            return fits[0]
        roi = frontal.roi * _WIDER if self.models.plan.realigns else frontal.roi
        fits += self.launch(image, roi, others, EARLY_STAGES)
        while True:
            measured = np.concatenate([fit.measurement.shapes for fit in fits])
            deviations = ranker.deviations(measured, starts.reference)
            appearance, order = ranker.order([fit.rating for fit in fits], deviations, finished)
            best = order[: FINALISTS + 1]  # the frontal one, being finished, has a head start
            if not (rows := [n for n in best if n not in finished and fits[n].score >= hopeless]):
                break
            for row in rows:
                fits[row] = self.finished(image, fits[row])
            finished.update(rows)
        rated = zip(fits, appearance.tolist(), deviations.tolist(), strict=True)
        winner = fits[order[0]]
        winner.candidates = tuple(candidate(ranker, *row, chosen=row[0] is winner) for row in rated)
        return winner

    def launch(self, image: Image, roi: Array, starts: Array, stages: int | None) -> list[Fit]:
        """Run the first stages from some starts in an upright ROI, which each rolls as it needs."""
        cascade = self.models.cascade
        rois, rows = cascade.starts.rois(roi, starts)
        crops = cascade.crops(image, rois)
        maps = select(cascade.maps(crops), rows)
        result = cascade.run(maps, cascade.starts.shapes[starts], slice(stages))
        return self._fits(result, crops[rows], rois[rows], starts.tolist(), stages)

    def finished(self, image: Image, fit: Fit) -> Fit:
        """The candidate after all the stages: anew in the crop that it aligns, or in its own."""
        cascade = self.models.cascade
        if self.models.plan.realigns:
            (new,) = self.follow(image, fit.aligned_roi[None])
            new.start = fit.start
            # The two crops' errors differ, so where the results agree their mean is better.
            apart = regions.to_roi(fit.shape, new.roi) - new.measurement.shapes
            if self.settings.refine and np.abs(apart).mean() < _AGREEING:
                new.measurement.shapes[:] += self.models.plan.cascades_share * apart
            return new
        if fit.stages == len(cascade.stages):
            return fit
        crops, rois = fit.crop[None], fit.roi[None]
        shapes, rest = regions.to_roi(fit.shape, rois), slice(fit.stages, None)
        result = cascade.run(cascade.maps(crops), shapes, rest)
        return self._fits(result, crops, rois, [fit.start])[0]

    def _frontal(self, image: Image, rois: Array, crops: Array | None = None) -> list[Fit]:
        cascade, fits = self.models.cascade, []
        crops = cascade.crops(image, rois) if crops is None else crops
        for first in range(0, len(rois), _BATCH):
            some, theirs = crops[first : first + _BATCH], rois[first : first + _BATCH]
            fits += self._fits(cascade.run_frontal(some), some, theirs, [0] * len(some))
        return fits

    def _fits(
        self, result: Pass, crops: Array, rois: Array, starts: list[int], stages: int | None = None
    ) -> list[Fit]:
        """Judge each row of a pass, which has run all the stages or only the first ones."""
        models, cascade = self.models, self.models.cascade
        (maps, shapes, measurement, features), reference = result, cascade.starts.reference
        if models.refiner and self.settings.refine:
            for _ in range(int(models.plan.rounds) - 1):
                shapes = models.refiner.refine(measurement)
                measurement, features = cascade.measure(maps, shapes)
        if self.settings.refine:
            measurement.shapes[:] += models.plan.cascades_share * (shapes - measurement.shapes)
        aligned = regions.aligned_rois(regions.to_image(measurement.shapes, rois), reference)
        in_image = regions.to_image(shapes, rois)
        done, ratings = len(cascade.stages[:stages]), models.ranker.rate(features)
        return [
            Fit(start, done, rois[n], crops[n], measurement.row(n), in_image[n], aligned[n], rating)
            for n, (start, rating) in enumerate(zip(starts, ratings, strict=True))
        ]
