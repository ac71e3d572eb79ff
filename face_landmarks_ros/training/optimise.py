"""The resumable gradient descent that both networks share."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from face_landmarks_ros.training.recipe import Recipe, Schedule

_SECONDS_BETWEEN_SAVES = 60


def optimise(
    objective: nn.Module,
    batches: Callable[[np.random.Generator, int], Any],
    schedule: Schedule,
    recipe: Recipe,
    checkpoint: Path,
) -> None:
    """Minimise ``objective(batch)``, going on from the checkpoint if there is one.

    A batch depends on the seed and its step alone, so an interrupted run ends as a whole one does.
    Inner layers are trained by Muon, which needs far fewer steps than AdamW; the rest by AdamW.
    """
    objective.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    inner = [
        weight
        for weight in objective.parameters()
        if weight.ndim in (2, 4) and min(weight.shape[:2]) >= 16 and weight.any()
    ]
    others = [each for each in objective.parameters() if all(each is not one for one in inner)]
    matrices = [_as_matrix(weight.detach()) for weight in inner]
    rate, decay = schedule.learning_rate, schedule.weight_decay
    parts: list[Any] = [
        objective,
        torch.optim.Muon(matrices, rate, decay, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, (0.9, 0.99), weight_decay=decay / 5, fused=True),
    ]
    done = 0
    if checkpoint.exists():
        done, states = torch.load(checkpoint, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    objective.train()
    forward = torch.compile(objective) if recipe.compile and done < schedule.steps else objective
    saved, mean_loss = time.monotonic(), None
    steps = range(done, schedule.steps)
    bar = tqdm(steps, checkpoint.stem, schedule.steps, initial=done, mininterval=5)
    for step in bar:
        loss = forward(batches(np.random.default_rng([recipe.seed, step]), schedule.batch))
        objective.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(objective.parameters(), 5.0, error_if_nonfinite=True)
        for matrix, weight in zip(matrices, inner, strict=True):
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        progress = (step + 1) / schedule.steps
        for optimiser in parts[1:]:
            optimiser.param_groups[0]["lr"] = rate * min(progress / 0.02, 1.005 - progress)
            optimiser.step()
        mean_loss = loss.item() if mean_loss is None else 0.99 * mean_loss + 0.01 * loss.item()
        bar.set_postfix_str(f"loss {mean_loss:.3f}", refresh=False)
        if step + 1 == schedule.steps or time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
            partial = checkpoint.with_suffix(".partial")
            torch.save((step + 1, [part.state_dict() for part in parts]), partial)
            partial.replace(checkpoint)
            saved = time.monotonic()
    objective.eval()


def _as_matrix(weight: Tensor) -> Tensor:
    """A view of a channels-last kernel with one row per output."""
    return weight.movedim(1, -1).view(len(weight), -1)
