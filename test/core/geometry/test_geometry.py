import cmath

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from face_landmarks_ros.core.arrays import as_complex, as_xy
from face_landmarks_ros.core.geometry import markup, pixels, regions, rotations

places = st.builds(complex, st.floats(-500, 2000), st.floats(-500, 2000))
turns = st.builds(cmath.rect, st.floats(10, 400), st.floats(-3.1, 3.1))


@pytest.fixture(scope="module")
def starts(landmarker):
    return landmarker.models.cascade.starts


@given(places, turns)
def test_a_level_roi_follows_a_similarity_of_its_shape(starts, centre, axis):
    shape = starts.shapes[1]
    own_centre, own_axis = regions.aligned_rois(shape, starts.reference)
    moved = regions.aligned_rois(centre + axis * shape, starts.reference)
    assert moved == pytest.approx([centre + axis * own_centre, axis * own_axis], abs=0.02)


@given(places, turns)
def test_normalising_removes_a_similarity_and_reports_its_roll(starts, centre, axis):
    plain, own_turn = regions.normalised(starts.shapes, starts.reference)
    moved, turn = regions.normalised(centre + axis * starts.shapes, starts.reference)
    assert moved == pytest.approx(plain, abs=1e-4)
    assert np.angle(turn / (own_turn * axis)) == pytest.approx(0, abs=1e-4)


@given(places, turns, places)
def test_roi_coordinates_lead_back_to_the_image(centre, axis, point):
    roi = np.array([centre, axis])
    inside = regions.to_roi(np.array([point]), roi)
    assert regions.to_image(inside, roi) == pytest.approx([point], abs=1e-6)


def test_mirroring_keeps_the_symmetric_mean_shape_and_undoes_itself(starts):
    assert sorted(markup.MIRROR) == list(range(68))
    assert markup.mirrored(starts.reference) == pytest.approx(starts.reference, abs=1e-4)
    assert np.array_equal(markup.mirrored(markup.mirrored(starts.shapes)), starts.shapes)
    assert starts.reference[36].real < starts.reference[39].real < 0 < starts.reference[42].real


def test_overlaps_are_intersection_over_union():
    boxes = np.array([[0, 0, 2, 2], [1, 0, 3, 2], [5, 5, 6, 6]], float)
    assert regions.overlaps(boxes[:1], boxes)[0] == pytest.approx([1, 1 / 3, 0])


@given(st.builds(complex, st.floats(-0.5, 0.5), st.floats(-0.5, 0.5)), turns)
def test_a_crop_shows_a_spot_where_its_roi_says(place, axis):
    spot = 401.3 + 298.6j
    rows, columns = np.indices((600, 800))
    image = 255 * np.exp(-((np.abs(columns + 1j * rows - spot) / (0.12 * abs(axis))) ** 2))
    crop = pixels.crop(np.rint(image).astype(np.uint8), np.array([spot - axis * place, axis]), 64)
    rows, columns = np.indices(crop.shape)
    found = np.average(columns + 1j * rows, weights=crop)
    assert abs(found - pixels.to_crop_pixels(np.array(place), 64)) < 0.1


@pytest.mark.parametrize("half_side", [100, 190, 333])
def test_a_large_face_is_scaled_down_without_aliasing(half_side):
    stripes = np.tile(np.array([0, 255], np.uint8), (1000, 500))
    crop = pixels.crop(stripes, np.array([500 + 500j, half_side * cmath.exp(0.1j)]), 96)
    assert np.ptp(crop) <= 2


@given(places, turns)
def test_a_crop_is_black_just_where_it_leaves_the_image(centre, axis):
    roi = np.array([centre, axis])
    crop = pixels.crop(np.full((480, 640, 3), 200, np.uint8), roi, 32)
    rows, columns = np.indices(crop.shape)
    source = regions.to_image(pixels.from_crop_pixels(columns + 1j * rows, 32), roi)
    depth = np.minimum(
        np.minimum(source.real, 639 - source.real), np.minimum(source.imag, 479 - source.imag)
    )
    border = abs(axis) / 4 + 2
    assert (crop[depth > border] == 200).all()
    assert (crop[depth < -border] == 0).all()


@given(st.floats(-170, 170), st.floats(-85, 85), st.floats(-170, 170))
def test_angles_survive_their_rotation(pitch, yaw, roll):
    angles = np.array([pitch, yaw, roll])
    assert rotations.to_angles(rotations.from_angles(angles)) == pytest.approx(angles, abs=1e-6)


def test_the_two_forms_of_a_point_agree():
    assert as_complex([[1, 2], [3, 4]]).tolist() == [1 + 2j, 3 + 4j]
    assert as_xy(np.array([1 + 2j])).tolist() == [[1, 2]]
