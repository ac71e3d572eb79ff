import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import ENCODINGS, apart, encoded

from face_landmarks_ros import InputError
from face_landmarks_ros.core.geometry.pixels import crop, pixels_of
from face_landmarks_ros.media.bit_depth import HeldRange
from face_landmarks_ros.media.encodings import read_frame, view_frame


@pytest.fixture(scope="module")
def photo(astronaut):
    return astronaut.image[:300, 60:400]


@pytest.mark.parametrize("padding", [0, 7])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_clean_frames_points_and_colours(
    landmarker, photo, encoding, padding
):
    message = encoded(photo, encoding, padding=padding)
    (face,) = landmarker.detect(read_frame(message))
    # Bayer and YUV change the grey values, so the points move as they do for a shift of one
    # pixel. The limit is 1% of this face's eye distance.
    lossy = encoding.startswith(("bayer", "nv")) or "y" in encoding
    assert apart(face.points, landmarker.detect(photo)[0].points) < (0.6 if lossy else 0.02)
    colour = read_frame(message, colour=True)
    is_grey = encoding.startswith("mono") or encoding.endswith("C1")
    expected = cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY) if is_grey else photo
    assert np.abs(colour.astype(int) - expected).mean() < 3


@pytest.mark.parametrize("encoding", ["rgb8", "rgba8", "yuyv", "uyvy", "nv12", "mono8"])
def test_the_tracker_gets_a_frame_in_place_and_reads_the_same_grey(photo, encoding):
    message = encoded(photo, encoding, padding=4)
    viewed = view_frame(message, HeldRange())
    assert np.shares_memory(pixels_of(viewed), np.frombuffer(message.data, np.uint8))
    for roi in np.array([[150 + 140j, 40], [151 + 140j, 40.5], [20 + 31j, 90j]]):
        assert np.array_equal(crop(viewed, roi, 64), crop(read_frame(message), roi, 64))


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("big_endian", [False, True])
def test_mono16_of_any_depth_and_byte_order_is_the_grey_picture(photo, bits, big_endian):
    frame = read_frame(encoded(photo, "mono16", bits=bits, big_endian=big_endian))
    assert np.array_equal(frame, cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY))


@given(
    st.sampled_from([*ENCODINGS, "32FC1", ""]),
    *[st.integers(0, 9)] * 2,
    st.integers(0, 80),
    st.integers(0, 700),
    st.booleans(),
)
def test_any_message_is_read_or_refused(encoding, width, height, step, length, colour):
    fields = {"width": width, "height": height, "step": step, "is_bigendian": 0}
    message = SimpleNamespace(encoding=encoding, data=bytes(length), **fields)
    try:
        frame = read_frame(message, colour=colour)
    except InputError:
        return
    assert (frame.shape[:2], frame.dtype) == ((height, width), np.uint8)


def compressed(data):
    return SimpleNamespace(format="jpeg", data=data)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@given(share=st.floats(0, 0.98))
def test_a_compressed_frame_that_is_cut_short_is_refused(photo, suffix, share):
    data = cv2.imencode(suffix, photo)[1].tobytes()
    assert read_frame(compressed(data + bytes(9))).shape == photo.shape[:2]
    with pytest.raises(InputError, match=r"damaged|neither JPEG nor PNG"):
        read_frame(compressed(data[: int(share * len(data))]))


def test_a_huge_compressed_frame_is_refused_by_its_header(photo):
    png, jpeg = (bytearray(cv2.imencode(suffix, photo)[1]) for suffix in (".png", ".jpg"))
    struct.pack_into(">II", png, 16, 30000, 20000)
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 20000, 30000)
    for data in (png, jpeg):
        with pytest.raises(InputError, match="30000x20000 pixels; the limit"):
            read_frame(compressed(data))
