"""Harder versions of labelled pictures, the same in every run."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import crop, to_crop_pixels
from face_landmarks_ros.evaluation.accuracy import label_box
from face_landmarks_ros.evaluation.clips import VGA
from face_landmarks_ros.labels.samples import Sample


def turned(sample: Sample, degrees: float) -> Sample:
    """A picture rolled about its middle, on a black square that holds its longer side."""
    height, width = sample.image.shape[:2]
    side = max(height, width)
    roi = np.array([complex(width - 1, height - 1), side * np.exp(-1j * np.radians(degrees))]) / 2
    return _seen_through(sample, roi, (side, side))._replace(angles=None)


def rolled(samples: Iterable[Sample], most: float = 60) -> Iterator[Sample]:
    """Each picture rolled by a random angle of up to ``most`` degrees either way."""
    rng = np.random.default_rng(0)
    return (turned(sample, rng.uniform(-most, most)) for sample in samples)


def upside_down(samples: Iterable[Sample]) -> Iterator[Sample]:
    """Each picture rolled by half a turn."""
    return (turned(sample, 180) for sample in samples)


def framed(
    samples: Iterable[Sample],
    width: float,
    frame: tuple[int, int] = VGA,
    across: float | None = None,
) -> Iterator[Sample]:
    """Each face scaled to a width in a black frame, near its middle or ``across`` from its left."""
    rng = np.random.default_rng(0)
    for sample in samples:
        left, top, right, bottom = label_box(sample.truth)
        step = (right - left) / width
        place = complex(*rng.uniform(-16, 16, 2)) if across is None else across - frame[0] / 2
        centre = complex(left + right, top + bottom) / 2 - place * step
        yield _seen_through(sample, np.array([centre, step * max(frame) / 2]), frame)


def _seen_through(sample: Sample, roi: Array, frame: tuple[int, int]) -> Sample:
    """The middle of an ROI's crop, of a width and height."""
    side = max(frame)
    left, top = ((side - each) // 2 for each in frame)
    image = crop(sample.image, roi, side, grey=False)[top:, left:][: frame[1], : frame[0]]
    truth = to_crop_pixels(regions.to_roi(sample.truth, roi), side) - complex(left, top)
    return sample._replace(image=image, truth=truth)


def occluded(samples: Iterable[Sample]) -> Iterator[Sample]:
    """Each face with a blotchy square, 0.4 of its size wide, centred on a random point of it."""
    rng = np.random.default_rng(0)
    for sample in samples:
        known = sample.truth[np.isfinite(sample.truth)]
        side = max(1, round(0.4 * max(np.ptp(known.real), np.ptp(known.imag))))
        corner = rng.choice(known) - side / 2 * (1 + 1j)
        left, top = max(0, int(corner.real)), max(0, int(corner.imag))
        image = sample.image.copy()
        area = image[top : top + side, left : left + side]
        blotches = rng.integers(0, 256, (4, 4, *image.shape[2:]), np.uint8)
        area[:] = cv2.resize(blotches, (side, side))[: area.shape[0], : area.shape[1]]
        inside = as_xy(sample.truth) - (left, top)
        covered = np.asarray(((inside >= 0) & (inside < side)).all(1))
        yield sample._replace(image=image, covered=covered)


def masked(samples: Iterable[Sample]) -> Iterator[Sample]:
    """Each face with a pale blue mask over its nose, mouth and chin."""
    hidden = np.r_[3:14, 30:36, 48:68]
    covered = np.isin(np.arange(68), hidden)
    for sample in samples:
        points = sample.truth[hidden][np.isfinite(sample.truth[hidden])]
        image = sample.image.copy()
        if len(points):
            outline = as_xy(points + 0.2 * (points - points.mean())).astype(np.int32)
            cv2.fillConvexPoly(image, cv2.convexHull(outline), (225, 200, 160))
        yield sample._replace(image=image, covered=covered)


def profiles(samples: Iterable[Sample]) -> Iterator[Sample]:
    """Only the faces that are known to be turned by 75 degrees or more."""
    return (each for each in samples if each.angles is not None and abs(each.angles[1]) >= 75)


def wrong_boxes(error: float) -> Callable[[Array], Array]:
    """Makes the box of a shape, shifted by a share of its size and scaled up or down by as much."""
    rng = np.random.default_rng(0)

    def box(truth: Array) -> Array:
        corners = label_box(truth).reshape(2, 2)
        middle, size = corners.mean(0), np.ptp(corners, axis=0).max()
        shift = as_xy(np.array(error * size * np.exp(2j * np.pi * rng.random())))
        moved: Array = (corners - middle) * (1 + rng.choice([-error, error])) + middle + shift
        return moved.ravel()

    return box


CONDITIONS: dict[str, Callable[[Iterable[Sample]], Iterator[Sample]]] = {
    "clean": iter,
    "occluded": occluded,
    "masked": masked,
    "rolled": rolled,
    "upside-down": upside_down,
    "profile": profiles,
    "32-in-vga": partial(framed, width=32),
    "48-in-1080p": partial(framed, width=48, frame=(1920, 1080)),
    "overflowing": partial(framed, width=540),
    "cut": partial(framed, width=160, across=40),
}
