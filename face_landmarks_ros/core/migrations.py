"""Bringing the arrays of older model folders up to the present format."""

import numpy as np

from face_landmarks_ros.core.alignment.cascade import Starts
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry.markup import POINTS

Arrays = dict[str, Array]


def migrated(arrays: Arrays, version: int) -> Arrays:
    """The arrays of a folder of some version, with what the later versions have added."""
    for step in (_to_version_2, _to_version_3, _to_version_4)[version - 1 :]:
        arrays = arrays | {name: np.asarray(value) for name, value in step(arrays).items()}
    return arrays


def _to_version_2(arrays: Arrays) -> dict[str, Array | np.float32]:
    starts = Starts.rolled(arrays["starts.reference"], arrays["starts.shapes"])
    return {
        "plan.levels": np.float32(1),
        "plan.cascades_share": np.float32(0),
        "starts.shapes": starts.shapes,
        "starts.rolls": starts.rolls,
        "thresholds.clear": arrays["detector.threshold"],
        "thresholds.faint": arrays["detector.threshold"],
        "refiner.freedom": np.zeros(1, np.float32),
        "refiner.detail": np.zeros((2 * POINTS, 0), np.float32),
    }


def _to_version_3(arrays: Arrays) -> dict[str, Array | np.float32]:
    """Earlier releases learned no limits. These are the ones that suit their default recipe."""
    realigns, coded = arrays["plan.levels"], "refiner.rbm.w1" in arrays
    return {
        **{f"embedder.{key}": arrays[f"likeness.{key}"] for key in ("mesh", "mean", "directions")},
        "plan.realigns": realigns,
        "plan.rounds": arrays["plan.rounds"] if coded else np.float32(1),
        # The RBM now gets the measured points after their mean with the cascade's, which is surer.
        **{
            name: arrays[name] * (gain if arrays["plan.cascades_share"] else 1)
            for name, gain in (("refiner.trust", 2), ("refiner.freedom", 3))
            if name in arrays
        },
        "thresholds.close_up": arrays["thresholds.faint"],
        "limits.hopeless": np.float32(0.05),
        "limits.convincing": np.float32(0.95 if realigns else np.inf),
        "limits.stranger": np.float32(0.5),
        "limits.hidden": np.float32(0.55),
    }


def _to_version_4(arrays: Arrays) -> dict[str, Array | np.float32]:
    """Without a verifier, every proposal is a detection."""
    return {"thresholds.proposed": arrays["thresholds.faint"]}
