"""Finding the picture that a label file names."""

import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PureWindowsPath

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.media.files import IMAGE_SUFFIXES, find_files


def plain_name(name: Path | str) -> str:
    """A name in one of the two ways in which systems store its accents."""
    return unicodedata.normalize("NFC", str(name))


class Pictures:
    """The pictures that a label file can mean: where it says, or else somewhere under a folder.

    Label files outlive the folders that they were written in, and may come from Windows.
    """

    def __init__(self, beside: Path, under: Path, subset: str = "") -> None:
        self._beside, self._under, self._subset = beside, under, subset

    def find(self, name: str, where: str) -> Path:
        """The one picture whose path ends most like ``name``."""
        if (direct := self._beside / name.replace("\\", "/")).is_file():
            return direct
        parts = (self._subset, *PureWindowsPath(plain_name(name).lower()).parts)

        def likeness(path: Path) -> list[bool]:
            own = Path(plain_name(path).lower()).parts
            return [a == b for a, b in zip(parts[::-1], own[::-1], strict=False)]

        found = sorted(self._by_name.get(parts[-1], []), key=likeness, reverse=True)
        if not found:
            raise InputError(f"{where}: there is no such picture under {self._under}")
        if len(found) > 1 and likeness(found[0]) == likeness(found[1]):
            raise InputError(f"{where}: could be {found[0]} or {found[1]}")
        return found[0]

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        by_name = defaultdict(list)
        for path in find_files(self._under, IMAGE_SUFFIXES):
            by_name[plain_name(path.name).lower()].append(path)
        return by_name
