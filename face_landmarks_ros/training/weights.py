"""The networks' weights in a model folder, from which ``train --from`` goes on."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from face_landmarks_ros.core import models
from face_landmarks_ros.core.errors import ModelError
from face_landmarks_ros.core.models import WEIGHTS
from face_landmarks_ros.core.settings import Settings


class Origin(NamedTuple):
    """The model folder that a run starts from."""

    models: models.Models
    weights: bytes
    training: dict[str, Any]  # its manifest's account of itself

    def initialise(self, name: str, net: nn.Module) -> None:
        """Give a network the weights that were stored under ``name``."""
        with np.load(io.BytesIO(self.weights)) as arrays:
            state = {
                key.removeprefix(f"{name}."): torch.from_numpy(arrays[key])
                for key in arrays
                if key.startswith(f"{name}.")
            }
        try:
            net.load_state_dict(state)
        except RuntimeError as error:
            raise ModelError(f"--from: its {name} network is not of the recipe's kind") from error


def read_origin(folder: Path) -> Origin:
    """Open a model folder to start from."""
    manifest, files = models.read_folder(folder)
    if WEIGHTS not in files:
        raise ModelError(f"{folder} has no {WEIGHTS}, so it can run but cannot be trained further")
    loaded = models.load_models(Settings(model=str(folder)))
    return Origin(loaded, files[WEIGHTS], manifest["training"])


def packed_weights(**nets: nn.Module) -> bytes:
    """The networks' weights as an archive. The large arrays take 16 bits, to halve its size."""
    arrays: dict[str, Any] = {
        f"{name}.{key}": (value.half() if value.ndim > 1 else value).contiguous().numpy()
        for name, net in nets.items()
        for key, value in net.state_dict().items()
    }
    archive = io.BytesIO()
    np.savez_compressed(archive, **arrays)
    return archive.getvalue()
