"""Muon: descent along the momentum with its singular values evened out.

PyTorch's own always works in bfloat16, which a processor without it emulates slowly.
"""

from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
# An odd polynomial that takes any singular value up to 1 towards 1, and how often it is applied.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315
_ROUNDS = 4
_ADAMW_STEP = 0.2  # the usual root mean square of AdamW's steps, so that one rate suits both


class Muon(torch.optim.Optimizer):
    """For matrices and convolution kernels, which count as one row per output."""

    def __init__(self, weights: list[Any], rate: Tensor, decay: float, *, bfloat16: bool) -> None:
        super().__init__(weights, {"lr": rate, "weight_decay": decay})
        self._dtype = torch.bfloat16 if bfloat16 else torch.float32

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Move each weight that has a gradient."""
        (group,) = self.param_groups
        kept = 1 - group["lr"] * group["weight_decay"]
        for weight in (each for each in group["params"] if each.grad is not None):
            if weight not in self.state:
                self.state[weight]["mean"] = torch.zeros_like(weight)
            mean = self.state[weight]["mean"]
            ahead = weight.grad.lerp(mean.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
            direction = evened(ahead.to(self._dtype)).reshape(weight.shape)
            weight *= kept
            weight.addcmul_(direction, group["lr"], value=-_ADAMW_STEP * max(ahead.shape) ** 0.5)


def evened(matrix: Tensor) -> Tensor:
    """The matrix with the same singular vectors, and singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return evened(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ROUNDS):
        square = matrix @ matrix.T
        higher = square.addmm(square, square, beta=_CUBIC, alpha=_QUINTIC)
        matrix = matrix.addmm(higher, matrix, beta=_LINEAR)
    return matrix
