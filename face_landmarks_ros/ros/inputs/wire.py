"""Reading a serialised image message in place. rclpy would build it, and copy its pixels."""

import struct
from types import SimpleNamespace

from builtin_interfaces.msg import Time
from std_msgs.msg import Header

from face_landmarks_ros.core.errors import InputError

STAMP = slice(4, 12)  # the bytes of a serialised message that hold its header's stamp


class _Reader:
    """Reads CDR, in which a value starts at a multiple of its size."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = memoryview(data), STAMP.start
        self._order = "<" if data[1:2] == b"\x01" else ">"

    def words(self, codes: str) -> tuple[int, ...]:
        start = self._at + -self._at % 4
        self._at = start + struct.calcsize(self._order + codes)
        return struct.unpack_from(self._order + codes, self._data, start)

    def array(self) -> memoryview:
        (length,) = self.words("I")
        self._at += length
        return self._data[self._at - length : self._at]

    def text(self) -> str:
        return str(self.array()[:-1], "utf-8", "replace")

    def byte(self) -> int:
        self._at += 1
        return self._data[self._at - 1]


def parse_image(data: bytes, *, compressed: bool) -> SimpleNamespace:
    """The fields of an ``Image`` or ``CompressedImage``; ``data`` is a view of the given bytes."""
    reader, message = _Reader(data), SimpleNamespace()
    try:
        sec, nanosec = reader.words("iI")
        message.header = Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=reader.text())
        if compressed:
            message.format = reader.text()
        else:
            message.height, message.width = reader.words("II")
            message.encoding, message.is_bigendian = reader.text(), reader.byte()
            (message.step,) = reader.words("I")
        message.data = reader.array()
    except (struct.error, IndexError) as error:
        raise InputError("the message is cut short") from error
    return message
