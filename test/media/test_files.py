import cv2
import numpy as np
import pytest

from face_landmarks_ros.media.files import IMAGE_SUFFIXES, find_files, read_image


def test_pictures_as_people_save_them_give_the_same_pixels(tmp_path, astronaut):
    pillow = pytest.importorskip("PIL.Image")
    photo = astronaut.image[:200]
    cv2.imwrite(str(tmp_path / "deep.png"), photo.astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "alpha.png"), cv2.cvtColor(photo, cv2.COLOR_BGR2BGRA))
    exif = pillow.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    sideways = pillow.fromarray(np.rot90(photo[..., ::-1]).copy())
    sideways.save(tmp_path / "Téléphone 1.JPG", exif=exif, quality=98, subsampling=0)
    paths = find_files(tmp_path, IMAGE_SUFFIXES)
    assert len(paths) == 3
    for path in paths:
        assert np.abs(read_image(path).astype(int) - photo).mean() < 2


def test_files_come_in_numeric_order_without_hidden_ones(tmp_path):
    for name in ("f10.jpg", "f2.jpg", "._f2.jpg", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in find_files(tmp_path, IMAGE_SUFFIXES)] == ["f2.jpg", "f10.jpg"]
