"""Reading an MCAP file that was cut short. ``rosbags`` needs the index at the file's end."""

import os
import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag2.storage_mcap import DECOMPRESSORS, read_string

_MAGIC = b"\x89MCAP0\r\n"
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = 3, 4, 5, 6
_RECORD = struct.Struct("<BQ")  # kind and length
_MESSAGE_START = struct.Struct("<H4xQ8x")  # channel and time of recording


def is_cut_short(path: Path) -> bool:
    """Whether a file begins as MCAP does, and does not end so."""
    with path.open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            return False
        file.seek(-len(_MAGIC), os.SEEK_END)
        return file.read() != _MAGIC


def scan(path: Path) -> Iterator[tuple[str, str, int, bytes]]:
    """The topic, type, time of recording and data of each whole message, in the file's order."""
    types: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    with path.open("rb") as file:
        file.seek(len(_MAGIC))
        for kind, record in _records(file, path.stat().st_size):
            if kind == _SCHEMA:
                (number,) = struct.unpack("<H", record.read(2))
                types[number] = read_string(record)
            elif kind == _CHANNEL:
                number, schema = struct.unpack("<HH", record.read(4))
                channels[number] = read_string(record), types.get(schema, "")
            elif kind == _MESSAGE:
                number, recorded = _MESSAGE_START.unpack(record.read(_MESSAGE_START.size))
                yield *channels[number], recorded, record.read()


def _records(file: BinaryIO, size: int) -> Iterator[tuple[int, BinaryIO]]:
    """The whole records, with those in chunks. A compressed chunk that was cut gives none."""
    while size - file.tell() >= _RECORD.size:
        kind, length = _RECORD.unpack(file.read(_RECORD.size))
        if not kind:  # after a power failure, a file may end in zeros
            return
        whole = length <= size - file.tell()
        record = BytesIO(file.read(min(length, size - file.tell())))
        if kind != _CHUNK:
            if whole:
                yield kind, record
        elif len(start := record.read(32)) == 32:
            unpacked_size, name_length = struct.unpack("<16xQ4xI", start)
            compression = record.read(name_length).decode()
            if whole or not name_length:
                data = DECOMPRESSORS[compression](record.read()[8:], unpacked_size)
                yield from _records(BytesIO(data), len(data))
