"""Made-up camera frames: photos of faces moved about, and faces that are turned or covered."""

import cmath
import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array, as_complex, as_xy
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import crop, from_crop_pixels, to_crop_pixels
from face_landmarks_ros.core.geometry.rotations import from_angles

VGA = (640, 480)
# A sprite shows this many times its face's size.
_SURROUNDINGS = 1.6
_COARSE = 4  # pixels between the places at which a warp is worked out


class Sprite(NamedTuple):
    """A BGR photo, and the ROI of its face."""

    image: Array
    roi: Array

    def paste(self, frame: Array, centre: complex, size: float, roll: float = 0) -> None:
        """Draw the face ``size`` pixels large and rolled clockwise by ``roll`` degrees."""
        side, corner, roi = self._placement(centre, size, roll)
        left, top = int(corner.real), int(corner.imag)
        area = frame[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)]
        picture = crop(self.image, roi, side, grey=False)[max(-top, 0) :, max(-left, 0) :]
        area[:] = picture[: area.shape[0], : area.shape[1]]

    def place(self, points: Array, centre: complex, size: float, roll: float = 0) -> Array:
        """Where ``paste`` puts complex points of the photo."""
        side, corner, roi = self._placement(centre, size, roll)
        return to_crop_pixels(regions.to_roi(points, roi), side) + corner

    def _placement(self, centre: complex, size: float, roll: float) -> tuple[int, complex, Array]:
        side = round(_SURROUNDINGS * size)
        corner = complex(round(centre.real - side / 2), round(centre.imag - side / 2))
        axis = self.roi[1] * regions.FACE_SIZE * side / 2 / size
        axis *= cmath.exp(-1j * math.radians(roll))
        offset = from_crop_pixels(np.array(centre - corner), side)
        return side, corner, np.array([self.roi[0] - axis * offset, axis])


def astronaut() -> Sprite:
    """NASA's public-domain portrait of Eileen Collins, which scikit-image ships."""
    from skimage import data

    image = cv2.cvtColor(data.astronaut(), cv2.COLOR_RGB2BGR)  # type: ignore[no-untyped-call]
    return Sprite(image, regions.box_rois(np.array([178.0, 84, 272, 178])))


def blank(size: tuple[int, int] = VGA) -> Array:
    """A plain BGR frame of a width and height."""
    return np.full((size[1], size[0], 3), 110, np.uint8)


def demo_clip(frames: int = 150) -> Iterator[Array]:
    """The astronaut photo through a camera that sways, zooms and rolls."""
    photo = astronaut()
    for phase in np.linspace(0, 2 * math.pi, frames, endpoint=False):
        centre = photo.roi[0] + 4j + complex(25 * math.sin(phase), 8 * math.sin(2 * phase))
        axis = (135 - 20 * math.cos(phase)) * cmath.exp(0.4j * math.sin(2 * phase))
        yield crop(photo.image, np.array([centre, axis]), VGA[0], grey=False)[80:-80]


def empty_clip(frames: int = 150) -> Iterator[Array]:
    """A camera that pans over a cup of coffee, a CC0 photo by Rachel Michetti."""
    from skimage import data

    image = cv2.cvtColor(data.coffee(), cv2.COLOR_RGB2BGR)  # type: ignore[no-untyped-call]
    for x in np.linspace(240, 360, frames):
        yield crop(image, np.array([x + 200j, 240]), VGA[0], grey=False)[80:-80]


def crowd(sprite: Sprite, faces: int, size: tuple[int, int]) -> Array:
    """A frame with ``faces`` copies of a face in a grid, each 200 pixels large at the most."""
    frame = blank(size)
    columns = math.ceil(math.sqrt(faces * size[0] / size[1]))
    cell = min(size[0] / max(columns, 1), size[1] / math.ceil(faces / columns) if faces else 0)
    for row, column in (divmod(index, columns) for index in range(faces)):
        sprite.paste(frame, cell * complex(column + 0.5, row + 0.5), min(200, cell / _SURROUNDINGS))
    return frame


def head_turned(frame: Array, face: Face, pitch: float, yaw: float) -> Array:
    """A frame that is warped as if a face's 3D points had turned by some degrees."""
    assert face.pose
    shape, solid = as_complex(face.points), face.pose.points - face.pose.points.mean(0)
    moves = as_complex((solid @ from_angles(np.array([pitch, yaw, 0])).T - solid)[:, :2])
    moves *= shape.std() / as_complex(solid[:, :2]).std()

    def nearness(places: Array) -> Array:
        kernel: Array = np.exp(-np.abs(places[..., None] - shape - moves) / (2 * shape.std()))
        return kernel

    pulls = np.linalg.solve(nearness(shape + moves) + 0.002 * np.eye(len(shape)), as_xy(moves))
    height, width = frame.shape[:2]
    rows, columns = np.indices((height // _COARSE, width // _COARSE), np.float32) + 0.5
    places = columns * width / columns.shape[1] + 1j * rows * height / len(rows) - (0.5 + 0.5j)
    sources = as_xy(places) - nearness(places) @ pulls.astype(np.float32)
    x, y = cv2.split(cv2.resize(sources, (width, height)))
    return cv2.remap(frame, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def patched(frame: Array, shape: Array, centre: complex, texture: Array) -> tuple[Array, Array]:
    """A frame with a square half as wide as the face on it, and which points that covers."""
    side = max(1, round(np.ptp(shape.real) / 2))
    left, top = (max(0, round(each - side / 2)) for each in (centre.real, centre.imag))
    frame, inside = frame.copy(), as_xy(shape) - (left, top)
    area = frame[top : top + side, left : left + side]
    area[:] = cv2.resize(texture, (side, side))[: area.shape[0], : area.shape[1]]
    return frame, np.asarray(((inside >= 0) & (inside < side)).all(1))
