"""The networks' weights in a model folder, from which ``train --from`` goes on."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from face_landmarks_ros.core import model_folder
from face_landmarks_ros.core.errors import ModelError
from face_landmarks_ros.core.model_folder import WEIGHTS
from face_landmarks_ros.core.settings import Settings
from face_landmarks_ros.training.networks.detector_net import DetectorNet
from face_landmarks_ros.training.networks.landmark_net import LandmarkNet
from face_landmarks_ros.training.networks.unfolding import unfold


class Origin(NamedTuple):
    """The model folder that a run starts from."""

    models: model_folder.Models
    files: dict[str, bytes]
    training: dict[str, Any]  # its manifest's account of itself

    def initialise(self, name: str, net: LandmarkNet | DetectorNet, examples: Tensor) -> None:
        """Give a network the weights that were stored under ``name``."""
        try:
            if WEIGHTS not in self.files:
                unfold(net, self.files, examples)
                return
            with np.load(io.BytesIO(self.files[WEIGHTS])) as arrays:
                own = [key for key in arrays if key.startswith(f"{name}.")]
                state = {key.removeprefix(f"{name}."): torch.from_numpy(arrays[key]) for key in own}
            net.load_state_dict(state)
        except (KeyError, RuntimeError) as error:
            raise ModelError(f"--from: its {name} network is not of the recipe's kind") from error


def read_origin(folder: Path) -> Origin:
    """Open a model folder to start from."""
    manifest, files = model_folder.read_folder(folder)
    return Origin(
        model_folder.load_models(Settings(model=str(folder))), files, manifest["training"]
    )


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
