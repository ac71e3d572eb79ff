"""Rewriting a network's first convolutions, for export, into equal ones on more channels.

The 8-bit kernels are several times slower on one channel than on many. So each block of
neighbouring pixels is read as the channels of one cell.
"""

import copy
import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from face_landmarks_ros.training.networks.detector_net import DetectorNet, VerifierNet
from face_landmarks_ros.training.networks.landmark_net import FeatureMap

_BLOCK = 4


def with_packed_stem(net: FeatureMap | DetectorNet | VerifierNet) -> nn.Module:
    """A copy that computes the same."""
    net = copy.deepcopy(net).eval()
    if isinstance(net, FeatureMap) and not net.stem:
        net.down_fine.down = nn.Sequential(_BlocksAsChannels(), _packed(net.down_fine.down, _BLOCK))
        return net
    assert net.stem
    net.stem = nn.Sequential(_BlocksAsChannels(), _packed(net.stem, _BLOCK))
    if isinstance(net, FeatureMap):  # its stem leaves blocks of 2x2 packed
        net.down_fine.down = _packed(net.down_fine.down, 2)
    return net


class _BlocksAsChannels(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        count, _, height, width = images.shape
        blocks = images.reshape(-1, _BLOCK, width // _BLOCK, _BLOCK).transpose(1, 2)
        return blocks.reshape(count, height // _BLOCK, -1, _BLOCK**2).permute(0, 3, 1, 2)


def _packed(layer: nn.Module, block: int) -> nn.Module:
    """A strided convolution with its normalisation, for an input packed in blocks of this side."""
    convolution, normalisation = layer.children()
    assert isinstance(convolution, nn.Conv2d)
    assert isinstance(normalisation, nn.BatchNorm2d)
    plain = fuse_conv_bn_eval(convolution, normalisation)
    assert plain.bias is not None
    stride, side = plain.stride[0], plain.kernel_size[0]
    # Each of the outputs in a block reads its own part of that block and the three before it.
    firsts = range(block - side // 2, 2 * block - side // 2, stride)
    kernels = [
        functional.pad(plain.weight, (x, 2 * block - x - side, y, 2 * block - y - side))
        for y, x in itertools.product(firsts, repeat=2)
    ]
    weight = torch.cat(kernels).reshape(-1, plain.in_channels, 2, block, 2, block)
    weight = weight.permute(0, 3, 5, 1, 2, 4).flatten(1, 3)
    packed = nn.Conv2d(weight.shape[1], len(weight), 2)
    packed.load_state_dict({"weight": weight, "bias": plain.bias.repeat(len(kernels))})
    return nn.Sequential(nn.ZeroPad2d((1, 0, 1, 0)), packed)
