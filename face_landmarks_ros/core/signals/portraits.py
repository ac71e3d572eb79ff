"""Small pictures of one face, as recognisers take them."""

import numbers

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.pixels import checked_image, crop, from_crop_pixels, pixels_of

SIZES = range(16, 2049)

# In pixels of 112: the eyes, the tip of the nose and the corners of the mouth.
_ARCFACE = np.array([38.29 + 51.7j, 73.53 + 51.5j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.2j])
# The right half of dlib's mean face, without the brows and the lower lip, as distances from its
# middle line and from its top. Its recogniser takes it with a quarter of that unit as a border.
_DLIB_HALF = {
    27: (0, 0.203), 28: (0, 0.307), 29: (0, 0.410), 30: (0, 0.516),
    31: (0.123, 0.587), 32: (0.064, 0.609), 33: (0, 0.628),
    36: (0.368, 0.216), 37: (0.303, 0.179), 38: (0.224, 0.180), 39: (0.156, 0.232),
    40: (0.229, 0.245), 41: (0.307, 0.244),
    48: (0.236, 0.780), 49: (0.149, 0.745), 50: (0.061, 0.727), 51: (0, 0.743),
    60: (0.200, 0.785), 61: (0.062, 0.779), 62: (0, 0.785),
}  # fmt: skip
_DLIB_MIDDLE, _DLIB_BORDER = 0.49, 0.25
_DLIB = {
    int(point): complex(_DLIB_MIDDLE + side * x + _DLIB_BORDER, y + _DLIB_BORDER)
    / (1 + 2 * _DLIB_BORDER)
    for right, (x, y) in _DLIB_HALF.items()
    for side, point in ((-1, right), (1, markup.MIRROR[right]))
}


def aligned_face(image: Array, face: Face, size: int = 112, template: str = "arcface") -> Array:
    """A face as a recogniser expects it: a BGR square, black beyond the image.

    The face is turned, scaled and shifted to lie nearest to the template that the recogniser was
    trained with. ArcFace's models take 112 pixels, and dlib's 150.
    """
    if not isinstance(size, numbers.Integral) or size not in SIZES:
        raise InputError(
            f"size must be a whole number from {SIZES[0]} to {SIZES[-1]}, not {size!r}"
        )
    shape = as_complex(face.points)
    if template == "arcface":
        points, places = np.r_[markup.pupils(shape), shape[[30, 48, 54]]], _ARCFACE / 112
    elif template == "dlib":
        points, places = shape[list(_DLIB)], np.array(list(_DLIB.values()))
    else:
        raise InputError(f"template must be 'arcface' or 'dlib', not {template!r}")
    places = from_crop_pixels(places * size, size)
    # Each library's least squares run its own way, which differs for a turned head.
    seen, wanted = points - points.mean(), places - places.mean()
    if template == "arcface":
        axis = np.vdot(seen, seen) / np.vdot(seen, wanted)
    else:
        axis = np.vdot(wanted, seen) / np.vdot(wanted, wanted)
    return _picture(image, np.array([points.mean() - axis * places.mean(), axis]), size)


def cropped_face(image: Array, face: Face, size: int) -> Array:
    """An upright BGR square centred on a face, black beyond the image."""
    return _picture(image, regions.box_rois(face.box), size)


def _picture(image: Array, roi: Array, size: int) -> Array:
    picture = crop(pixels_of(checked_image(image)), roi, size, grey=False)
    if picture.ndim == 2:
        return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    return np.ascontiguousarray(picture[..., :3])
