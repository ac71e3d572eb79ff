"""Finding the face that a row of ``faces.csv`` or ``points_3d.npz`` names."""

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PureWindowsPath

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.labels.label import Label, OnError
from face_landmarks_ros.labels.pictures import plain_name, split_face
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, find_files

type Row[Value] = tuple[str, str, Value]  # where it stands, the name that it gives, and its content


class FaceNames:
    """The names of labelled faces: ``anna/001`` or ``001``, and ``001_face2`` for a second face.

    With ``shared``, the rows may also serve other label files, and so name unlabelled pictures.
    """

    def __init__(self, labels: list[Label], folder: Path, *, shared: bool) -> None:
        self._labels, self._folder, self._shared = labels, folder, shared
        self._index = _Index([(each.picture, each.face) for each in labels], folder)

    def match[Value](self, rows: list[Row[Value]], on_error: OnError) -> dict[int, Value]:
        """The rows' contents by the index of their labels. A doubtful row goes to ``on_error``."""
        claims = defaultdict(list)
        for where, name, value in rows:
            found = self._index.find(name)
            if len(found) == 1:
                claims[found[0]].append((where, value))
            elif found:
                one, other = (self._labels[index].where for index in found[:2])
                on_error(InputError(f"{where}: {name!r} could be {one} or {other}; add its folder"))
            elif not (self._shared and self._pictures.find(split_face(name)[0])):
                hint = "; a spreadsheet drops leading zeros" if name.isdecimal() else ""
                on_error(InputError(f"{where}: no labelled face is named {name!r}{hint}"))
        for index, ((first, _), *others) in claims.items():
            for where, _ in others:
                on_error(InputError(f"{where}: is for {self._labels[index].where}, as is {first}"))
        return {index: found[0][1] for index, found in claims.items() if len(found) == 1}

    @cached_property
    def _pictures(self) -> "_Index":
        root = self._folder.absolute()
        root = root.parent if root.name == "annotations" else root
        return _Index([(path, 1) for path in find_files(root, IMAGE_SUFFIXES)], self._folder)


class _Index:
    """Faces by their paths from a folder, without suffixes, and by the ends of those paths."""

    def __init__(self, faces: list[tuple[Path, int]], folder: Path) -> None:
        self._suffixes = [picture.suffix.lower() for picture, _ in faces]
        self._whole, self._ends = defaultdict(list), defaultdict(list)
        for index, (picture, face) in enumerate(faces):
            *folders, stem = _parts(os.path.relpath(picture.with_suffix(""), folder))
            parts = (*folders, stem if face == 1 else f"{stem}_face{face}")
            self._whole[parts].append(index)
            for start in range(1, len(parts)):
                self._ends[parts[start:]].append(index)

    def find(self, name: str) -> list[int]:
        """The faces with that path; or else whose paths end in it; or else in which it ends."""
        suffix = PureWindowsPath(name).suffix.lower()
        parts = _parts(name[: -len(suffix)] if suffix in {*IMAGE_SUFFIXES, ".pts"} else name)
        shorter = (self._whole.get(parts[start:]) for start in range(1, len(parts)))
        found = self._whole.get(parts) or self._ends.get(parts) or next(filter(None, shorter), [])
        return [index for index in found if self._suffixes[index] == suffix] or found


def _parts(name: str) -> tuple[str, ...]:
    return tuple(part for part in PureWindowsPath(plain_name(name)).parts if part != "..")
