"""Measuring distances on synthetic heads, whose true ones are known."""

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.geometry.camera import Camera
from face_landmarks_ros.core.geometry.rotations import from_angles
from face_landmarks_ros.core.model_folder import Models
from face_landmarks_ros.core.signals.depth import head_scale
from face_landmarks_ros.evaluation.expression import Figures
from face_landmarks_ros.labels.signals import Blendshapes

_SIZE = 640, 480
_CAMERA = Camera.from_field_of_view(65, *_SIZE)
_NOISE, _HOLES = 0.005, 0.3  # a share of the distance, and of the pixels
_HEADS = 200


def depth_image(
    points: Array, camera: Camera, size: tuple[int, int], rng: np.random.Generator, *, hand: bool
) -> Array:
    """Noisy millimetres, with holes, of a surface through a head's points before a wall.

    The ``hand`` is 5 to 20 cm before the mouth and the tip of the nose, which is half the points.
    """
    pixels = np.rint(camera.project(points)).astype(int)
    left, top, width, height = cv2.boundingRect(pixels.astype(np.int32))
    rows, columns = np.mgrid[top : top + height, left : left + width]
    apart = np.abs((columns + 1j * rows)[..., None] - as_complex(pixels)) + 0.5
    metres = np.full(size[::-1], points[:, 2].max() + 0.3)
    metres[rows, columns] = apart**-4 @ points[:, 2] / (apart**-4).sum(-1)
    if hand:
        before = points[markup.NOSE_TIP, 2] - rng.uniform(0.05, 0.2)
        metres[pixels[markup.NOSE_TIP, 1] : top + height, left : left + width] = before
    metres[rows, columns] *= rng.normal(1, _NOISE, rows.shape) * (rng.random(rows.shape) > _HOLES)
    millimetres: Array = np.rint(1000 * metres).astype(np.uint16)
    return millimetres


def measure_depth(models: Models, heads: Blendshapes) -> Figures:
    """The error of the distance in percent, for heads of 0.8 to 1.1 times a model's size."""
    assert models.head
    rng, seen, rows = np.random.default_rng(0), np.ones(markup.POINTS), []
    for _ in range(_HEADS):
        person = rng.standard_normal(len(heads.identities))
        head = heads.neutral + np.tensordot(person, heads.identities, 1)
        head = (head - head[markup.SELLION]) * rng.uniform(0.8, 1.1)
        place = rng.uniform([-0.2, -0.1, 1], [0.2, 0.1, 1]) * rng.uniform(0.6, 2.5)
        points = head @ from_angles(rng.uniform(-1, 1, 3) * [15, 30, 15]).T + place
        pixels = rng.normal(_CAMERA.project(points), 0.5)
        pose = models.head.estimate(as_complex(pixels), models.cascade.starts.reference, _CAMERA)
        scales = [1.0]
        for hand in (False, True):
            depth = depth_image(points, _CAMERA, _SIZE, rng, hand=hand)
            scales.append(head_scale(depth, _SIZE[0], pixels, pose.points[:, 2], seen) or 1.0)
        rows.append(100 * np.abs(np.multiply(scales, pose.position[2] / place[2]) - 1))
    figures: Figures = {"heads": _HEADS}
    for name, errors in zip(
        ("assumed", "measured", "behind a hand"), np.array(rows).T, strict=True
    ):
        figures[f"{name}: mean error"] = round(float(errors.mean()), 2)
        figures[f"{name}: largest error"] = round(float(errors.max()), 2)
    return figures
