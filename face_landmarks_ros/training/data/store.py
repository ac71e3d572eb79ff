"""Keeping the training pictures on disk, so that memory does not grow with the data."""

import tempfile
from pathlib import Path

import numpy as np

from face_landmarks_ros.core.arrays import Array

_CHUNK = 2**28  # bytes; one mapping for each picture would pass the system's limit on mappings


class Store:
    """Copies pictures into nameless mapped files, which vanish with the last picture in them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._free: Array = np.zeros(0, np.uint8)

    def keep(self, image: Array) -> Array:
        """An equal uint8 picture, which the system may drop from memory and read again."""
        if image.size > len(self._free):
            with tempfile.TemporaryFile(dir=self._folder) as file:
                self._free = np.asarray(np.memmap(file, mode="w+", shape=max(_CHUNK, image.size)))
        kept, self._free = self._free[: image.size].reshape(image.shape), self._free[image.size :]
        kept[:] = image
        return kept
