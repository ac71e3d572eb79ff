import json
import unicodedata

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import pts_text

from face_landmarks_ros import InputError
from face_landmarks_ros.core.arrays import as_xy
from face_landmarks_ros.labels.extras import read_points_3d, read_table
from face_landmarks_ros.labels.pts import read_pts
from face_landmarks_ros.labels.samples import read_samples
from face_landmarks_ros.labels.wider import read_box_list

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


def test_a_box_list_gives_each_pictures_boxes(tmp_path):
    path = tmp_path / "boxes.txt"
    path.write_text("a b.JPG\n2\n1 2 3 4 0 0 0 1 0 0 \n5 6 7 8\nc.jpg\n0\n0 0 0 0 0 0 0 0 0 0\n")
    boxes = read_box_list(path)
    assert boxes["a b.JPG"][:, [0, 3, 7]].tolist() == [[1, 4, 1], [5, 8, 0]]
    assert boxes["c.jpg"].shape == (0, 10)
    path.write_text("a.jpg\n1\n1 2 x 4\n")
    with pytest.raises(InputError, match="line 3"):
        read_box_list(path)


@pytest.mark.parametrize("delimiter", ",;\t")
def test_angles_and_covered_points_are_read_by_column_name(tmp_path, delimiter):
    assert read_table(tmp_path) == []
    text = f"\ufeffYaw, name,roll,pitch,visibility\r\n2,a.JPG,3,1,{'01' * 34}\r\n,b,,\r\n,,,,\r\n"
    (tmp_path / "faces.csv").write_text(f"{text}1,c,nan,inf".replace(",", delimiter))
    table = {name: content for _, name, content in read_table(tmp_path)}
    assert table["a.JPG"][0].tolist() == [1, 2, 3]
    assert table["a.JPG"][1].tolist() == [False, True] * 34
    assert table["b"] == table["c"] == (None, None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1 must name"),
        ("Faces\nname,pitch,yaw,roll", "line 1 must name"),
        ("name;pitch;yaw;roll\na;1;2;3\nb;1°;2;3", "line 3.*'1°'"),
        ("name,pitch,yaw,roll\na,1,5,2,5,3,5", "line 2: has more cells"),
        ("name,yaw,visibility", "line 1 must name"),
        ("name,pitch,yaw,roll,yaw", "yaw twice"),
        ("name,pitch,yaw,roll,visibility\na,1,2,3,1.10111E+67", "line 2.*make that column text"),
    ],
)
def test_a_spoiled_table_is_refused_with_its_line(tmp_path, text, cause):
    (tmp_path / "faces.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path)


def test_a_table_may_have_visibility_and_no_angles(tmp_path):
    (tmp_path / "faces.csv").write_text(f"name,visibility\na,{'01' * 34}")
    ((_, _, (angles, covered)),) = read_table(tmp_path)
    assert (angles, covered.tolist()) == (None, [False, True] * 34)


def test_an_empty_box_list_is_refused(path):
    path.write_text("\n")
    with pytest.raises(InputError, match="names no picture"):
        read_box_list(path)


def test_a_damaged_archive_of_3d_points_is_refused_by_name(tmp_path):
    (tmp_path / "points_3d.npz").write_bytes(b"PK cut short")
    with pytest.raises(InputError, match="points_3d"):
        read_points_3d(tmp_path)


def picture(path, grey=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", np.full((80, 90), grey, np.uint8))[1])


def read(source):
    problems = []
    return list(read_samples(source, problems.append)), [str(each) for each in problems]


def imglab(name, shape=SHAPE, first=0, digits=2, box=""):
    parts = [
        f"<part name='{index + first:0{digits}}' x='{x}' y='{y}'/>"
        for index, (x, y) in enumerate(as_xy(shape))
        if np.isfinite(x)
    ]
    return f"<image file='{name}'><box top='0' {box}>{''.join(sorted(parts))}</box></image>"


def dataset(*images):
    return f"<?xml version='1.0'?>\n<dataset><images>{''.join(images)}</images></dataset>"


def coco(name, order=range(68), size=(90, 80), shape=SHAPE):
    flags = [0 if index == 5 else 1 if index == 6 else 2 for index in range(68)]
    rows = np.c_[as_xy(shape) + 0.5, flags][list(order)]
    return {
        "images": [{"id": 7, "file_name": name, "width": size[0], "height": size[1]}],
        "categories": [
            {"id": 1, "name": "car"},
            {"id": 2, "name": "face", "keypoints": [str(index + 1) for index in order]},
        ],
        "annotations": [
            {"id": 1, "image_id": 7, "category_id": 1},
            {"id": 2, "image_id": 7, "category_id": 2, "keypoints": rows.ravel().tolist()},
        ],
    }


def test_a_coco_size_may_be_text(tmp_path):
    picture(tmp_path / "a.png")
    (tmp_path / "a.json").write_text(json.dumps(coco("a.png", size=("90", "80"))))
    samples, problems = read(tmp_path)
    assert (samples[0].truth[7], problems) == (pytest.approx(SHAPE[7]), [])


def test_300w_is_read_at_any_depth_and_with_names_as_systems_store_them(tmp_path):
    picture(tmp_path / "300W/01_Indoor" / unicodedata.normalize("NFD", "Zoë 1.PNG"))
    for name in ("Zoë 1.PTS", "Zoë 1_face2.pts"):
        (tmp_path / "300W/01_Indoor" / name).write_text(CLEAN)
    samples, problems = read(tmp_path)
    assert ([each.name for each in samples], problems) == (["Zoë 1"] * 2, [])
    assert samples[0].truth == pytest.approx(SHAPE)


@pytest.mark.parametrize(("first", "digits"), [(0, 2), (0, 1), (1, 1), (1, 3)])
@pytest.mark.parametrize("name", ["photos/é 1.png", "photos\\é 1.png", "C:\\Me\\photos\\É 1.PNG"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_imglab_counts_from_zero(tmp_path, first, digits, name, encoding):
    picture(tmp_path / "photos/é 1.png", 9)
    picture(tmp_path / "other/é 1.png")
    shape = np.where(np.arange(68) == 5, np.nan, SHAPE)
    text = dataset(
        imglab(name, shape, first, digits), imglab("gone.png", first=first, box="ignore='1'")
    )
    (tmp_path / "faces.XML").write_text(text, encoding)
    for source in (tmp_path, tmp_path / "faces.XML"):
        (sample,), problems = read(source)
        assert sample.truth == pytest.approx(shape, nan_ok=True)
        assert (sample.image.max(), problems) == (9, [])


@pytest.mark.parametrize("order", [range(68), sorted(range(68), key=lambda n: str(n + 1))])
def test_a_cvat_export_counts_from_the_pixels_corner(tmp_path, order):
    for subset, grey in (("Train", 9), ("Test", 0)):
        picture(tmp_path / "images" / subset / "a.png", grey)
    path = tmp_path / "annotations/person_keypoints_Train.json"
    path.parent.mkdir()
    path.write_text(json.dumps(coco("a.png", order)), "utf-8-sig")
    (sample,), problems = read(tmp_path)
    assert (sample.image.max(), problems) == (9, [])
    assert np.flatnonzero(np.isnan(sample.truth)).tolist() == [5]
    assert np.flatnonzero(sample.covered).tolist() == [6]
    assert np.delete(sample.truth, 5) == pytest.approx(np.delete(SHAPE, 5))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.pts", pts_text(SHAPE + 500), "off the 90x80"),
        ("b.pts", CLEAN, "no picture"),
        ("a.xml", dataset(imglab("b.png")), "b.png, box 1: there is no such picture"),
        ("a.xml", dataset(imglab("twin.png")), "could be"),
        ("a.xml", dataset(imglab("a.png", SHAPE + 500)), "off the 90x80"),
        ("a.xml", dataset(imglab("a.png", np.r_[SHAPE, SHAPE])), "a name from 0 to 67"),
        ("a.xml", dataset(imglab("a.png").replace("'01'", "'02'")), "part 02 twice"),
        ("a.json", json.dumps(coco("a.png", size=(80, 90))), "80x90 pixels"),
        ("a.json", json.dumps(coco("a.png")).replace("[0.5, 0.5, 2.0,", "["), "67 points"),
        ("a.json", json.dumps(coco("a.png")).replace('"image_id": 7', '"image_id": 8'), "not a"),
    ],
    ids=range(10),
)
def test_a_wrong_face_is_reported_by_file_and_left_out(tmp_path, name, text, cause):
    for each in ("a.png", "one/twin.png", "two/twin.png"):
        picture(tmp_path / each)
    (tmp_path / name).write_text(text)
    samples, (problem,) = read(tmp_path)
    assert not samples
    assert name in problem
    assert cause in problem


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "holds no .pts"),
        ({"train.xml": "", "test.xml": ""}, "name one of its label files"),
        ({"a.xml": dataset(imglab("a.png", SHAPE[:5]))}, "has 5 parts"),
        ({"a.json": json.dumps(coco("a.png", range(17)))}, "0, 17 keypoints"),
    ],
)
def test_a_wrong_source_is_refused_with_its_cause(tmp_path, files, cause):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


@pytest.mark.parametrize("suffix", [".xml", ".json"])
@given(data=st.data())
def test_a_damaged_label_file_raises_nothing_but_our_error(path, suffix, data):
    picture(path.with_name("a.png"))
    clean = {".xml": dataset(imglab("a.png")), ".json": json.dumps(coco("a.png"))}[suffix].encode()
    cut = data.draw(st.integers(0, len(clean)))
    damaged = clean[:cut] + data.draw(st.binary(max_size=3)) + clean[cut + 1 :]
    path.with_suffix(suffix).write_bytes(damaged)
    try:
        samples, problems = read(path.with_suffix(suffix))
    except InputError as error:
        samples, problems = [], [str(error)]
    assert all(each.truth.shape == (68,) for each in samples)
    assert all(path.stem in each for each in problems)


@pytest.mark.parametrize("row", ["a;1,5;-2,25;3", 'a,"1,5","-2,25",3'])
def test_angles_may_have_decimal_commas(tmp_path, row):
    (tmp_path / "faces.csv").write_text(row[1].join(["name", "pitch", "yaw", f"roll\n{row}"]))
    assert read_table(tmp_path)[0][2][0].tolist() == [1.5, -2.25, 3]


def yaws(source, names):
    """The rows that the faces get, of a table and of 3D points with these names."""
    folder = source if source.is_dir() else source.parent
    rows = [f"{name},0,{row},0" for row, name in enumerate(names)]
    (folder / "faces.csv").write_text("\n".join(["name,pitch,yaw,roll", *rows]))
    points = np.arange(len(names))[:, None, None] * np.ones((68, 3))
    np.savez(folder / "points_3d.npz", names=names, points=points)
    samples, problems = read(source)
    got = [None if each.angles is None else each.angles[1] for each in samples]
    assert got == [None if each.points_3d is None else each.points_3d[0, 0] for each in samples]
    return got, [each for each in problems if "points_3d" not in each]


@pytest.mark.parametrize(
    ("names", "rows", "cause"),
    [
        (["bert/001.jpg", "anna\\001", "p", "p_face2"], [1, 0, 2, 3], None),
        (["C:\\Me\\anna\\001.JPG", "./bert/001.pts", "p.png"], [0, 1, 2, None], None),
        (["001.jpg"], [None] * 4, "could be"),
        (["carl/001.jpg"], [None] * 4, "no labelled face is named 'carl/001.jpg'"),
        (["1"], [None] * 4, "leading zeros"),
        (["p_face3"], [None] * 4, "no labelled face"),
        (["p", "p.png"], [None] * 4, "line 3: is for"),
    ],
)
def test_a_row_goes_to_its_own_face_or_is_reported(tmp_path, names, rows, cause):
    for name in ("anna/001", "bert/001", "p"):
        picture(tmp_path / f"{name}.png")
        (tmp_path / f"{name}.pts").write_text(CLEAN)
    (tmp_path / "p_face2.pts").write_text(CLEAN)
    got, problems = yaws(tmp_path, names)
    assert got == rows
    assert [cause in each for each in problems] == [True] * bool(cause)


def test_a_table_may_serve_several_label_files(tmp_path):
    for name in ("a.png", "a.jpg", "for_testing.png"):
        picture(tmp_path / "photos" / name)
    faces = [imglab(f"photos/{name}") for name in ("a.png", "a.png", "a.jpg")]
    (tmp_path / "train.xml").write_text(dataset(*faces))
    names = ["a_face2", "a.jpg", "for_testing", "a.png"]
    assert yaws(tmp_path / "train.xml", names) == ([3, 0, 1], [])


def test_a_pts_file_between_two_pictures_is_reported_and_one_without_is_named(tmp_path, capsys):
    for name in ("x.jpg", "x.png", "y.png"):
        picture(tmp_path / name)
    (tmp_path / "x.pts").write_text(CLEAN)
    assert read(tmp_path) == ([], [f"{tmp_path}/x.pts: could be for x.jpg or x.png"])
    assert "y.png has no .pts file" in capsys.readouterr().err


def test_a_missing_picture_is_not_replaced_by_its_namesake(tmp_path):
    picture(tmp_path / "anna/001.png")
    (tmp_path / "a.xml").write_text(dataset(imglab("old/anna/001.png"), imglab("old/bert/001.png")))
    samples, (problem,) = read(tmp_path)
    assert len(samples) == 1
    assert "bert/001.png, box 1: there is no such picture" in problem


def test_a_picture_of_any_suffix_keeps_its_own_boxes(path):
    path.write_text("a.jpg\n1\n1 2 3 4\nb.odd\n1\n5 6 7 8\n0003\n0\n")
    boxes = {name: rows[:, 0].tolist() for name, rows in read_box_list(path).items()}
    assert boxes == {"a.jpg": [1], "b.odd": [5], "0003": []}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.jpg\n2\n1 2 3 4\nb.jpg\n0", "line 2: counts 2 boxes, but 1 follow"),
        ("a.jpg\n1\n1 2 3 4\n5 6 7 8", "line 2: counts 1 boxes, but 2 follow"),
        ("a.jpg\n0\n1 2 3 4", "counts 0 boxes"),
        ("a.jpg\n1 2 3 4", "line 1: expected a picture and then its count"),
        ("a.jpg\n0\na.jpg\n0", "line 3: names a.jpg a second time"),
    ],
)
def test_a_box_list_that_does_not_add_up_is_refused(path, text, cause):
    path.write_text(text)
    with pytest.raises(InputError, match=cause):
        read_box_list(path)


def test_mmposes_files_name_no_keypoints_and_flag_the_visible_ones_1(tmp_path):
    picture(tmp_path / "images/afw/a.png")
    content = coco("afw/a.png")
    content["categories"][1]["keypoints"] = []
    content["annotations"][1]["keypoints"] = np.c_[as_xy(SHAPE), [1] * 68].ravel().tolist()
    (tmp_path / "annotations").mkdir()
    (tmp_path / "annotations/face_landmarks_300w_train.json").write_text(json.dumps(content))
    (sample,), problems = read(tmp_path)
    assert (sample.truth, sample.covered, problems) == (pytest.approx(SHAPE), None, [])
