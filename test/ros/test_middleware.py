import os
import socket
from collections import defaultdict
from contextlib import suppress

import pytest
from builtin_interfaces.msg import Time
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import serialize_message
from scenes import ROOT
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from face_landmarks_ros import InputError
from face_landmarks_ros.ros.inputs import middleware
from face_landmarks_ros.ros.inputs.wire import parse_image

NAMES = st.text("abc_/é", max_size=9)
WORDS = st.integers(0, 2**32 - 1)


@given(NAMES, NAMES, st.integers(-9, 2**31 - 1), WORDS, WORDS, st.binary(), st.booleans())
def test_a_serialised_image_is_read_as_rclpy_wrote_it(frame, text, sec, one, two, data, compressed):
    header = Header(stamp=Time(sec=sec, nanosec=one), frame_id=frame)
    raw = {"height": one, "width": two, "encoding": text, "is_bigendian": one % 2, "step": two // 3}
    fields = {"header": header, "data": data} | ({"format": text} if compressed else raw)
    serialised = serialize_message((CompressedImage if compressed else Image)(**fields))
    assert vars(parse_image(serialised, compressed=compressed)) == fields
    with pytest.raises(InputError, match="cut short"):
        parse_image(serialised[: two % 24], compressed=compressed)


@pytest.mark.parametrize("variable", ["ROS2_EASY_MODE", "FASTDDS_ENVIRONMENT_FILE"])
def test_a_users_own_configuration_is_left_alone(monkeypatch, variable):
    monkeypatch.setattr(os, "environ", {variable: "set"})
    assert not middleware.select_profile()
    assert os.environ == {variable: "set"}


@pytest.mark.parametrize("profile", [None, ROOT / "config/large_images.xml"])
def test_no_datagram_is_sent_twice(ros, rig, monkeypatch, profile):
    if profile:
        monkeypatch.setenv(middleware.profile_variable(), str(profile))
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        # A node announces itself to this port, which the 31st one on this computer would take.
        listener.bind(("127.0.0.1", 7410 + 250 * int(os.environ["ROS_DOMAIN_ID"]) + 2 * 30))
        listener.setblocking(False)
        node = rig().connect()
        senders = defaultdict(set)
        with suppress(BlockingIOError):
            while True:
                datagram, sender = listener.recvfrom(65536)
                # The participant's id holds its process's.
                senders[int.from_bytes(datagram[12:14], "little")].add(sender)
    assert len(senders[node.process.pid % 65536]) == 1
