import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import pts_text

from face_landmarks_ros import InputError
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, find_files, read_image
from face_landmarks_ros.media.labels import read_angles, read_box_list, read_labelled, read_pts

SHAPE = np.arange(68) * (1 + 0.5j)
CLEAN = pts_text(SHAPE)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("labels") / "café 1.pts"


@given(
    st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    st.sampled_from([" ", "\t", "   "]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from([slice(None), slice(3, -1), slice(2, None)]),
)
def test_a_pts_file_as_people_save_it_counts_from_one(path, ending, gap, encoding, lines):
    text = ending.join(CLEAN.replace(" ", gap).splitlines()[lines])
    path.write_bytes(text.encode(encoding))
    assert read_pts(path) == pytest.approx(SHAPE)


@given(st.binary(max_size=200))
def test_anything_else_is_refused_by_name(path, data):
    path.write_bytes(data)
    with pytest.raises(InputError, match="café 1"):
        read_pts(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (pts_text(SHAPE[:5]), "5 points, not 68"),
        (CLEAN.replace("2.000 1.500", "2,000 1,500"), "line 5"),
        (pts_text(0 * SHAPE), "distinct"),
    ],
)
def test_a_wrong_pts_file_is_refused_with_its_cause(path, text, cause):
    path.write_text(text)
    with pytest.raises(InputError, match=cause):
        read_pts(path)


def test_labels_must_lie_on_a_picture(tmp_path):
    label, picture = tmp_path / "a.pts", tmp_path / "a.png"
    label.write_text(pts_text(SHAPE + 500))
    cv2.imwrite(str(picture), np.zeros((90, 90), np.uint8))
    with pytest.raises(InputError, match="off the 90x90"):
        read_labelled(label, picture)
    with pytest.raises(InputError, match="no picture"):
        read_labelled(label, None)


def test_a_box_list_gives_each_pictures_boxes(tmp_path):
    path = tmp_path / "boxes.txt"
    path.write_text("a b.JPG\n2\n1 2 3 4 0 0 0 1 0 0 \n5 6 7 8\nc.jpg\n0\n0 0 0 0 0 0 0 0 0 0\n")
    boxes = read_box_list(path)
    assert boxes["a b.JPG"][:, [0, 3, 7]].tolist() == [[1, 4, 1], [5, 8, 0]]
    assert boxes["c.jpg"].shape == (0, 10)
    path.write_text("a.jpg\n1\n1 2 x 4\n")
    with pytest.raises(InputError, match="line 3"):
        read_box_list(path)


def test_angles_are_read_by_column_name(tmp_path):
    assert read_angles(tmp_path) == {}
    (tmp_path / "faces.csv").write_text("\ufeffyaw,name,roll,pitch\r\n2,a,3,1\r\n")
    assert read_angles(tmp_path)["a"].tolist() == [1, 2, 3]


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
