"""Random changes that make a few thousand photos stand for what a robot's camera sees."""

from dataclasses import dataclass

import cv2
import numpy as np

from face_landmarks_ros.core import geometry, markup
from face_landmarks_ros.core.arrays import Array, as_complex, as_xy
from face_landmarks_ros.core.pixels import crop, from_crop_pixels, to_crop_pixels
from face_landmarks_ros.training.data import Photo, Scene


@dataclass(frozen=True)
class Jitter:
    """Standard deviations of a window's error: in its half-sides, log scale and degrees."""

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

    def jittered(self, window: Array, jitter: Jitter) -> Array:
        x, y, scale, roll = self.rng.normal(size=4).clip(-2.7, 2.7)
        centre, axis = window.tolist()
        change = np.exp(complex(scale * jitter.scale, np.radians(roll * jitter.roll)))
        return np.array([centre + axis * jitter.shift * complex(x, y), axis * change])

    def view(self, photo: Photo, window: Array, size: int) -> tuple[Array, Array, Array]:
        """A grey crop, its shape in window coordinates, and which of those points are labelled."""
        image, shape, labelled = photo.image, photo.shape, photo.labelled
        if labelled.all() and self.chance(0.1):
            image, shape = self._blinking(image, shape)
        picture = crop(image, window, size, grey=self.chance(0.6))
        if picture.ndim == 3:
            picture = cv2.transform(picture, self.rng.dirichlet([0.7, 1, 1])[None])
        shape = geometry.to_window(shape, window)
        if self.chance(0.5):
            picture, shape = picture[:, ::-1].copy(), markup.mirrored(shape)
            labelled = labelled[markup.MIRROR]
        return picture, shape, labelled

    def patch(self, size: int) -> Array:
        """A random crop with no face in it."""
        image = self._backgrounds[self.rng.integers(len(self._backgrounds))].image
        return crop(image, self.anywhere(image), size)

    def anywhere(self, image: Array) -> Array:
        """A random window on an image."""
        x, y = self.rng.uniform(0.1, 0.9, 2) * image.shape[1::-1]
        log_half_side = np.log(min(image.shape[:2])) + self.rng.uniform(-3, -0.7)
        return np.array([complex(x, y), np.exp(complex(log_half_side, self.rng.normal(0, 0.4)))])

    def deformed(self, picture: Array, shape: Array) -> tuple[Array, Array]:
        """Stretch and bend a crop smoothly, which makes it another person's face."""
        size = len(picture)
        grid = np.stack(np.meshgrid(*[np.arange(size, dtype=np.float32)] * 2), -1)
        knots = self.rng.normal(0, 0.014 * size, (5, 5, 2))
        steps = np.linspace(-size / 2, size / 2, 5)
        stretch, shear = self.rng.normal(0, [0.035, 0.02])
        knots += np.stack(np.meshgrid(steps, steps), -1) @ [[stretch, shear], [shear, -stretch]]
        field = cv2.resize(knots.astype(np.float32), (size, size), interpolation=cv2.INTER_CUBIC)
        source = moved = as_xy(to_crop_pixels(shape, size))[None]
        for _ in range(3):  # solves moved + field(moved) = source
            moved = source - _remap(field, moved)
        return _remap(picture, grid + field), from_crop_pixels(as_complex(moved[0]), size)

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
        contrast = self.rng.uniform(0.1, 1)
        level = (1 - contrast) * self.rng.uniform(0, 230)
        return np.where(mask, cv2.convertScaleAbs(self.patch(size), None, contrast, level), picture)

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
        eyes = [markup.RIGHT_EYE, markup.LEFT_EYE]
        image, shape = image.copy(), shape.copy()
        for eye in eyes if self.chance(0.6) else [eyes[self.rng.integers(2)]]:
            close_eye(image, shape[eye], closure)
        return image, shape


def close_eye(image: Array, eye: Array, closure: float) -> None:
    """Stretch the upper lid over an eye, changing the image and the six points in place."""
    window = np.array([(eye[0] + eye[3]) / 2, (eye[3] - eye[0]) / 2])
    if abs(window[1]) < 3:
        return
    local = geometry.to_window(eye, window)
    left, top = (max(0, int(at - 2 * abs(window[1]))) for at in as_xy(window)[0])
    region = image[top : top + int(4 * abs(window[1])), left : left + int(4 * abs(window[1]))]
    if not region.size:
        return
    rows, columns = np.indices(region.shape[:2])
    at = geometry.to_window(np.array(columns + left + 1j * (rows + top)), window)

    def lid(points: Array, x: Array) -> Array:
        height = points.imag.sum() / np.maximum(1 - points.real**2, 0.3).sum()
        curve: Array = height * np.maximum(1 - x**2, 0)
        return curve

    upper, lower = lid(local[1:3], at.real) - 0.03, lid(local[4:6], at.real)
    drop = closure * np.maximum(lower - upper - 0.03, 0)
    # The lashes move down whole, the skin above them stretches, and the eyeball is squeezed.
    edge = upper + drop
    above = np.clip((at.imag - upper + 0.45) / (drop + 0.33), 0, 1)
    below = np.clip((lower + 0.03 - at.imag) / np.maximum(lower + 0.03 - edge, 1e-3), 0, 1)
    source = geometry.to_image(at - 1j * drop * np.where(at.imag < edge, above, below), window)
    region[:] = _remap(image, as_xy(source))
    lower_lid(eye, closure)


def lower_lid(eye: Array, closure: float) -> None:
    """Move the upper lid of an eye's six points down, in place."""
    eye[1:3] += closure * 0.93 * (eye[[5, 4]] - eye[1:3])


def _remap(image: Array, places: Array) -> Array:
    x, y = places[..., 0].copy(), places[..., 1].copy()
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
