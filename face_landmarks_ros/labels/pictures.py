"""Finding the picture that a label file names."""

import operator
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, find_files


def plain_name(name: Path | str) -> str:
    """A name in one of the two ways in which systems store its accents."""
    return unicodedata.normalize("NFC", str(name))


def split_face(name: str) -> tuple[str, int]:
    """``p_face2`` is the second face of the picture ``p``, and ``p`` its first."""
    match = re.fullmatch(r"(.*)_face(\d{1,9})", name)
    return (match[1], int(match[2])) if match else (name, 1)


class Pictures:
    """The pictures that a label file can mean: where it says, or else somewhere under a folder.

    Label files outlive the folders that they were written in, and may come from Windows.
    """

    def __init__(self, names: Iterable[str], beside: Path, under: Path, subset: str = "") -> None:
        self._beside, self._under, self._subset = beside, under, subset
        self._namesakes: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for parts in map(self._parts, names):
            self._namesakes[parts[-1]].add(parts)

    def find(self, name: str, where: str) -> Path:
        """The one picture whose path ends most like ``name``, and like no other of the names."""
        if (direct := self._beside / name.replace("\\", "/")).is_file():
            return direct
        parts = self._parts(name)
        paths = self._by_name.get(parts[-1], {})
        scores = {path: _shared_end(parts, own) for path, own in paths.items()}
        best = max(scores.values(), default=0)
        found = [path for path, score in scores.items() if score == best]
        if not found:
            raise InputError(f"{where}: there is no such picture under {self._under}")
        if len(found) > 1:
            raise InputError(f"{where}: could be {found[0]} or {found[1]}")
        rivals = self._namesakes[parts[-1]] - {parts}
        if any(_shared_end(rival, paths[found[0]]) >= best for rival in rivals):
            raise InputError(f"{where}: there is no such picture, and {found[0]} may be another's")
        return found[0]

    def _parts(self, name: str) -> tuple[str, ...]:
        return (self._subset, *PureWindowsPath(plain_name(name).lower()).parts)

    @cached_property
    def _by_name(self) -> dict[str, dict[Path, tuple[str, ...]]]:
        by_name: dict[str, dict[Path, tuple[str, ...]]] = defaultdict(dict)
        for path in find_files(self._under, IMAGE_SUFFIXES):
            parts = Path(plain_name(path).lower()).parts
            by_name[parts[-1]][path] = parts
        return by_name


def _shared_end(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    """In how many of their last parts two paths agree."""
    return sum(takewhile(bool, map(operator.eq, one[::-1], other[::-1])))
