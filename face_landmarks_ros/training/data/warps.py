"""Warps that make new faces out of labelled ones, and move the labels along."""

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, as_complex, as_xy
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import from_crop_pixels, to_crop_pixels


def _places(size: int) -> Array:
    """Where the pixels of a crop lie in its ROI."""
    steps = np.arange(size, dtype=np.float32)
    return from_crop_pixels(steps + 1j * steps[:, None], size)


_KNOT_GRID = _places(32)


def deformed(picture: Array, shape: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Stretch and bend a crop smoothly, which makes it another person's face."""
    size = len(picture)
    knots = rng.normal(0, 0.014 * size, (5, 5, 2))
    steps = np.linspace(-size / 2, size / 2, 5)
    stretch, shear = rng.normal(0, [0.035, 0.02])
    knots += np.stack(np.meshgrid(steps, steps), -1) @ [[stretch, shear], [shear, -stretch]]
    field = cv2.resize(knots.astype(np.float32), (size, size), interpolation=cv2.INTER_CUBIC)
    source = moved = as_xy(to_crop_pixels(shape, size))[None]
    for _ in range(3):  # solves moved + field(moved) = source
        moved = source - _remap(field, moved)
    return _displaced(picture, field), from_crop_pixels(as_complex(moved[0]), size)


def morphed(pictures: Array, shapes: Array, share: float) -> tuple[Array, Array]:
    """The face that lies ``share`` of the way from one crop's to another's, and its shape."""
    size, step = pictures.shape[-1], shapes[1] - shapes[0]
    shape = (shapes[0] + share * step).astype(np.complex64)

    def nearness(places: Array) -> Array:
        kernel: Array = np.exp(-2 * np.abs(places[..., None] - shape))
        return kernel

    pulls = np.linalg.solve(nearness(shape) + 0.01 * np.eye(len(shape)), as_xy(step) * size / 2)
    field = cv2.resize(nearness(_KNOT_GRID) @ pulls.astype(np.float32), (size, size))
    first = _displaced(pictures[0], -share * field)
    second = _displaced(pictures[1], (1 - share) * field)
    return cv2.addWeighted(first, 1 - share, second, share, 0), shape


def mouth_widened(picture: Array, shape: Array, drop: float) -> tuple[Array, Array]:
    """Lower the jaw of a crop's open mouth by ``drop``, and zoom out to keep the face's size."""
    size, across = len(picture), shape[54] - shape[48]
    mouth = np.array([(shape[62] + shape[66]) / 2, across / abs(across)])
    half_gap, down = abs(shape[66] - shape[62]) / 2, 1j * mouth[1]
    zoom = 1 + drop / regions.FACE_SIZE

    def share(places: Array, added: float) -> Array:
        """From 0 above the gap between the lips to 1 below it. The cheeks stretch more gently."""
        local = regions.to_roi(places, mouth)
        half = half_gap * 0.7 + 0.8 * np.maximum(np.abs(local.real) - 0.3 * abs(across), 0)
        ramp: Array = np.clip((local.imag + half) / (2 * half + added), 0, 1)
        return ramp

    places = _places(size) * zoom + down * drop / 2
    source = to_crop_pixels(places - down * drop * share(places, drop), size)
    return _remap(picture, as_xy(source)), (shape + down * drop * (share(shape, 0) - 0.5)) / zoom


def close_eye(image: Array, eye: Array, closure: float, squeeze: float = 0) -> None:
    """Stretch the lids over an eye, changing the image and the six points in place.

    ``squeeze`` is the lower lid's share of the way: none in a blink, and much in a wink or a laugh.
    """
    roi = _eye_rois(eye)
    if abs(roi[1]) < 3:
        return
    local = regions.to_roi(eye, roi)
    left, top = (max(0, int(at - 2 * abs(roi[1]))) for at in as_xy(roi)[0])
    region = image[top : top + int(4 * abs(roi[1])), left : left + int(4 * abs(roi[1]))]
    if not region.size:
        return
    rows, columns = np.indices(region.shape[:2])
    at = regions.to_roi(np.array(columns + left + 1j * (rows + top)), roi)

    def lid(points: Array, x: Array) -> Array:
        height = points.imag.sum() / np.maximum(1 - points.real**2, 0.3).sum()
        curve: Array = height * np.maximum(1 - x**2, 0)
        return curve

    upper, lower = lid(local[1:3], at.real) - 0.03, lid(local[4:6], at.real)
    way = closure * np.maximum(lower - upper - 0.03, 0)
    # The lashes move whole, the skin beyond them stretches, and the eyeball between them shrinks.
    drop, rise = (1 - squeeze) * way, squeeze * way
    edge, floor = upper + drop, lower + 0.03 - rise
    above = np.clip((at.imag - upper + 0.45) / (drop + 0.33), 0, 1)
    between = np.clip((at.imag - edge) / np.maximum(floor - edge, 1e-3), 0, 1)
    cheek = np.clip((lower + 1.2 - at.imag) / (rise + 0.9), 0, 1)
    source = at - 1j * (drop * above - way * between) * cheek
    region[:] = _remap(image, as_xy(regions.to_image(source, roi)))
    close_lids(eye, closure, squeeze)


def close_lids(eye: Array, closure: float, squeeze: float = 0) -> None:
    """Move the lids of an eye's six points together, in place."""
    way = closure * 0.93 * (eye[[5, 4]] - eye[1:3])
    eye[1:3] += (1 - squeeze) * way
    eye[[5, 4]] -= squeeze * way


def eye_grafted(pictures: Array, eyes: Array) -> tuple[Array, Array]:
    """The first of two crops with the second's eye in place of its own, and that eye's points."""
    size = pictures.shape[-1]
    rois = _eye_rois(eyes)
    local = regions.to_roi(_places(size), rois[0])
    graft = _remap(pictures[1], as_xy(to_crop_pixels(regions.to_image(local, rois[1]), size)))
    share = np.clip(3.5 - 2.5 * np.hypot(local.real / 1.25, local.imag / 0.7), 0, 1)
    seam = share * (1 - share)
    gain = ((pictures[0] * seam).sum() + 1) / ((graft * seam).sum() + 1)
    picture = cv2.convertScaleAbs((1 - share) * pictures[0] + share * gain * graft)
    return picture, regions.to_image(regions.to_roi(eyes[1], rois[1]), rois[0])


def _eye_rois(eyes: Array) -> Array:
    """The ROIs in which ``(..., 6)`` eyes have their corners at -1 and 1."""
    return regions.make_rois((eyes[..., 0] + eyes[..., 3]) / 2, (eyes[..., 3] - eyes[..., 0]) / 2)


def _displaced(picture: Array, field: Array) -> Array:
    """The picture whose pixel at p is this one's at p + field[p]."""
    return _remap(picture, field + np.indices(picture.shape, np.float32)[::-1].transpose(1, 2, 0))


def _remap(image: Array, places: Array) -> Array:
    x, y = places[..., 0].astype(np.float32), places[..., 1].astype(np.float32)
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
