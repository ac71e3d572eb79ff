import json
from contextlib import closing

import cv2
import numpy as np
import pytest
from scenes import apart, scene, shape_of, write_labelled

from face_landmarks_ros.cli.main import main
from face_landmarks_ros.core import markup
from face_landmarks_ros.evaluation import clips
from face_landmarks_ros.media.video import Video, VideoWriter


@pytest.fixture
def run(capsys):
    def command(*arguments):
        status = main([str(each) for each in arguments])
        return status, *capsys.readouterr()

    return command


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def write_clip(path):
    with closing(VideoWriter(path, 15)) as writer:
        for frame in list(clips.demo_clip())[:12]:
            writer.write(frame)


def test_detect_prints_the_librarys_result_and_draws_it(run, tmp_path, landmarker, astronaut):
    cv2.imwrite(str(tmp_path / "a.png"), astronaut.image)
    status, output, _ = run("detect", tmp_path / "a.png", "--draw", tmp_path, "--candidates")
    (record,), (face,) = records(output), landmarker.detect(astronaut.image)
    assert status == 0
    assert apart(record["faces"][0]["points"], face.points) < 0.01
    assert record["faces"][0]["pose"]["angles"] == pytest.approx(face.pose.angles, abs=0.01)
    assert len(record["faces"][0]["candidates"]) == 5
    x, y = np.rint(face.points[8]).astype(int)
    _, green, red = cv2.imread(str(tmp_path / "a.landmarks.jpg"))[y, x].astype(int)
    assert green > red + 15
    assert len(records(run("detect", tmp_path)[1])) == 1  # the drawing is no input


def test_bad_files_are_named_and_set_the_status_but_do_not_stop_the_batch(run, tmp_path, astronaut):
    for name in ("b.png", "b.jpg"):
        cv2.imwrite(str(tmp_path / name), astronaut.image)
    (tmp_path / "a.jpg").write_text("not a picture")
    (tmp_path / "a.mp4").write_text("not a video")
    (tmp_path / "c.png").touch()
    status, output, errors = run(
        "detect", tmp_path / "gone.jpg", tmp_path, "--draw", tmp_path / "out"
    )
    assert status == 1
    assert [len(record["faces"]) for record in records(output)] == [1, 1]
    assert len(list((tmp_path / "out").iterdir())) == 2
    causes = [
        "gone.jpg: No such",
        "a.jpg: the image is damaged",
        "a.mp4: not a video",
        "c.png: the file is empty",
    ]
    assert all(cause in line for cause, line in zip(causes, errors.splitlines(), strict=True))


def test_detect_tracks_through_a_video(run, tmp_path, astronaut):
    write_clip(tmp_path / "clip.mp4")
    status, output, _ = run("detect", tmp_path / "clip.mp4", "--draw", tmp_path)
    assert status == 0
    assert [(r["frame"], [f["id"] for f in r["faces"]]) for r in records(output)] == [
        (n, [0]) for n in range(12)
    ]
    assert records(output)[3]["stamp"] == 0.2
    assert len(list(Video(tmp_path / "clip.landmarks.mp4"))) == 12


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        (("--starts", 9), "starts must be"),
        (("--model", "nowhere"), "nowhere"),
        (("--provider", "tensorrt"), "Tensorrt"),
    ],
)
def test_a_wrong_setting_is_one_line(run, tmp_path, astronaut, option, cause):
    for name in ("a.png", "b.png"):
        cv2.imwrite(str(tmp_path / name), astronaut.image)
    status, output, errors = run("detect", tmp_path, *option)
    assert (status, output, len(errors.splitlines())) == (1, "", 1)
    assert cause in errors


def test_evaluate_measures_a_known_error_and_a_miss(run, tmp_path, landmarker, astronaut):
    pytest.importorskip("matplotlib")
    shape = shape_of(landmarker.detect(astronaut.image)[0])
    folder = tmp_path / "_$set$"
    write_labelled(folder / "found", astronaut.image, shape + 0.04 * markup.eye_distance(shape))
    write_labelled(folder / "missed", scene(), shape)
    (folder / "broken.pts").write_text("1 2")
    status, output, errors = run("evaluate", folder, "--json", "--plot", tmp_path / "curve.png")
    figures = json.loads(output)[folder.name]
    assert status == 1
    assert "broken.pts" in errors
    expected = {"faces": 2, "found": 50, "nme": 4, "failures": 50, "auc": 25, "me68_under_10": 50}
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=0.01)
    assert cv2.imread(str(tmp_path / "curve.png")).std() > 10
    assert "failures" in run("evaluate", folder, "--condition", "rolled")[1]


def test_the_ablations_default_is_the_real_pipeline(run, tmp_path, landmarker, astronaut):
    write_labelled(tmp_path / "a", astronaut.image, shape_of(landmarker.detect(astronaut.image)[0]))
    status, output, _ = run("evaluate", tmp_path, "--ablation", "--json")
    figures = json.loads(output)
    assert status == 0
    assert figures["clean nme"]["default"] < 0.01 < figures["clean nme"]["local detectors alone"]
    assert figures["occluded nme"]["default"] > 0.1
    assert len(figures["rolled failures"]) == 8


def test_a_video_that_is_cut_short_gives_its_frames_and_an_error(run, tmp_path, astronaut):
    path = tmp_path / "clip.avi"
    with closing(VideoWriter(path, 15)) as writer:
        for frame in clips.demo_clip():
            writer.write(frame)
    assert run("detect", path)[0] == 0
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    status, output, errors = run("detect", path)
    assert status == 1
    assert len(records(output)) > 20
    assert "of 10.0 s" in errors


def test_evaluate_counts_true_missed_and_false_finds(run, tmp_path, astronaut):
    cv2.imwrite(str(tmp_path / "a.png"), astronaut.image)
    (tmp_path / "boxes.txt").write_text("a.png\n3\n178 62 94 116\n0 0 50 60\n400 0 10 12\n")
    listed, unlisted = (
        json.loads(run("evaluate", tmp_path, "--json", "--finds", *boxes)[1])["all"]
        for boxes in ([tmp_path / "boxes.txt"], [])
    )
    assert (listed["faces"], listed["recall"], listed["false_finds"]) == (2, 50, 0)
    assert unlisted["false_finds"] == 1
