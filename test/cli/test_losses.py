"""Nothing that the command is given, or is asked to write, goes missing without a word."""

import json
import os
import resource
import subprocess
import sys

import cv2
import pytest
from PIL import Image
from scenes import shape_of, write_labelled
from videos import encode, numbered

from face_landmarks_ros.media.video import Video

COMMAND = [sys.executable, "-m", "face_landmarks_ros"]


def on_a_full_disk(room, *arguments, stdout=subprocess.PIPE):
    """Run the command so that no file can grow past ``room`` bytes."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    command = [*COMMAND, *arguments]
    done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, preexec_fn=limit)
    return done.returncode, done.stderr.decode().splitlines()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_full_disk_is_named_and_leaves_what_was_there(run, tmp_path, astronaut):
    source, out = tmp_path / "in", tmp_path / "out"
    source.mkdir()
    cv2.imwrite(str(source / "a.png"), astronaut.image)
    encode(source / "long.mp4", numbered(10) * 30, 20)  # fails on the way
    encode(source / "short.mp4", numbered(2), 20)  # fails as it is closed
    assert run("detect", source, "--draw", out, "--pts", out)[0] == 0
    before = contents(out)
    status, errors = on_a_full_disk(500, "detect", source, "--draw", out)
    drawn = ["a.landmarks.jpg", "long.landmarks.mp4", "short.landmarks.mp4"]
    assert status == 1
    for name, line in zip(drawn, errors, strict=True):
        assert f"{name}: cannot be written: File too large" in line
    assert on_a_full_disk(500, "detect", source / "a.png", "--pts", out) == (0, [])
    assert contents(out) == before
    status, (error,) = on_a_full_disk(500, "detect", source / "a.png", "--pts", tmp_path)
    assert (status, contents(tmp_path)) == (1, {})
    assert "a.pts: cannot be written" in error


def test_a_plot_or_table_that_cannot_be_written_is_named(run, tmp_path, landmarker, astronaut):
    pytest.importorskip("matplotlib")
    write_labelled(tmp_path / "a", astronaut.image, shape_of(landmarker.detect(astronaut.image)[0]))
    arguments = "evaluate", tmp_path, "--plot", tmp_path / "curve.svg"
    assert run(*arguments)[0] == 0
    before = contents(tmp_path)
    status, (error,) = on_a_full_disk(500, *arguments)
    assert (status, contents(tmp_path)) == (1, before)
    assert "curve.svg: cannot be written" in error
    with (tmp_path / "table").open("wb") as table:
        status, errors = on_a_full_disk(20, "evaluate", tmp_path, stdout=table)
    assert status == 1
    assert errors == ["face-landmarks: error: standard output cannot be written: File too large"]


@pytest.mark.parametrize(("draw", "status"), [(False, 0), (True, 1)])
def test_a_reader_that_leaves_is_an_error_only_if_files_go_unwritten(tmp_path, draw, status):
    clip = encode(tmp_path / "a.mp4", numbered(9), 20)
    command = [*COMMAND, "detect", clip, *["--draw", tmp_path] * draw]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert len(process.stderr.readlines()) == status
    assert (process.returncode, list(contents(tmp_path))) == (status, ["a.mp4"])


def test_a_damaged_video_is_named_and_drawn_as_far_as_it_goes(run, tmp_path):
    path = encode(tmp_path / "a.mp4", numbered(60), 20)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
    status, output, errors = run("detect", path, "--draw", tmp_path)
    assert status == 1
    assert len(list(Video(tmp_path / "a.landmarks.mp4"))) == len(output.splitlines()) > 40
    assert "a.mp4: the video is damaged or cut short near 2." in errors


def test_what_a_folder_holds_is_read_or_named(run, tmp_path):
    frames = [Image.fromarray(each) for each in numbered(3)]
    frames[0].save(tmp_path / "moving.gif", save_all=True, append_images=frames[1:], duration=100)
    frames[0].save(tmp_path / "still.gif")
    frames[0].save(tmp_path / "raw.nef", "TIFF")
    (tmp_path / "unmounted").symlink_to("gone")
    status, output, errors = run("detect", tmp_path)
    assert [json.loads(line).get("stamp") for line in output.splitlines()] == [0, 0.1, 0.2, None]
    assert (status, len(errors.splitlines())) == (1, 2)
    assert "unmounted: a link" in errors
    assert "raw.nef: .nef pictures are not read" in errors
    encode(tmp_path / "clip.mp4", numbered(1), 20)
    status, _, errors = run("evaluate", tmp_path, "--finds")
    assert status == 1
    assert all(name in errors for name in ("unmounted", "raw.nef", "clip.mp4"))


def test_a_photo_does_not_import_pyav(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), numbered(1)[0])
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "detect", tmp_path / "a.png"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    modules = {line.rpartition("|")[2].strip() for line in lines}
    assert {"av", "cv2"} & modules == {"cv2"}


def test_a_name_in_another_encoding_is_printed_as_it_is(tmp_path, astronaut):
    (tmp_path / os.fsdecode(b"caf\xe9.png")).write_bytes(cv2.imencode(".png", astronaut.image)[1])
    strict = os.environ | {"PYTHONIOENCODING": "utf-8:strict"}
    output = subprocess.check_output([*COMMAND, "detect", tmp_path, "--format", "csv"], env=strict)
    assert b"caf\xe9.png," in output
