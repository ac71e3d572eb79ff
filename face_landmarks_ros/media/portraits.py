"""Small pictures of one face, as identity and expression models take them."""

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.pixels import crop

PORTRAIT_SIZE = 128


def portrait(image: Array, face: Face, *, aligned: bool) -> Array:
    """A BGR square centred on a face, black beyond the image; ``aligned`` levels the eyes."""
    shape = as_complex(face.points)
    turn = np.exp(1j * np.angle(np.diff(markup.pupils(shape)))) if aligned else 1
    roi = regions.box_rois(regions.bounding_boxes(shape / turn)) * turn
    picture = crop(image, roi, PORTRAIT_SIZE, grey=False)
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
