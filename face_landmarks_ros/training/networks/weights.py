"""The networks' weights in a model folder, from which ``train --from`` goes on."""

import copy
import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from face_landmarks_ros.core import model_folder
from face_landmarks_ros.core.errors import ModelError
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.model_folder import VERIFIER, WEIGHTS
from face_landmarks_ros.training.networks.detector_net import DetectorNet, VerifierNet
from face_landmarks_ros.training.networks.landmark_net import LandmarkNet, student_net
from face_landmarks_ros.training.networks.unfolding import unfold, with_visibility
from face_landmarks_ros.training.recipe import Design

# That of releases 0.1 and 0.2, whose manifests name none.
_FIRST_DESIGN = Design(96, half_size_channels=16, depths=(1, 1, 2), stage_width=192)
LARGE_STATISTICS = "large_statistics"


class Origin(NamedTuple):
    """The model folder that a run starts from."""

    files: dict[str, bytes]
    training: dict[str, Any]  # its manifest's account of itself

    def detector(self, patches: Callable[[], Tensor]) -> DetectorNet:
        """Its detector. ``patches`` makes examples of the input."""
        return self._loaded("detector", [DetectorNet(), DetectorNet(depth=1)], lambda _: patches())

    def verifier(self) -> VerifierNet:
        """Its verifier, or an untrained one if it has none."""
        net = VerifierNet()
        if VERIFIER in self.files:
            net.load_state_dict(self._state("verifier"))
        return net

    def landmarks(self, crops: Callable[[LandmarkNet], Tensor]) -> LandmarkNet:
        """Its landmark network, in its own design. ``crops`` makes examples of the input."""
        return self._loaded("landmarks", [student_net(self.design)], crops)

    def large_features(self, features: nn.Module) -> nn.Module:
        """A copy of its landmark network's feature map, with the statistics of large crops."""
        features = copy.deepcopy(features)
        features.load_state_dict(features.state_dict() | self._state(LARGE_STATISTICS))
        return features

    @property
    def design(self) -> Design:
        """The sizes of its landmark network."""
        sizes = self.training["recipe"].get("design")
        return Design(**sizes) if sizes else _FIRST_DESIGN

    @property
    def knows_visibility(self) -> bool:
        """Whether its landmark network was taught which points are visible."""
        return "visibility" in Graph(self.files["local.onnx"]).outputs

    def _loaded[Net: (LandmarkNet, DetectorNet)](
        self, name: str, nets: list[Net], examples: Callable[[Net], Tensor]
    ) -> Net:
        for net in nets:
            with suppress(KeyError, RuntimeError):
                if WEIGHTS not in self.files:
                    unfold(net, self.files, examples(net))
                    return net
                net.load_state_dict(with_visibility(self._state(name), "local."))
                return net
        raise ModelError(f"--from: its {name} network is not of the recipe's kind")

    def _state(self, name: str) -> dict[str, Tensor]:
        with np.load(io.BytesIO(self.files[WEIGHTS])) as arrays:
            own = [key for key in arrays if key.startswith(f"{name}.")]
            return {key[len(name) + 1 :]: torch.from_numpy(arrays[key]) for key in own}


def read_origin(folder: Path) -> Origin:
    """Open a model folder to start from."""
    manifest, files = model_folder.read_folder(folder)
    return Origin(files, manifest["training"])


def packed_weights(states: dict[str, dict[str, Tensor]]) -> bytes:
    """The networks' weights as an archive. The large arrays take 16 bits, to halve its size."""
    arrays: dict[str, Any] = {
        f"{name}.{key}": (value.half() if value.ndim > 1 else value).contiguous().numpy()
        for name, state in states.items()
        for key, value in state.items()
    }
    archive = io.BytesIO()
    np.savez_compressed(archive, **arrays)
    return archive.getvalue()
