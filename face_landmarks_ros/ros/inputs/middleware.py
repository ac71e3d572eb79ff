"""Making Fast DDS deliver a best-effort camera's frames.

A publisher's default shared-memory segment is smaller than one VGA frame, so most best-effort
frames are overwritten before they are read. A subscriber cannot enlarge that segment, but it can
ask to be sent to over UDP, which is lossless on one machine if the socket holds a whole frame.

The profile cannot size that socket. A UDP transport of its own would stand beside the one that ROS
adds for ``ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST``, and every datagram would be sent twice.
"""

import os
import socket
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

_PROFILE = Path(__file__).with_name("udp_input.xml")
_BUFFER = 4194304  # bytes
_KERNEL_LIMIT = Path("/proc/sys/net/core/rmem_max")
_OWN_CHOICES = (
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_ENVIRONMENT_FILE",
    "ROS_DISCOVERY_SERVER",
    "ROS2_EASY_MODE",
)


def kernel_holds_frames() -> bool:
    """Whether a socket may be large enough. With a small one, shared memory does better."""
    return _KERNEL_LIMIT.exists() and int(_KERNEL_LIMIT.read_text()) >= _BUFFER


def profile_variable() -> str:
    """It was renamed in Kilted, whose rclpy is 9, and setting both is an error."""
    product = "FASTDDS" if int(version("rclpy").partition(".")[0]) >= 9 else "FASTRTPS"
    return f"{product}_DEFAULT_PROFILES_FILE"


def select_profile() -> bool:
    """Select our profile before ``rclpy.init``, and say so, unless Fast DDS is configured."""
    configured = any(map(os.environ.get, _OWN_CHOICES)) or any(Path().glob("DEFAULT_FAST*.xml"))
    if configured or not kernel_holds_frames():
        return False
    os.environ[profile_variable()] = str(_PROFILE)
    return True


def enlarge_sockets() -> None:
    """Let this process's UDP sockets hold a frame. Fast DDS opens them with the first node."""
    for number in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):  # the descriptor has been closed since
            if os.readlink(f"/proc/self/fd/{number}").startswith("socket:"):
                with socket.socket(fileno=os.dup(number)) as each:
                    size = each.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)
                    if each.type == socket.SOCK_DGRAM and size < 2 * _BUFFER:  # Linux doubles it
                        each.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER)
