"""The labels follow what is drawn and warped."""

import cv2
import numpy as np
import pytest
from scenes import shape_of

from face_landmarks_ros.core.arrays import as_complex, as_xy
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.pixels import crop, to_crop_pixels
from face_landmarks_ros.training.data import covers, warps
from face_landmarks_ros.training.data.augment import Augmenter
from face_landmarks_ros.training.data.dataset import Data, Photo, Scene
from face_landmarks_ros.training.networks.landmark_batches import LandmarkBatches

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


@pytest.mark.parametrize("squeeze", [0, 0.5, 0.9])
def test_closed_lids_have_their_labels_on_their_pixels(squeeze):
    before = 200 + 200j + 100 * np.array([-1, -0.3 - 0.3j, 0.3 - 0.3j, 1, 0.3 + 0.3j, -0.3 + 0.3j])
    rows, eye = np.indices((400, 400), np.float32)[0], before.copy()
    warps.close_eye(rows, eye, 0.5, squeeze)
    x, y = np.rint(as_xy(eye)).astype(int).T
    assert np.abs(rows[y, x] - before.imag).max() < 3  # the lashes begin this far from a label
    drop, rise = (eye - before).imag[[1, 5]] * [1, -1]
    assert drop + rise == pytest.approx(30, abs=3)
    assert rise / (drop + rise) == pytest.approx(squeeze)


def test_a_grafted_eye_is_the_donors_in_the_light_and_place_of_the_faces_own():
    own = -0.3 - 0.3j + 0.15 * np.array([-1, -0.3 - 0.3j, 0.3 - 0.3j, 1, 0.3 + 0.3j, -0.3 + 0.3j])
    donors = 0.4 + 0.2j + 0.18 * np.exp(0.4j) * np.array([-1, -0.3, 0.3, 1, 0.3, -0.3])
    pictures = np.full((2, SIZE, SIZE), [[[160]], [[60]]], np.uint8)
    ends = np.rint(as_xy(to_crop_pixels(donors[[0, 3]], SIZE))).astype(int)
    cv2.line(pictures[1], *ends, 0, 2)
    picture, eye = warps.eye_grafted(pictures, np.array([own, donors]))
    assert eye == pytest.approx(own.real - 0.3j, abs=1e-6)
    x, y = np.rint(as_xy(to_crop_pixels(eye[1:3], SIZE))).astype(int).T
    assert picture[y, x].max() < 40
    assert np.abs(picture[y - 4, x] - 160.0).max() < 10
    assert (picture[SIZE // 2 :] == 160).all()


def test_a_face_with_both_eyes_shut_gives_the_others_winks(landmarker, face, monkeypatch):
    monkeypatch.setattr(Augmenter, "_blinking", lambda _, *unchanged: unchanged)
    awake = face[0], to_crop_pixels(face[1], SIZE)
    asleep = [each.copy() for each in awake]
    for eye in markup.EYES:
        warps.close_eye(asleep[0], asleep[1][eye], 1)
    rows = zip((awake, asleep), (1, 0), strict=True)
    photos = [Photo(*each, np.ones(68, bool), None, weight, 0, "") for each, weight in rows]
    data = Data(photos, [], [Scene(face[0], np.zeros((0, 4)), np.zeros(0, bool), "")])
    starts = landmarker.models.cascade.starts
    batches = LandmarkBatches(data, starts.reference, starts.shapes[[0, 3, 4]], 64, 1e-9)
    shapes = as_complex(batches(np.random.default_rng(0), 200).shapes.numpy())
    shut = (markup.eye_openings(shapes) < 0.1).sum(1)
    assert shut.max() == 1
    assert 0.03 < shut.mean() < 0.15
