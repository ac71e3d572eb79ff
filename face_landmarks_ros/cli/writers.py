"""Where ``detect`` puts its results. Each is written as it comes, so an interruption loses none."""

import csv
import json
import os
import sys
from pathlib import Path
from typing import Any

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.labels.pts import pts_text
from face_landmarks_ros.media.files import read_text, write_file
from face_landmarks_ros.media.records import CSV_COLUMNS, face_record, face_row


class JsonLines:
    """Prints a line for each picture or frame."""

    def write(self, faces: list[Face], **where: Any) -> None:
        record = where | {"faces": [face_record(face) for face in faces]}
        sys.stdout.write(json.dumps(record, separators=(",", ":"), check_circular=False) + "\n")


class Csv:
    """Prints a header, and a row for each face."""

    def __init__(self) -> None:
        self._writer = csv.writer(sys.stdout, lineterminator="\n")
        self._writer.writerow(CSV_COLUMNS)

    def write(self, faces: list[Face], **where: Any) -> None:
        self._writer.writerows(face_row(face, **where) for face in faces)


def write_pts(stem: Path, faces: list[Face]) -> None:
    """Write ``STEM.pts``, ``STEM_face2.pts`` and so on. A file that differs is never replaced."""
    for number, face in enumerate(faces, 1):
        path = stem.with_name(f"{stem.name}_face{number}.pts" if number > 1 else f"{stem.name}.pts")
        text = pts_text(face.points)
        if not os.path.exists(path):
            write_file(path, text.encode())
        elif read_text(path) != text:
            raise InputError(f"{path} exists, and may be someone's labels: give another --pts")
