"""Random changes that make a few thousand photos stand for what a robot's camera sees."""

from dataclasses import dataclass

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.pixels import crop, to_crop_pixels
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
            picture, shape = picture[:, ::-1].copy(), markup.mirrored(shape)
            labelled = labelled[markup.MIRROR]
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

    def covered(self, picture: Array) -> Array:
        """Paste something over part of a crop, or black out one side as an image's edge does."""
        size = len(picture)
        mask = np.zeros_like(picture)
        if self.chance(0.15):
            np.rot90(mask, int(self.rng.integers(4)))[: int(self.rng.uniform(0.05, 0.4) * size)] = 1
            return np.where(mask, 0, picture)
        centre = (self.rng.uniform(0.15, 0.85, 2) * size).tolist()
        sides = (self.rng.uniform(0.12, 0.6, 2) * size).tolist()
        outline = (centre, sides, self.rng.uniform(0, 180))
        if self.chance(0.6):
            cv2.ellipse(mask, outline, (1,), -1)
        else:
            cv2.fillConvexPoly(mask, cv2.boxPoints(outline).astype(np.int32), (1,))
        return np.where(mask, self._cloth(size, self.rng.uniform(0.1, 1)), picture)

    def masked(self, picture: Array, shape: Array) -> Array:
        """Put a mask over the nose and mouth of a crop."""
        top = self.rng.integers(1, 4)
        outline = shape[[*range(top, 17 - top), self.rng.integers(28, 31)]]
        outline = outline + (outline - outline.mean()) * self.rng.uniform(-0.05, 0.1)
        corners = np.rint(as_xy(to_crop_pixels(outline, len(picture)))).astype(np.int32)
        mask = cv2.fillPoly(np.zeros_like(picture), [corners], (1,))
        return np.where(mask, self._cloth(len(picture), self.rng.uniform(0, 0.4)), picture)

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
        """Draw one or both upper lids down, since few photos show closed eyes."""
        closure = min(1.0, self.rng.uniform(0.6, 1.4))
        image, shape = image.copy(), shape.copy()
        for eye in markup.EYES if self.chance(0.4) else [markup.EYES[self.rng.integers(2)]]:
            close_eye(image, shape[eye], closure)
        return image, shape
