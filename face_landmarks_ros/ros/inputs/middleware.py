"""Making Fast DDS deliver a best-effort camera's frames.

A publisher's default shared-memory segment is smaller than one VGA frame, so most best-effort
frames are overwritten before they are read. A subscriber cannot enlarge that segment, but it can
ask to be sent to over UDP, which is lossless on one machine if the socket holds a whole frame.
"""

import os
from importlib.metadata import version
from pathlib import Path

_PROFILE = Path(__file__).with_name("udp_input.xml")
_BUFFER = 4194304  # bytes, as in the profile
_KERNEL_LIMIT = Path("/proc/sys/net/core/rmem_max")
_OWN_CHOICES = (
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "ROS_DISCOVERY_SERVER",
)


def kernel_holds_frames() -> bool:
    """Whether a socket may be large enough. With a small one, shared memory does better."""
    return _KERNEL_LIMIT.exists() and int(_KERNEL_LIMIT.read_text()) >= _BUFFER


def receive_large_frames() -> None:
    """Select our profile, unless the user has configured Fast DDS. Call before ``rclpy.init``."""
    configured = any(map(os.environ.get, _OWN_CHOICES)) or any(Path().glob("DEFAULT_FAST*.xml"))
    if kernel_holds_frames() and not configured:
        # The variable was renamed in Kilted, whose rclpy is 9, and setting both is an error.
        product = "FASTDDS" if int(version("rclpy").partition(".")[0]) >= 9 else "FASTRTPS"
        os.environ[f"{product}_DEFAULT_PROFILES_FILE"] = str(_PROFILE)
