from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from face_landmarks_ros import Camera
from face_landmarks_ros.media.calibration import read_calibration


def info(roi=(0, 0, 0), **changes):
    fields = {
        "width": 640,
        "height": 480,
        "binning_x": 0,
        "binning_y": 0,
        "distortion_model": "plumb_bob",
        "d": [],
        "k": [500, 0, 309.5, 0, 500, 249.5, 0, 0, 1],
        "p": [450, 0, 305, 0, 0, 450, 245, 0, 0, 0, 1, 0],
        "roi": SimpleNamespace(x_offset=roi[0], y_offset=0, width=roi[1], height=roi[2]),
    }
    return SimpleNamespace(**fields | changes)


def read(message, width, height):
    return read_calibration(message, width, height, rectified=False)


def test_a_rectified_or_cropped_image_takes_its_own_part_of_the_calibration():
    assert read_calibration(info(), 640, 480, rectified=True) == (Camera(450, 450, 305, 245), "")
    fisheye = info((100, 320, 240), d=[0.1, 0, 0, 0], distortion_model="equidistant")
    assert read(fisheye, 320, 240) == (Camera(500, 500, 209.5, 249.5, (0.1, 0, 0, 0), True), "")


def test_another_aspect_ratio_is_not_stretched_and_the_assumption_is_stated():
    camera, caveat = read(info(), 1280, 720)
    assert camera == Camera(1000, 1000, 619.5, 379.5)
    assert "640x480 pixels, and the frames have 1280x720; assuming" in caveat


@given(st.integers(100, 4000), st.integers(100, 4000))
def test_square_pixels_stay_square(width, height):
    camera, caveat = read(info(), width, height)
    if height > width:
        assert camera is None
        assert "turned" in caveat
    else:
        assert camera.fx == pytest.approx(camera.fy, rel=0.011)


def test_unequal_binning_and_oblong_pixels_are_stretched():
    assert read(info(binning_x=2), 320, 480) == (Camera(250, 500, 154.5, 249.5), "")
    camera, caveat = read(info(width=720, k=[562.5, 0, 359.5, 0, 500, 239.5, 0, 0, 1]), 640, 480)
    assert (camera.fx, camera.fy, caveat) == (pytest.approx(500), 500, "")
