"""The teacher: a pretrained ResNet under the landmark network's own heads. It is not exported."""

from pathlib import Path

import torch
from torch import Tensor, nn

from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.training.networks.landmark_net import (
    LandmarkNet,
    LocalDetectors,
    Stage,
)
from face_landmarks_ros.training.networks.layers import convolution, standardised, with_context

_CHANNELS = 64
# A normalised kernel's size sets only how fast it learns, and differs between published weights.
_KERNEL_SIZE = 0.1
_WEIGHTS_FILE = "model.safetensors"


class _Block(nn.Module):
    """ResNet's basic block, with the names that timm and torchvision give its weights."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = convolution(inputs, outputs, stride=stride).children()
        self.conv2, self.bn2 = convolution(outputs, outputs).children()
        self.downsample = (
            convolution(inputs, outputs, kernel=1, stride=stride) if stride > 1 else nn.Identity()
        )

    def forward(self, features: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu()))
        total: Tensor = (self.downsample(features) + change).relu()
        return total


class _Backbone(nn.Module):
    """A ResNet-18 or -34 for grey crops. Its last layer, with most weights, is left out."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.conv1, self.bn1 = convolution(1, 64, kernel=7, stride=2).children()

        def layer(name: str, inputs: int, outputs: int) -> nn.Module:
            depth = len({key.split(".")[1] for key in weights if key.startswith(name)})
            rest = (_Block(outputs, outputs) for _ in range(depth - 1))
            return nn.Sequential(_Block(inputs, outputs), *rest)

        self.layer1 = layer("layer1", 64, 64)
        self.layer2 = layer("layer2", 64, 128)
        self.layer3 = layer("layer3", 128, 256)
        grey = {"conv1.weight": weights["conv1.weight"].sum(1, keepdim=True)}
        self.load_state_dict({key: weights[key] for key in self.state_dict()} | grey)
        for kernels in (each.data for each in self.parameters() if each.ndim == 4):
            kernels *= _KERNEL_SIZE / kernels.std()

    def forward(self, grey: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with torch.no_grad():  # its edge filters suit faces as they are, and are dear to train
            stem = nn.functional.max_pool2d(self.bn1(self.conv1(grey)), 3, 2, 1).relu()
        fine = self.layer1(stem)
        middle = self.layer2(fine)
        return self.layer3(middle), middle, fine


class _Pyramid(nn.Module):
    """uint8 crops to maps at 1/16, 1/8 and 1/4 of their size."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.backbone = _Backbone(weights)
        self.to_coarse = convolution(256, _CHANNELS, kernel=1)
        self.up_middle = convolution(256, 128, kernel=1)
        self.from_middle = convolution(128, 128, kernel=1)
        self.to_middle = convolution(128, _CHANNELS)
        self.up_fine = convolution(_CHANNELS, 64, kernel=1)
        self.from_fine = convolution(64, 64, kernel=1)
        self.to_fine = convolution(64, _CHANNELS)

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        coarse, middle, fine = self.backbone(standardised(crops))
        middle = self.to_middle(with_context(self.from_middle(middle), self.up_middle(coarse)))
        fine = self.to_fine(with_context(self.from_fine(fine), self.up_fine(middle.relu())))
        return self.to_coarse(coarse), middle, fine


def teacher_net(backbone: Path, crop_size: int) -> LandmarkNet:
    """An untrained teacher on the backbone in a safetensors file."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        features = _Pyramid(load_file(backbone))
    except (KeyError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"{backbone}: expected the weights of a ResNet-18 or ResNet-34, as timm names them"
        ) from error
    stages = [Stage(0.2 / 2**index, _CHANNELS, width=256, per_point=8) for index in range(3)]
    local = LocalDetectors(crop_size, _CHANNELS, width=96, per_point=8)
    return LandmarkNet(crop_size, features, stages, local)


def backbone_file(name: str, root: Path) -> Path:
    """The weights in the folder of this name under ``root``, or else in the model hub's model."""
    if (root / name).is_dir():
        if not (path := root / name / _WEIGHTS_FILE).is_file():
            raise InputError(f"{root / name}: holds no {_WEIGHTS_FILE}")
        return path
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, _WEIGHTS_FILE))
    except (OSError, ValueError) as error:
        raise InputError(
            f"the teacher's backbone {name!r} is not a folder in {root}, and huggingface.co "
            f"did not give it: {str(error).splitlines()[0]}"
        ) from error
