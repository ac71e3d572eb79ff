import subprocess
import sys

import cv2
import numpy as np
import pytest
from rig import listen
from scenes import apart
from sensor_msgs.msg import CompressedImage, Image
from videos import encode, numbered, numbers_of

from face_landmarks_ros.media.encodings import read_frame
from face_landmarks_ros.media.video import Video
from face_landmarks_ros.ros.messages import read_landmarks


def test_the_demo_leaves_an_annotated_clip(tmp_path, astronaut):
    command = [sys.executable, "-m", "face_landmarks_ros.ros.tools.demo", "--output", tmp_path]
    output = subprocess.check_output(command, text=True)
    assert output.count("chosen") == 1
    assert len(list(Video(tmp_path / "annotated.mp4"))) > 100
    blue, green, _ = cv2.split(cv2.imread(str(tmp_path / "annotated.jpg")).astype(int))
    assert (green - blue > 150).sum() > 68 * 5


def test_a_real_clip_at_30_hz_has_its_face_in_nearly_every_frame(ros, rig, data, landmarker):
    clip = data / "videos/one_face.wmv"
    frames, node = list(Video(clip)), rig()
    node.status(lambda facts: True)
    replay = ros.start("replay_node", source=clip, rate=30)
    ros.wait(lambda: replay.poll() == 0, "the end of the clip", 90)
    ros.spin(0.5)
    assert sum(each.height == 1 for each in node.results) >= 0.95 * len(frames)
    assert (
        apart(read_landmarks(node.results[-1])[1][0], landmarker.detect(frames[-1])[0].points) < 2
    )


def test_a_folder_is_looped_in_order_past_a_bad_file(ros, tmp_path):
    folder = tmp_path / "it's: a [folder]"
    folder.mkdir()
    for number in (1, 2, 10):
        cv2.imwrite(str(folder / f"{number}.png"), np.full((20, 30), 20 * number, np.uint8))
    (folder / "3.png").touch()
    ros.start("replay_node", source=folder, loop=True)
    frames = listen(ros, CompressedImage, "image/compressed")
    ros.wait(lambda: len(frames) > 5, "two rounds")
    assert [read_frame(each)[0, 0] for each in frames[:6]] == [20, 40, 200] * 2


@pytest.mark.parametrize("name", ["gone.mp4", "gone.jpg", "."])
def test_a_source_that_cannot_be_played_is_one_error(ros, tmp_path, name):
    with (tmp_path / "log").open("wb") as log:
        assert ros.start("replay_node", log=log, source=tmp_path / name, wait=False).wait(30) == 1
    (line,) = (tmp_path / "log").read_text().splitlines()
    assert str(tmp_path) in line


@pytest.mark.parametrize("loop", [False, True])
def test_a_damaged_video_is_played_as_far_as_it_goes_and_named_once(ros, tmp_path, loop):
    path = encode(tmp_path / "a.mp4", numbered(12), 20)
    path.write_bytes(path.read_bytes()[:-500])
    with (tmp_path / "log").open("wb") as log:
        replay = ros.start("replay_node", log=log, source=path, loop=loop)
    frames = listen(ros, Image, "image")
    ros.wait(lambda: len(frames) >= (30 if loop else 11), "the frames")
    assert numbers_of(read_frame(each, colour=True) for each in frames[:30]).count(0) == (
        3 if loop else 1
    )
    assert replay.poll() is None if loop else replay.wait(30) == 1
    (line,) = (tmp_path / "log").read_text().splitlines()
    assert "a.mp4: the video is damaged" in line


def test_the_camera_node_needs_neither_pyav_nor_pillow(ros, rig, still, tmp_path, monkeypatch):
    for name in ("av", "PIL"):
        (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError(name='{name}')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    node = rig().connect("image/compressed", CompressedImage)
    for kind in ("jpeg", "png"):
        message = CompressedImage(format=kind)
        message.data.frombytes(cv2.imencode(f".{kind}", still)[1].tobytes())
        node.show(message)
        assert node.results[-1].height == 1
    with (tmp_path / "replay.log").open("wb") as log:
        assert ros.start("replay_node", log=log, source=tmp_path / "a.mp4").wait(30) == 1
    assert "videos need PyAV: pip install" in (tmp_path / "replay.log").read_text()
