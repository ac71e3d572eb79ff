"""Harder versions of labelled pictures, the same in every run."""

from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np

from face_landmarks_ros.core import geometry
from face_landmarks_ros.core.pixels import crop, to_crop_pixels
from face_landmarks_ros.evaluation.accuracy import Sample


def turned(sample: Sample, degrees: float) -> Sample:
    """A picture rolled about its middle, on a black square that holds its longer side."""
    height, width = sample.image.shape[:2]
    side = max(height, width)
    window = (
        np.array([complex(width - 1, height - 1), side * np.exp(-1j * np.radians(degrees))]) / 2
    )
    truth = to_crop_pixels(geometry.to_window(sample.truth, window), side)
    return Sample(crop(sample.image, window, side, grey=False), truth)


def rolled(samples: Iterable[Sample], most: float = 60) -> Iterator[Sample]:
    """Each picture rolled by a random angle of up to ``most`` degrees either way."""
    rng = np.random.default_rng(0)
    return (turned(sample, rng.uniform(-most, most)) for sample in samples)


def occluded(samples: Iterable[Sample]) -> Iterator[Sample]:
    """Each face with a blotchy square, 0.4 of its size wide, centred on a random point of it."""
    rng = np.random.default_rng(0)
    for image, truth, angles in samples:
        known = truth[np.isfinite(truth)]
        side = max(1, round(0.4 * max(np.ptp(known.real), np.ptp(known.imag))))
        corner = rng.choice(known) - side / 2 * (1 + 1j)
        covered = image.copy()
        area = covered[max(0, int(corner.imag)) :, max(0, int(corner.real)) :][:side, :side]
        blotches = rng.integers(0, 256, (4, 4, *image.shape[2:]), np.uint8)
        area[:] = cv2.resize(blotches, (side, side))[: area.shape[0], : area.shape[1]]
        yield Sample(covered, truth, angles)


CONDITIONS: dict[str, Callable[[Iterable[Sample]], Iterator[Sample]]] = {
    "clean": iter,
    "occluded": occluded,
    "rolled": rolled,
}
