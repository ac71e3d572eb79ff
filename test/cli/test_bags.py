import json

import cv2
import numpy as np
import pytest
from scenes import apart, encoded, scene

from face_landmarks_ros import Camera, Tracker
from face_landmarks_ros.media.video import Video

rosbag2 = pytest.importorskip("rosbags.rosbag2")
typesys = pytest.importorskip("rosbags.typesys")
Bag = pytest.importorskip("face_landmarks_ros.media.bags").Bag

STORE = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)


def message(kind, number, **fields):
    stamp = STORE.types["builtin_interfaces/msg/Time"](100, number * 50_000_000)
    header = STORE.types["std_msgs/msg/Header"](stamp, "camera")
    return STORE.types[f"sensor_msgs/msg/{kind}"](header=header, **fields)


def raw(number, frame, encoding="rgb8", cut=None):
    fields = vars(encoded(frame, encoding, padding=4))
    return message("Image", number, **fields | {"data": np.frombuffer(fields["data"], "u1")[:cut]})


def compressed(number, frame):
    return message(
        "CompressedImage", number, format="png", data=cv2.imencode(".png", frame)[1].ravel()
    )


def calibration():
    roi = STORE.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    matrices = {
        "k": np.array([900.0, 0, 160, 0, 900, 120, 0, 0, 1]),
        "r": np.zeros(9),
        "p": np.zeros(12),
    }
    sizes = {"width": 320, "height": 240, "binning_x": 0, "binning_y": 0}
    return message(
        "CameraInfo", 0, distortion_model="plumb_bob", d=np.zeros(5), roi=roi, **matrices, **sizes
    )


def write_bag(path, topics, storage="MCAP", compression="NONE"):
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        for order, (topic, messages) in enumerate(topics.items()):
            kind = messages[0].__msgtype__
            connection = writer.add_connection(topic, kind, typestore=STORE)
            for number, each in enumerate(messages):
                writer.write(
                    connection,
                    10**12 + number * 50_000_000 + order,
                    STORE.serialize_cdr(each, kind),
                )


@pytest.fixture(scope="module")
def frames(astronaut):
    return [
        scene((astronaut, 140 + 120j + 4 * number, 110), size=(320, 240)) for number in range(6)
    ]


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize(
    ("topic", "make"), [("/cam/image", raw), ("/cam/image/compressed", compressed)]
)
def test_a_bag_gives_the_trackers_results_with_its_calibration(
    run, tmp_path, frames, storage, topic, make
):
    images = [make(*each) for each in enumerate(frames)]
    topics = {"/cam/camera_info": [calibration()], topic: images, "/cam/depth/image": images[:1]}
    write_bag(tmp_path / "day 1.0", topics, storage)
    tracker = Tracker()
    expected = [tracker.update(f, n / 20, Camera(900, 900, 160, 120)) for n, f in enumerate(frames)]
    (single,) = (path for path in (tmp_path / "day 1.0").iterdir() if path.suffix != ".yaml")
    for given in (tmp_path, tmp_path / "day 1.0", single):
        status, output, _ = run("detect", given)
        records = [json.loads(line) for line in output.splitlines()]
        assert (status, [each["stamp"] for each in records]) == (
            0,
            [100 + n / 20 for n in range(6)],
        )
        (face,) = records[-1]["faces"]
        assert apart(face["points"], expected[-1][0].points) < 0.01
        assert face["pose"]["position"] == pytest.approx(expected[-1][0].pose.position, abs=0.01)
    assert (
        run("detect", tmp_path / "day 1.0", "--draw", tmp_path, "--pts", tmp_path / "pts")[0] == 0
    )
    drawn = list(Video(tmp_path / "day 1.0.landmarks.mp4"))
    assert len(drawn) == len(list(tmp_path.glob("pts/day 1.0/00000?.pts"))) == 6
    assert np.median(np.abs(drawn[0][60:180, 80:200].astype(int) - frames[0][60:180, 80:200])) < 10


def test_a_bag_with_two_cameras_asks_which(run, tmp_path, frames):
    write_bag(
        tmp_path / "bag",
        {"/left": [raw(0, frames[0])], "/right/compressed": [compressed(0, frames[0])] * 2},
    )
    status, _, errors = run("detect", tmp_path / "bag")
    assert status == 1
    assert "/left, /right/compressed" in errors
    assert len(run("detect", tmp_path / "bag", "--topic", "right")[1].splitlines()) == 2


def test_a_bad_frame_is_named_once_and_passed_over(run, tmp_path, frames):
    images = [raw(n, frame, cut=100 if n in (1, 2) else None) for n, frame in enumerate(frames)]
    write_bag(tmp_path / "bag", {"/image": images})
    status, output, errors = run("detect", tmp_path / "bag")
    assert (status, len(errors.splitlines())) == (1, 1)
    assert [json.loads(line)["frame"] for line in output.splitlines()] == [0, 3, 4, 5]


def test_a_damaged_database_is_one_line(run, tmp_path, frames):
    write_bag(tmp_path / "bag", {"/image": [raw(*each) for each in enumerate(frames)]}, "SQLITE3")
    for path in (tmp_path / "bag").glob("bag*"):
        path.write_bytes(path.read_bytes()[:300_000])
    status, _, errors = run("detect", tmp_path / "bag")
    assert (status, len(errors.splitlines())) == (1, 1)
    assert "cannot be read" in errors


@pytest.mark.parametrize(("length", "whole"), [(300_000, 1), (1_250_000, 5), (-20, 6), (60, 0)])
def test_an_mcap_that_was_cut_short_is_read_up_to_the_cut(run, tmp_path, frames, length, whole):
    write_bag(tmp_path / "bag", {"/image": [raw(*each) for each in enumerate(frames)]})
    (path,) = (tmp_path / "bag").glob("*.mcap")
    path.write_bytes(path.read_bytes()[:length])
    for given in (path, path.parent):
        status, output, errors = run("detect", given)
        assert [len(json.loads(line)["faces"]) for line in output.splitlines()] == [1] * whole
        assert (status, len(errors.splitlines())) == (1, 1)
        assert "bag.mcap was cut short" in errors


@pytest.mark.parametrize("compression", ["NONE", "STORAGE"])
def test_any_cut_gives_the_first_frames_unchanged(tmp_path, compression):
    noise = np.random.default_rng(0).integers(0, 256, (12, 240, 320, 3), np.uint8)
    images = [raw(n, frame, "bgr8") for n, frame in enumerate(noise)]
    write_bag(tmp_path / "bag", {"/image": images}, compression=compression)
    data, counts = (tmp_path / "bag/bag.mcap").read_bytes(), []
    for length in np.linspace(1_300_000, len(data) - 1, 9, dtype=int):
        (tmp_path / "cut.mcap").write_bytes(data[:length])
        moments = list(Bag(tmp_path / "cut.mcap", None).moments(lambda _: None, colour=False))
        assert np.array_equal([each.image for each in moments], noise[: len(moments)])
        counts.append(len(moments))
    assert counts == sorted(counts)
    assert (counts[0], counts[-1]) == (5, 12)


def test_the_first_frame_gets_the_calibration_that_follows_it(tmp_path, frames):
    later = calibration()
    later.k[[0, 4]] = 700
    images = [raw(*each) for each in enumerate(frames[:3])]
    write_bag(tmp_path / "bag", {"/cam/image": images, "/cam/camera_info": [calibration(), later]})
    moments = Bag(tmp_path / "bag", None).moments(pytest.fail, colour=False)
    assert [each.camera.fx for each in moments] == [900, 900, 700]


@pytest.mark.parametrize(("topic", "make"), [("/cam/image", raw), ("image/compressed", compressed)])
def test_a_ros_1_bag_is_read_with_its_calibration(tmp_path, frames, topic, make):
    old = typesys.get_typestore(typesys.Stores.ROS1_NOETIC)
    info = topic.partition("image")[0] + "camera_info"
    with pytest.importorskip("rosbags.rosbag1").Writer(tmp_path / "old.bag") as writer:
        for name, messages in {topic: map(make, range(6), frames), info: [calibration()]}.items():
            connection = None
            for number, each in enumerate(messages):
                kind = each.__msgtype__
                connection = connection or writer.add_connection(name, kind, typestore=old)
                data = STORE.cdr_to_ros1(STORE.serialize_cdr(each, kind), kind)
                writer.write(connection, 10**12 + number * 50_000_000, data)
    bag = Bag(tmp_path / "old.bag", None)
    moments = list(bag.moments(pytest.fail, colour=True))
    assert (bag.count, round(bag.rate)) == (6, 20)
    assert [each.stamp for each in moments] == pytest.approx([100 + n / 20 for n in range(6)])
    assert np.array_equal([each.colour for each in moments], frames)
    assert {each.camera for each in moments} == {Camera(900, 900, 160, 120)}
