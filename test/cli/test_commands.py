import csv
import json
import signal
import subprocess
import sys
from contextlib import closing
from functools import partial

import cv2
import numpy as np
import pytest
from scenes import apart, scene, shape_of, write_labelled

from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.evaluation import clips
from face_landmarks_ros.media.video import Video, VideoWriter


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
    assert len(record["faces"][0]["candidates"]) == 1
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
    assert len(figures["rolled failures"]) == 10


def test_the_table_of_covers_shows_what_the_memory_adds(run, tmp_path, astronaut):
    for name, frame in (("face", scene((astronaut, 160 + 120j, 120), size=(320, 240))), ("no", 0)):
        with VideoWriter(tmp_path / f"{name}.mp4", 10) as writer:
            for _ in range(10):
                writer.write(np.zeros((240, 320, 3), np.uint8) + frame)
    status, output, _ = run("evaluate", tmp_path / "face.mp4", "--covers", "--json")
    figures = json.loads(output)
    assert (status, len(figures), figures["filmed"]["frames"]) == (0, 8, 15)
    assert figures["filmed"]["default"] < 0.8 * figures["filmed"]["no prior, no memory"]
    assert any(column["default"] != column["Gaussian prior"] for column in figures.values())
    assert "no video shows a face" in run("evaluate", tmp_path / "no.mp4", "--covers")[2]


def test_evaluate_counts_true_missed_and_false_finds(run, tmp_path, astronaut):
    cv2.imwrite(str(tmp_path / "a.png"), astronaut.image)
    (tmp_path / "boxes.txt").write_text("a.png\n3\n178 62 94 116\n0 0 50 60\n400 0 10 12\n")
    listed, unlisted = (
        json.loads(run("evaluate", tmp_path, "--json", "--finds", *boxes)[1])["all"]
        for boxes in ([tmp_path / "boxes.txt"], [])
    )
    assert (listed["faces"], listed["recall"], listed["false_finds"]) == (2, 50, 0)
    assert unlisted["false_finds"] == 1


def test_csv_has_the_json_values_and_no_formula(run, tmp_path, monkeypatch, astronaut):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("=1+1, a.png", astronaut.image)
    (face,) = records(run("detect", ".")[1])[0]["faces"]
    (row,) = csv.DictReader(run("detect", ".", "--format", "csv")[1].splitlines())
    assert row["source"] == "./=1+1, a.png"
    values = [float(row[key]) for key in ("x67", "y67", "confidence67", "yaw", "bottom")]
    angles = face["pose"]["angles"]
    assert values == [*face["points"][67], face["confidence"][67], angles[1], face["box"][3]]


def test_pts_files_are_labels_again_and_replace_nobodys(run, tmp_path, astronaut):
    cv2.imwrite(str(tmp_path / "a.b.png"), clips.crowd(astronaut, 2, clips.VGA))
    assert [run("detect", tmp_path, "--pts", tmp_path)[0] for _ in range(2)] == [0, 0]
    figures = json.loads(run("evaluate", tmp_path, "--json")[1])[tmp_path.name]
    assert (figures["faces"], figures["nme"]) == (2, pytest.approx(0, abs=0.01))
    (tmp_path / "a.b.pts").write_text("corrected")
    status, _, errors = run("detect", tmp_path, "--pts", tmp_path)
    assert (status, (tmp_path / "a.b.pts").read_text()) == (1, "corrected")
    assert "a.b.pts exists" in errors


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_what_it_has_written(tmp_path, astronaut, stop):
    with closing(VideoWriter(tmp_path / "clip.mp4", 30)) as writer:
        for frame in clips.demo_clip():
            writer.write(frame)
    command = [sys.executable, "-m", "face_landmarks_ros", "detect", tmp_path, "--draw", tmp_path]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        lines = [process.stdout.readline() for _ in range(10)]  # the rest fill the pipe
        process.send_signal(stop)
        lines += process.stdout.readlines()
    assert process.returncode == 130
    assert [each["frame"] for each in records("".join(lines))] == list(range(len(lines)))
    assert len(lines) < 150
    assert len(lines) - len(list(Video(tmp_path / "clip.landmarks.mp4"))) in (0, 1)


def test_evaluate_reports_points_rounds_boxes_and_conditions(run, tmp_path, landmarker, astronaut):
    shape = shape_of(landmarker.detect(astronaut.image)[0]).copy()
    shape[8] += 0.1 * abs(np.diff(markup.pupils(shape))[0])
    write_labelled(tmp_path / "a", astronaut.image, shape)

    def figures(*options):
        return json.loads(run("evaluate", tmp_path, "--json", *options)[1])

    points = figures("--points")[tmp_path.name]
    assert [points["point 7"], points["point 8"]] == pytest.approx([0, 10], abs=0.02)
    rounds = figures("--rounds")
    assert rounds["10% noise"]["round 0"] > 10 > 5 * rounds["own start"]["round 1"]
    assert rounds["10% noise"]["round 3"] < rounds["10% noise"]["round 0"]
    assert figures("--box-error", 10)[tmp_path.name]["nme"] < 1.5
    masked = figures("--condition", "masked")[tmp_path.name]
    assert masked["confidence_covered"] < masked["confidence_visible"]
    for condition in ("32-in-vga", "48-in-1080p", "overflowing"):
        assert figures("--condition", condition)[tmp_path.name]["nme"] < 5
