import struct
from fractions import Fraction
from itertools import product

import av
import numpy as np
import pytest
from videos import SIZE, encode, numbered, numbers_of

from face_landmarks_ros import InputError
from face_landmarks_ros.media.video import Video, VideoWriter

RATE, COUNT = 20, 60


def played(path):
    """The moments, and the complaint that followed them."""
    moments = []
    try:
        for moment in Video(path).moments():
            moments.append(moment)
    except InputError as error:
        return moments, str(error)
    return moments, ""


@pytest.mark.parametrize(
    "name",
    ["a.mp4", "a.mov", "a.mkv", "a.avi", "a.ts", "a.flv", "a.wmv", "a.h264", "50%d: #1?.mp4"],
)
def test_an_ordinary_video_gives_every_frame_in_order_and_on_time(tmp_path, name):
    video = Video(encode(tmp_path / name, numbered(COUNT), RATE))
    moments = list(video.moments())
    assert numbers_of(video) == list(range(COUNT))
    assert [each.stamp for each in moments] == pytest.approx(np.arange(COUNT) / RATE, abs=1e-3)
    assert video.rate == pytest.approx(RATE)


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mjpeg", "mjpeg", "yuvj420p"),
        ("a.webm", "libvpx", "yuv420p"),
        ("a.mpg", "mpeg2video", "yuv420p"),
        ("a.mkv", "ffv1", "yuv420p10le"),
    ],
)
def test_other_codecs_are_read(tmp_path, name, codec, pixels):
    moments, complaint = played(encode(tmp_path / name, numbered(9), 25, codec, pixels))
    assert (numbers_of(each.image for each in moments), complaint) == (list(range(9)), "")
    assert [each.stamp for each in moments] == pytest.approx(np.arange(9) / 25)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi"])
def test_sound_that_goes_on_is_no_damage(tmp_path, name):
    moments, complaint = played(encode(tmp_path / name, numbered(20), RATE, sound=5))
    assert (len(moments), complaint) == (20, "")


def test_a_varying_rate_keeps_its_stamps(tmp_path):
    ticks = [0, 1, 2, 10, 11, 400, 401, 403]
    moments, _ = played(encode(tmp_path / "a.mp4", numbered(8), RATE, ticks=ticks))
    assert [each.stamp for each in moments] == pytest.approx(np.divide(ticks, RATE))


def test_stamps_rise_through_recordings_that_were_joined(tmp_path):
    path = encode(tmp_path / "a.ts", numbered(40), RATE)
    path.write_bytes(path.read_bytes() * 2)
    assert [each.stamp for each in played(path)[0]] == pytest.approx(np.arange(80) / RATE)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_phones_video_is_turned_and_mirrored_as_a_player_shows_it(tmp_path, turns, mirrored):
    upright = np.zeros((48, 80, 3), np.uint8)
    upright[:16, :32] = 255
    stored = np.rot90(upright[:, ::-1] if mirrored else upright, turns).copy()
    path = encode(tmp_path / "a.mp4", [stored] * 3, RATE)
    matrix = np.linalg.matrix_power([[0, 1], [-1, 0]], turns) @ np.diag([1 - 2 * mirrored, 1])
    data = bytearray(path.read_bytes())
    at = data.index(b"tkhd") + 44
    data[at : at + 20] = struct.pack(">5i", *np.insert(matrix.ravel(), 2, 0) << 16)
    path.write_bytes(data)
    assert [np.abs(each - upright.astype(int)).mean() < 3 for each in Video(path)] == [True] * 3


def test_wide_pixels_are_made_square(tmp_path):
    (frame,) = Video(encode(tmp_path / "a.mp4", numbered(1), RATE, aspect=Fraction(3, 2)))
    assert frame.shape == (SIZE[1], SIZE[0] * 3 // 2, 3)


@pytest.mark.parametrize(
    ("name", "between_frames"),
    [*product(["a.mp4", "a.mkv", "a.avi"], [False, True]), ("a.flv", False), ("a.wmv", False)],
)
def test_a_video_that_is_cut_short_gives_its_frames_and_is_named(tmp_path, name, between_frames):
    path = encode(tmp_path / name, numbered(COUNT), RATE)
    with av.open(str(path)) as container:
        start = [packet.pos for packet in container.demux()][45]
    path.write_bytes(path.read_bytes()[: start + (0 if between_frames else 99)])
    for _ in range(2):
        moments, complaint = played(path)
        assert 40 <= len(moments) <= 46
        assert f"{name}: the video is damaged or cut short" in complaint


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.wmv"])
def test_a_video_goes_on_after_a_hole_which_is_named(tmp_path, name):
    path = encode(tmp_path / name, numbered(COUNT), RATE)
    data = bytearray(path.read_bytes())
    hole = len(data) // 12
    data[4 * hole : 5 * hole] = bytes(hole)
    path.write_bytes(data)
    moments, complaint = played(path)
    assert numbers_of(each.image for each in moments[-10:]) == list(range(50, 60))
    assert np.diff([each.stamp for each in moments]).min() > 0
    assert "damaged" in complaint


@pytest.mark.parametrize("content", [b"", b"not a video" * 99])
@pytest.mark.parametrize("name", ["a.mp4", "a.h264", "a.ts"])
def test_what_is_no_video_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        list(Video(tmp_path / name))


@pytest.mark.parametrize(("width", "height"), [(64, 48), (65, 47), (1, 1)])
def test_what_we_write_is_what_a_browser_plays(tmp_path, width, height):
    colour = np.full((height, width, 3), (40, 200, 90), np.uint8)
    with VideoWriter(tmp_path / "new/a.mp4", 29.97) as writer:
        for frame in (colour, colour[..., 1], np.tile(colour, (2, 3, 1))):
            writer.write(frame)
    with av.open(str(tmp_path / "new/a.mp4")) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
        assert (codec.width, codec.height) == (width + width % 2, height + height % 2)
    data = (tmp_path / "new/a.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")  # it plays while it downloads
    video = Video(tmp_path / "new/a.mp4")
    corners = np.array([frame[-1, -1] for frame in video])
    assert corners == pytest.approx(np.array([(40, 200, 90), [200] * 3, (40, 200, 90)]), abs=5)
    assert video.rate == pytest.approx(29.97, abs=0.01)


def test_a_written_video_keeps_pauses_but_not_the_jumps_of_a_clock(tmp_path):
    with VideoWriter(tmp_path / "a.mp4", 10) as writer:
        for frame, stamp in zip(numbered(6), [50, 50.1, 52, 52, 1e9, 3], strict=True):
            writer.write(frame, stamp)
    stamps = [each.stamp for each in played(tmp_path / "a.mp4")[0]]
    assert stamps == pytest.approx([0, 0.1, 2, 2, 2.1, 2.2], abs=1e-3)
