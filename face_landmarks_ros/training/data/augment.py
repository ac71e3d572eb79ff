"""Random changes that make a few thousand photos stand for what a robot's camera sees."""

from dataclasses import dataclass

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.pixels import crop, to_crop_pixels
from face_landmarks_ros.training.data import covers
from face_landmarks_ros.training.data.dataset import Photo, Scene
from face_landmarks_ros.training.data.warps import close_eye


@dataclass(frozen=True)
class Jitter:
    """Standard deviations of an ROI's error: in its half-sides, log scale and degrees."""

    shift: float
    scale: float
    roll: float


TRACKED = Jitter(0.04, 0.05, 5.0)
DETECTED = Jitter(0.12, 0.14, 22.0)


class Augmenter:
    """Draws altered views from one random generator."""

    def __init__(self, rng: np.random.Generator, backgrounds: list[Scene]) -> None:
        self.rng = rng
        self._backgrounds = backgrounds

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def drawn(self, photos: list[Photo], count: int) -> list[Photo]:
        """About ``count`` photos in a random order, each as often as its weight says."""
        weights = np.array([photo.weight for photo in photos])
        times = weights * count / weights.sum() + self.rng.random(len(photos))
        rows = self.rng.permutation(np.arange(len(photos)).repeat(times.astype(int)))
        return [photos[row] for row in rows]

    def jittered(self, roi: Array, jitter: Jitter) -> Array:
        x, y, scale, roll = self.rng.normal(size=4).clip(-2.7, 2.7)
        centre, axis = roi.tolist()
        change = np.exp(complex(scale * jitter.scale, np.radians(roll * jitter.roll)))
        return np.array([centre + axis * jitter.shift * complex(x, y), axis * change])

    def view(
        self, photo: Photo, roi: Array, size: int, *, mirror: bool = False, blinks: float = 0.1
    ) -> tuple[Array, Array, Array]:
        """A grey crop, its shape in ROI coordinates, and which of those points are labelled."""
        image, shape, labelled = photo.image, photo.shape, photo.labelled
        if labelled[36:48].all() and self.chance(blinks):
            image, shape = self._blinking(image, shape)
        picture = crop(image, roi, size, grey=self.chance(0.6))
        if picture.ndim == 3:
            picture = cv2.transform(picture, self.rng.dirichlet([0.7, 1, 1])[None])
        shape = regions.to_roi(shape, roi)
        if mirror:
            return picture[:, ::-1].copy(), markup.mirrored(shape), labelled[markup.MIRROR]
        return picture, shape, labelled

    def patch(self, size: int) -> Array:
        """A random crop with no face in it."""
        image = self._backgrounds[self.rng.integers(len(self._backgrounds))].image
        return crop(image, self.anywhere(image), size)

    def anywhere(self, image: Array) -> Array:
        """A random ROI on an image."""
        x, y = self.rng.uniform(0.1, 0.9, 2) * image.shape[1::-1]
        log_half_side = np.log(min(image.shape[:2])) + self.rng.uniform(-3, -0.7)
        return np.array([complex(x, y), np.exp(complex(log_half_side, self.rng.normal(0, 0.4)))])

    def spoiled(self, picture: Array, shape: Array, *, softest: float = 4.0) -> tuple[Array, Array]:
        """A crop as a poor camera sees it, at times behind something; and the points so hidden."""
        rng, size = self.rng, len(picture)
        points, hidden = to_crop_pixels(shape, size), np.zeros(len(shape), bool)
        layers = []
        if self.chance(0.07):
            layers.append(covers.glasses(rng, self.patch(size), points))
        kind = rng.random()
        if kind < 0.13:
            layers.append(covers.blob(rng, self._cloth(size, rng.uniform(0.1, 1))))
        elif kind < 0.23:
            layers.append(covers.hand(rng, picture, points))
        elif kind < 0.25:
            layers.append(self.mask(size, points))
        for layer in layers:
            picture = layer.over(picture)
        picture = self._dotted(picture) if self.chance(0.04) else picture
        picture = self.degraded(picture, softest=softest)
        if self.chance(0.07):
            layers.append(covers.edge(rng, size))
            picture = layers[-1].over(picture)
        for layer in layers:
            hidden |= layer.hides(points)
        return picture, hidden

    def mask(self, size: int, points: Array) -> covers.Layer:
        """A mask of nearly plain cloth, on the points of a crop."""
        return covers.mask(self.rng, self._cloth(size, self.rng.uniform(0, 0.4)), points)

    def _dotted(self, picture: Array) -> Array:
        """Add the dots that a depth camera's projector throws on a face."""
        rng, side = self.rng, len(picture)
        gap = side / rng.uniform(12, 45)
        fine = max(1, round(5 / gap))  # dots that are smaller than a pixel are drawn larger first
        steps = np.arange(0, side, gap)
        places = np.stack(np.meshgrid(steps, steps))
        places += rng.uniform(-1, 1, places.shape) * gap * rng.uniform(0.15, 0.6)
        dots: Array = np.zeros((side * fine,) * 2, np.float32)
        dots[tuple((places * fine).astype(int) % len(dots))] = 1
        radius = max(0.5, gap * fine * rng.uniform(0.07, 0.18))
        dots = cv2.GaussianBlur(dots, (0, 0), radius) * (2 * np.pi * radius**2)
        dots = cv2.resize(dots, (side, side), interpolation=cv2.INTER_AREA)
        dotted: Array = cv2.convertScaleAbs(picture * (1 + dots * rng.uniform(0.5, 3.5)) * 0.6)
        return dotted

    def _cloth(self, size: int, contrast: float) -> Array:
        level = (1 - contrast) * self.rng.uniform(0, 240)
        return cv2.convertScaleAbs(self.patch(size), None, contrast, level)

    def degraded(self, picture: Array, *, softest: float = 4.0) -> Array:
        """Change light, sharpness and noise. Detail shrinks by ``softest`` at the most."""
        rng, size = self.rng, picture.shape[::-1]
        if self.chance(0.25):
            shrink = softest ** -rng.uniform(0.2, 1)
            small = cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
            picture = cv2.resize(small, size)
        elif self.chance(0.12):
            streak = np.zeros((7, 7), np.float32)
            x, y = np.rint(rng.uniform(-0.8, 0.8, 2) * min(softest, 4)).astype(int).tolist()
            cv2.line(streak, (3 - x, 3 - y), (3 + x, 3 + y), (1,))
            picture = cv2.filter2D(picture, -1, streak / streak.sum())
        tones = np.linspace(0, 1, 256, dtype=np.float32) ** np.exp(rng.normal(0, 0.3)).item()
        values = cv2.LUT(
            picture, tones * (255 * min(1.3, 1.1 * np.exp(rng.normal(0, 0.35)).item()))
        )
        if self.chance(0.4):
            light = np.exp(rng.normal(-0.1, 0.4, (rng.integers(2, 6),) * 2)).astype(np.float32)
            values = values * cv2.resize(light, size)
        if self.chance(0.05):
            values = values * rng.uniform(0.1, 0.4)
        if self.chance(0.35):
            values = values + rng.standard_normal(values.shape, np.float32) * rng.uniform(0, 6)
        return values.clip(0, 255).astype(np.uint8)

    def _blinking(self, image: Array, shape: Array) -> tuple[Array, Array]:
        """Close one eye or both, since few photos show closed eyes."""
        closure, squeeze = self.rng.uniform([0.6, -0.5], [1.4, 0.9]).clip(0, 1)
        image, shape = image.copy(), shape.copy()
        for eye in markup.EYES if self.chance(0.4) else [markup.EYES[self.rng.integers(2)]]:
            close_eye(image, shape[eye], closure, squeeze)
        return image, shape
