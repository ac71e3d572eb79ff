"""Dense HOG and SIFT, in operators that an ONNX graph has."""

import torch
from torch import Tensor
from torch.nn import functional

HOG_BINS, SIFT_BINS = 9, 8
_CLIP = 0.2


def _gradients(images: Tensor) -> tuple[Tensor, Tensor]:
    """Central differences of ``(n, h, w)`` images across and down, and zero at the edges."""
    grey = images[:, None].float()
    across = functional.pad(grey[..., 2:] - grey[..., :-2], (1, 1))
    return across, functional.pad(grey[..., 2:, :] - grey[..., :-2, :], (0, 0, 1, 1))


def hog_votes(images: Tensor) -> Tensor:
    """``(n, 9, h, w)``: each pixel's gradient length, in the bin of its unsigned direction."""
    across, down = _gradients(images)
    # A level gradient lies between two bins. The slight turn gives it to the first.
    middles = ((torch.arange(HOG_BINS) + 0.5) * torch.pi / HOG_BINS - 1e-6)[:, None, None]
    along = (across * middles.cos() + down * middles.sin()).abs()
    return (along >= along.amax(1, keepdim=True)) * (across.square() + down.square()).sqrt()


def sift_votes(images: Tensor) -> Tensor:
    """``(n, 8, h, w)``: each pixel's gradient, shared between the two nearest of 8 directions."""
    return signed_votes(*_gradients(images))


def signed_votes(across: Tensor, down: Tensor) -> Tensor:
    """As ``sift_votes``, for any vectors with ``(n, 1, h, w)`` components."""
    middles = (torch.arange(SIFT_BINS) * 2 * torch.pi / SIFT_BINS)[:, None, None]
    along = across * middles.cos() + down * middles.sin()
    return (along - (down * middles.cos() - across * middles.sin()).abs()).relu()


def block_normalised(blocks: Tensor) -> Tensor:
    """Scale to length 1 along axis 1, clip, and scale again: L2-Hys, which SIFT uses too."""

    def unit(values: Tensor) -> Tensor:
        # The exporter drops the sum with so small a number, so this takes the greater of the two.
        return values / values.square().sum(1, keepdim=True).clamp(min=1e-10).sqrt()

    return unit(unit(blocks).clamp(max=_CLIP))
