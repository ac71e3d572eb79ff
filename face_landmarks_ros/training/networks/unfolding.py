"""Reading the weights of older folders. Those of version 1 are only in their graphs."""

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.training.networks.detector_net import DetectorNet
from face_landmarks_ros.training.networks.landmark_net import LandmarkNet

# A normalised kernel's size sets only how fast it learns. Training leaves it near this.
_KERNEL_SIZE = 0.08


def unfold(net: LandmarkNet | DetectorNet, files: dict[str, bytes], examples: Tensor) -> None:
    """Make a network compute what the graphs do, on inputs like the examples even in training."""
    first: nn.Module = net
    parts: dict[str, nn.Module] = {"detector": net}
    if isinstance(net, LandmarkNet):
        first = net.features
        stages = {f"stage_{index + 1}": stage for index, stage in enumerate(net.stages)}
        parts = {"features": first, **stages, "local": net.local}
    hooks = []
    for name, part in parts.items():
        arrays = with_visibility(_constants(files[f"{name}.onnx"]))
        for key, layer in part.named_modules():
            if isinstance(layer, nn.BatchNorm2d):  # the export folded it into the layer before
                convolution = f"{key.removesuffix('.1')}.0.weight"
                kernels = arrays[convolution]
                sizes = kernels.square().mean((1, 2, 3)).sqrt().clamp(min=1e-6) / _KERNEL_SIZE
                arrays[convolution] = kernels / sizes[:, None, None, None]
                arrays |= {f"{key}.weight": sizes, f"{key}.bias": arrays[f"{convolution}_bias"]}
                hooks.append(layer.register_forward_pre_hook(_take_statistics))
        part.load_state_dict({key: arrays[key] for key, _ in part.named_parameters()}, strict=False)
    with torch.no_grad():
        first.eval()(examples)
    for hook in hooks:
        hook.remove()


def with_visibility(weights: dict[str, Tensor], prefix: str = "") -> dict[str, Tensor]:
    """Give local detectors from before version 3 a blank fourth output for each point."""
    own = f"{prefix}own_root"
    if own not in weights or weights[own].shape[-1] != 3:
        return weights
    padded = {own: functional.pad(weights[own], (0, 1))}
    for key in (f"{prefix}shared_root.weight", f"{prefix}shared_root.bias"):
        rows = torch.unflatten(weights[key], 0, (-1, 3))
        padded[key] = torch.cat([rows, torch.zeros_like(rows[:, :1])], 1).flatten(0, 1)
    return weights | padded


def _take_statistics(layer: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
    """Turn a plain scale and shift into the equal normalisation of this input."""
    layer.running_var, layer.running_mean = torch.var_mean(inputs[0], (0, 2, 3))
    layer.bias.add_(layer.weight * layer.running_mean)
    layer.weight.mul_((layer.running_var + layer.eps).sqrt())


def _constants(graph: bytes) -> dict[str, Tensor]:
    """A graph's constants by name, with the 8-bit ones as the floats that they stand for."""
    stored = onnx.load_from_string(graph).graph
    arrays: dict[str, Array] = {
        each.name: onnx.numpy_helper.to_array(each) for each in stored.initializer
    }
    for node in stored.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in arrays:
            whole, scale = arrays[node.input[0]], arrays[node.input[1]]
            arrays[node.input[0].removesuffix("_quantized")] = (whole.T * scale).T
    return {name: torch.from_numpy(np.array(array, np.float32)) for name, array in arrays.items()}
