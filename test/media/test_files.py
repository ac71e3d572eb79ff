import io
import os
import struct

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from face_landmarks_ros import InputError
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, find_files, read_image, write_file
from face_landmarks_ros.media.pictures import decode_picture

PHOTO = cv2.resize(np.random.default_rng(0).integers(0, 256, (2, 3, 3), np.uint8), (96, 64))


def save(path, **options):
    if path.suffix == ".heic":
        pytest.importorskip("pillow_heif").register_heif_opener()
    if path.suffix.lower() not in Image.registered_extensions():
        pytest.skip(f"this Pillow does not know {path.suffix}")
    Image.fromarray(PHOTO[..., ::-1]).save(path, quality=98, **options)
    return path


def names(folder, on_error=pytest.fail):
    return [str(path.relative_to(folder)) for path in find_files(folder, IMAGE_SUFFIXES, on_error)]


@pytest.mark.parametrize(
    "suffix", [".JPG", ".jfif", ".png", ".webp", ".gif", ".avif", ".heic", ".bmp", ".ppm", ".jp2"]
)
def test_pictures_as_people_save_them_are_found_and_read(tmp_path, suffix):
    path = save(tmp_path / f"Téléphone 1{suffix}")
    assert names(tmp_path) == [path.name]
    assert np.abs(read_image(path).astype(int) - PHOTO).mean() < 4


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".avif"])
def test_a_picture_is_turned_as_its_exif_data_says(tmp_path, suffix, orientation):
    shown = Image.fromarray(PHOTO)
    shown.getexif()[0x0112] = orientation
    path = tmp_path / f"a{suffix}"
    save(path, exif=shown.getexif().tobytes(), compression="jpeg" if suffix == ".tif" else None)
    assert np.abs(read_image(path).astype(int) - ImageOps.exif_transpose(shown)).mean() < 4


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("pixels", [PHOTO, PHOTO[..., 1]], ids=["colour", "grey"])
@pytest.mark.parametrize("white", [1023, 65535])
def test_16_bit_pictures_are_scaled_by_the_bits_that_they_use(tmp_path, suffix, pixels, white):
    cv2.imwrite(str(tmp_path / f"a{suffix}"), np.rint(pixels / 255 * white).astype(np.uint16))
    assert np.array_equal(read_image(tmp_path / f"a{suffix}"), pixels)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_alpha_is_dropped(tmp_path, suffix):
    cv2.imwrite(str(tmp_path / f"a{suffix}"), cv2.cvtColor(PHOTO, cv2.COLOR_BGR2BGRA))
    assert np.array_equal(read_image(tmp_path / f"a{suffix}"), PHOTO)


def test_an_animated_webp_gives_its_first_picture(tmp_path):
    path = save(tmp_path / "a.webp", save_all=True, append_images=[Image.new("RGB", (96, 64))])
    assert np.abs(read_image(path).astype(int) - PHOTO).mean() < 4


@pytest.mark.parametrize("side", [12_000, 16_384])
def test_a_tiny_file_that_claims_a_huge_size_is_refused_undecoded(side):
    file = io.BytesIO()
    Image.new("RGB", (1, 1)).save(file, "WEBP", lossless=True)
    data = bytearray(file.getvalue())
    data[21:25] = struct.pack("<I", (side - 1) << 14 | side - 1)
    with pytest.raises(InputError, match="limit"):
        decode_picture(bytes(data))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP"])
@given(st.floats(0, 0.9))
def test_a_picture_that_is_cut_short_is_refused(kind, share):
    file = io.BytesIO()
    Image.fromarray(PHOTO).save(file, kind)
    with pytest.raises(InputError):
        decode_picture(file.getvalue()[: int(share * file.tell())])


def test_files_come_in_numeric_order_without_hidden_ones(tmp_path):
    for name in ("f10.jpg", "f2.jpg", "._f2.jpg", "notes.txt"):
        (tmp_path / name).touch()
    assert names(tmp_path) == ["f2.jpg", "f10.jpg"]


def test_linked_folders_are_searched_once_and_a_broken_link_is_named(tmp_path):
    for name in ("here/own/deep/a.jpg", "there/b.jpg", "beside.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    links = {"alias": "own/deep", "away": "../there", "own/loop": "..", "up": "..", "gone": "no"}
    for name, target in (links | {"itself": "itself"}).items():
        (tmp_path / "here" / name).symlink_to(target)
    problems = []
    assert names(tmp_path / "here", problems.append) == ["away/b.jpg", "own/deep/a.jpg"]
    assert [str(each).split(":")[0] for each in problems] == [
        f"{tmp_path}/here/{name}" for name in ("gone", "itself")
    ]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may list any folder")
def test_a_folder_that_cannot_be_listed_is_named(tmp_path):
    (tmp_path / "locked").mkdir(0)
    problems = []
    names(tmp_path, problems.append)
    (tmp_path / "locked").rmdir()
    assert list(map(str, problems)) == [f"{tmp_path}/locked: Permission denied"]


def test_writing_goes_through_a_link_and_into_a_pipe(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write_file(tmp_path / "link", b"new")
    assert (tmp_path / "real").read_bytes() == b"new"
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_file(tmp_path / "pipe", b"new")
    assert os.read(reader, 9) == b"new"
    os.close(reader)
