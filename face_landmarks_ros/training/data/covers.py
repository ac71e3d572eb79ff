"""Things drawn in front of the face in a crop: shapes, hands, masks, glasses, an image's edge.

Each function returns a layer: its grey values, and how opaque it is, from 0 to 255.
Points are in the crop's pixels.
"""

from typing import NamedTuple

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.geometry.pixels import middle

_CIRCLE = np.exp(2j * np.pi * np.arange(20) / 20)
_FRACTION_BITS = 4


class Layer(NamedTuple):
    """Two uint8 pictures of a crop's size."""

    values: Array
    opacity: Array

    def over(self, picture: Array) -> Array:
        """The picture behind this layer."""
        share = self.opacity * np.float32(1 / 255)
        return cv2.blendLinear(self.values, picture, share, 1 - share)

    def hides(self, points: Array) -> Array:
        """Which points cannot be made out through this layer."""
        x, y = np.rint(as_xy(points)).astype(int).clip(0, len(self.opacity) - 1).T
        hidden: Array = self.opacity[y, x] > 170
        return hidden


def blob(rng: np.random.Generator, texture: Array) -> Layer:
    """An ellipse or a rectangle, anywhere."""
    size = len(texture)
    outline = _CIRCLE if rng.random() < 0.6 else np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])
    width, height = rng.uniform(0.06, 0.3, 2) * size
    outline = (outline.real * width + 1j * outline.imag * height) * _any_direction(rng)
    outline += complex(*rng.uniform(0.15, 0.85, 2)) * size
    return Layer(texture, _softened(rng, _fill(np.zeros_like(texture), outline, 255)))


def mask(rng: np.random.Generator, texture: Array, points: Array) -> Layer:
    """A mask over the nose and mouth."""
    top = rng.integers(1, 4)
    outline = points[[*range(top, 17 - top), rng.integers(28, 31)]]
    outline = outline + (outline - outline.mean()) * rng.uniform(0, 0.12)
    return Layer(texture, _softened(rng, _fill(np.zeros_like(texture), outline, 255)))


def hand(rng: np.random.Generator, picture: Array, points: Array) -> Layer:
    """A shaded hand of about the face's own tone, mostly from below and over the mouth."""
    size = len(picture)
    target = points[rng.integers(48, 68) if rng.random() < 0.5 else rng.integers(markup.POINTS)]
    along = -1j * np.exp(1j * rng.normal(0, 1.0)) * size * rng.uniform(0.07, 0.11)
    across = along * 1j * rng.choice([-1, 1])  # both are as long as a finger is wide
    knuckles = target - along * rng.uniform(-1.5, 3) + across * rng.normal(0, 0.8)
    spread, fist = rng.uniform(-0.2, 0.25), rng.random() < 0.3
    limbs = [(-4 * along, -12 * along, 3.0), (-3.5 * along + across, 3.2 * across - along, 1.1)]
    for place in (-1.4, -0.47, 0.47, 1.4):
        length = rng.uniform(0.8, 1.6) if fist or rng.random() < 0.15 else 4.2 - 0.5 * abs(place)
        direction = along + across * (place * max(spread, 0) + rng.normal(0, 0.04))
        limbs.append((place * across, place * across + length * direction, 1.0))
    limbs.append((-1.2 * along, -2.6 * along, 3.9))

    tone = min(cv2.mean(middle(picture))[0] * np.exp(rng.normal(0.08, 0.22)), 235)
    crease, light = rng.uniform(0.45, 0.95), _any_direction(rng) * abs(along) * 0.1
    values, opacity = np.full_like(picture, int(tone * crease)), np.zeros_like(picture)
    for start, end, width in limbs:
        ends, thickness = knuckles + np.array([start, end]), width * abs(along)
        _stroke(opacity, ends, 255, thickness)
        if width < 2:
            _stroke(values, ends, tone * crease, thickness)
        _stroke(values, ends + light, tone * rng.uniform(0.93, 1.07), thickness - 0.35 * abs(along))
    values = cv2.GaussianBlur(values, (0, 0), size * rng.uniform(0.006, 0.016))
    for cells, depth in ((5, 0.16), (20, 0.04)):
        shade = cv2.resize(rng.normal(1, depth, (cells, cells)).astype(np.float32), (size, size))
        values = cv2.convertScaleAbs(values * shade)
    return Layer(values, _softened(rng, opacity))


def glasses(rng: np.random.Generator, texture: Array, points: Array) -> Layer:
    """A frame with lenses that are clear, tinted or opaque."""
    eyes = markup.pupils(points)
    across = eyes[1] - eyes[0]
    width, height, squareness = rng.uniform([0.36, 0.24, 0.55], [0.48, 0.42, 1])
    x, y = (np.sign(part) * np.abs(part) ** squareness for part in (_CIRCLE.real, _CIRCLE.imag))
    lens = (width * x + 1j * (height * y + rng.uniform(0, 0.1))) * across
    tint = rng.uniform(0, 110) if rng.random() < 0.3 else min(255, rng.uniform(215, 320))
    gloss = rng.uniform(0.2, 1) if rng.random() < 0.25 else rng.uniform(0, 0.15)
    values = cv2.convertScaleAbs(texture, None, gloss, rng.uniform(0, 30))
    opacity = np.zeros_like(texture)
    wires = [eyes + np.array([width, -width]) * across - 0.08j * across]
    for eye, ear, side in zip(eyes, points[[0, 16]], (-1, 1), strict=True):
        _fill(opacity, eye + lens, tint)
        wires += [eye + np.r_[lens, lens[0]], np.array([eye + side * width * across, ear])]
    tone, thickness = 220 * rng.random() ** 3, abs(across) * rng.uniform(0.01, 0.08)
    for wire in wires:
        _stroke(values, wire, tone, thickness)
        _stroke(opacity, wire, 255, thickness)
    return Layer(values, _softened(rng, opacity))


def edge(rng: np.random.Generator, size: int) -> Layer:
    """The black beyond an image's edge."""
    outward = 1j ** rng.integers(4) * np.exp(1j * rng.normal(0, 0.15))
    outline = (np.array([2j, -2j, 2 - 2j, 2 + 2j]) + rng.uniform(0.05, 0.42)) * outward
    black = np.zeros((size, size), np.uint8)
    return Layer(black, _fill(black.copy(), (outline + 0.5 + 0.5j) * size, 255))


def _any_direction(rng: np.random.Generator) -> complex:
    return complex(np.exp(2j * np.pi * rng.random()))


def _fixed_point(points: Array) -> list[Array]:
    return [np.rint(as_xy(points) * 2**_FRACTION_BITS).astype(np.int32)]


def _fill(picture: Array, outline: Array, value: float) -> Array:
    return cv2.fillPoly(picture, _fixed_point(outline), (value,), cv2.LINE_AA, _FRACTION_BITS)


def _stroke(picture: Array, points: Array, value: float, thickness: float) -> None:
    line = _fixed_point(points)
    width = max(1, round(thickness))
    cv2.polylines(picture, line, False, (value,), width, cv2.LINE_8, _FRACTION_BITS)


def _softened(rng: np.random.Generator, opacity: Array) -> Array:
    return cv2.GaussianBlur(opacity, (5, 5), rng.uniform(0.3, 1.2))
