"""The labels follow what is drawn and warped."""

import numpy as np
import pytest
from scenes import shape_of

from face_landmarks_ros.core.arrays import as_xy
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import crop, to_crop_pixels
from face_landmarks_ros.training.data import covers, warps

SIZE = 128


@pytest.fixture
def face(landmarker, astronaut):
    shape = regions.to_roi(shape_of(landmarker.detect(astronaut.image)[0]), astronaut.roi)
    return crop(astronaut.image, astronaut.roi, SIZE), shape


def test_each_cover_hides_the_points_that_it_should(face):
    rng, (picture, shape) = np.random.default_rng(0), face
    points = to_crop_pixels(shape, SIZE)
    mask, hand, glasses = (
        np.mean([cover(rng, picture, points).hides(points) for _ in range(60)], 0)
        for cover in (covers.mask, covers.hand, covers.glasses)
    )
    assert (mask[48:].min(), mask[17:27].max(), glasses[48:].max()) == (1, 0, 0)
    assert 0.55 < glasses[36:48].mean() < 0.85  # the other lenses are clear
    assert hand[48:].mean() > 2 * hand[17:27].mean() > 0


def test_the_points_beyond_an_edge_are_those_that_it_blacks_out(face):
    rng, points = np.random.default_rng(0), to_crop_pixels(face[1], SIZE)
    x, y = np.rint(as_xy(points)).astype(int).T
    layers = [covers.edge(rng, SIZE) for _ in range(10)]
    hidden = np.array([layer.hides(points) for layer in layers])
    black = np.array([layer.over(np.full((SIZE, SIZE), 255, np.uint8))[y, x] for layer in layers])
    assert hidden.any()
    assert np.array_equal(hidden, black < 85)


def test_a_widened_mouth_has_its_labels_on_its_pixels(face):
    shape = face[1]
    ramps = np.indices((SIZE, SIZE), np.float32)[::-1]
    (across, moved), (down, _) = (warps.mouth_widened(ramp, shape, 0.2) for ramp in ramps)
    x, y = np.rint(as_xy(to_crop_pixels(moved, SIZE))).astype(int).T
    assert np.abs(across[y, x] + 1j * down[y, x] - to_crop_pixels(shape, SIZE)).max() < 1
    assert abs(moved[66] - moved[62]) > abs(shape[66] - shape[62]) + 0.12
