"""How the error falls as measuring and inferring are repeated: Wu and Ji's figures 10 and 11."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.evaluation import metrics
from face_landmarks_ros.evaluation.ablation import proposed
from face_landmarks_ros.labels.samples import Sample

_ROUNDS = 10
_NOISES = (10, 20, 30)  # standard deviations, in percent of pupil distance


def errors_by_round(
    landmarker: Landmarker, samples: Iterable[Sample]
) -> dict[str, dict[str, float]]:
    """me68 after each round, from the cascade's own result and from noisy labels."""
    cascade, refiner = landmarker.models.cascade, landmarker.models.refiner
    if refiner is None:
        raise InputError("these models have no shape model to refine in")
    rng, errors = np.random.default_rng(0), defaultdict(list)
    for (image, truth, *_), roi in proposed(landmarker, samples):
        if not np.isfinite(truth).all():
            continue
        maps, own, *_ = cascade.run_frontal(cascade.crops(image, roi))
        truth = regions.to_roi(truth, roi)
        scatter = np.abs(np.diff(markup.pupils(truth))) * (
            rng.normal(size=(markup.POINTS, 2)) @ [1, 1j]
        )
        starts = {"own start": own}
        starts |= {f"{noise}% noise": truth + noise / 100 * scatter for noise in _NOISES}
        for name, start in starts.items():
            shapes = [start]
            for _ in range(_ROUNDS):
                shapes.append(refiner.refine(cascade.measure(maps, shapes[-1])[0]))
            errors[name].append(metrics.me68(np.concatenate(shapes), truth))
    return {
        name: {f"round {n}": round(100 * float(mean), 2) for n, mean in enumerate(np.mean(each, 0))}
        for name, each in errors.items()
    }
