"""The patches' deep Boltzmann machine: learned layer by layer, and then jointly.

Every unit is taken less its usual value. A layer's input from above is then zero on average, so
one upward pass approximates the machine without doubled weights.
"""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

_BATCH, _RATE = 100, 0.002
_MEAN_FIELD_UPDATES = 3
_FIRST_BIAS = -1.0
_WEIGHT_DECAY = 0.05


class Layer(nn.Module):
    """Binary units, and their weights to the units below."""

    centre: Tensor

    def __init__(self, below: int, units: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(units, below) / below**0.5)
        self.bias = nn.Parameter(torch.full((units,), _FIRST_BIAS))
        self.register_buffer("centre", self.bias.detach().sigmoid())

    def forward(self, below: Tensor, from_above: Tensor | None = None) -> Tensor:
        """The units' probabilities less their centres."""
        logits = functional.linear(below, self.weight, self.bias)
        return (logits if from_above is None else logits + from_above).sigmoid() - self.centre

    def sampled(self, means: Tensor) -> Tensor:
        return (torch.rand_like(means) < means + self.centre).float() - self.centre


@torch.no_grad()
def learn_dbm(patches: Tensor, sizes: tuple[int, ...], steps: int) -> list[Layer]:
    """A Gaussian-binary RBM on zero-mean rows, and a DBM on that RBM's hidden units."""
    layers = [Layer(*pair) for pair in itertools.pairwise((patches.shape[1], *sizes))]
    units = [patches]
    for below, layer in zip([None, *layers], layers, strict=False):
        learn_layers(units[-1], below, [layer], steps)
        units.append(layer(units[-1]))
    if len(layers) > 2:
        learn_layers(units[1], layers[0], layers[1:], steps)
    return layers


@torch.no_grad()
def learn_layers(data: Tensor, below: Layer | None, layers: list[Layer], steps: int) -> None:
    """Raise the likelihood of the units ``below``, or of Gaussian ones, in place.

    One layer learns by contrastive divergence. Several learn as Salakhutdinov and Hinton's DBM,
    by mean field on the data against persistent chains.
    """
    joint = len(layers) > 1
    bias = torch.logit(below.centre + data.mean(0), 1e-3) if below else data.mean(0)
    parameters = [bias, *(each for layer in layers for each in (layer.weight, layer.bias))]
    rate = _RATE / 10 if joint else _RATE
    optimiser = torch.optim.AdamW(parameters, rate, weight_decay=_WEIGHT_DECAY, fused=True)
    decay = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    chains: list[Tensor] = []
    for _ in trange(steps, desc="DBM" if joint else "RBM", mininterval=5):
        wanted = [data[torch.randint(len(data), (_BATCH,))]]
        for layer in layers:
            wanted.append(layer(wanted[-1]))
        for _ in range(_MEAN_FIELD_UPDATES * joint):
            _update(layers, wanted, sample=False)
        if not (joint and chains):
            chains = [wanted[0], *map(Layer.sampled, layers, wanted[1:])]
        drive = chains[1] @ layers[0].weight + bias
        chains[0] = drive.sigmoid() - below.centre if below else drive
        got = _update(layers, chains, sample=joint)

        bias.grad = (got[0] - wanted[0]).mean(0)
        for n, layer in enumerate(layers):
            upper = torch.cat([got[n + 1], -wanted[n + 1]]) / _BATCH
            layer.weight.grad = upper.T @ torch.cat([got[n], wanted[n]])
            layer.bias.grad = upper.sum(0)
        optimiser.step()
        decay.step()
        if not joint:
            layers[0].centre += 0.05 * wanted[1].mean(0)


def _update(layers: list[Layer], units: list[Tensor], *, sample: bool) -> list[Tensor]:
    """Update each hidden layer's units in place, from its neighbours. Returns all their means."""
    means = units[:1]
    for n, layer in enumerate(layers, 1):
        means.append(layer(units[n - 1], units[n + 1] @ layers[n].weight if layers[n:] else None))
        units[n] = layer.sampled(means[n]) if sample else means[n]
    return means
