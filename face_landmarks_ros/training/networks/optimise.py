"""The resumable gradient descent that both networks share."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.media.files import replacing
from face_landmarks_ros.training.networks.muon import Muon
from face_landmarks_ros.training.recipe import Recipe, Schedule

MakeBatch = Callable[[np.random.Generator, int], Any]

_SECONDS_BETWEEN_SAVES = 60
_CURVE_POINTS = 200
_MAX_WORKERS = 16
_WORTH_A_WORKER = 500  # steps


def checked_device(name: str) -> torch.device:
    """The device of a name, if it is there and works."""
    try:
        torch.zeros(1, device=name).item()
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(
            f"the device {name!r} cannot be used: {str(error).splitlines()[0]}"
        ) from error
    return torch.device(name)


def optimise(
    objective: nn.Module,
    make_batch: MakeBatch,
    schedule: Schedule,
    recipe: Recipe,
    checkpoint: Path,
    device: torch.device,
    until: float = 1.0,
) -> Array:
    """Minimise ``objective(batch)``, going on from the checkpoint if there is one.

    It stops once the share ``until`` of the schedule is done.
    A batch depends on the seed and its step alone, so an interrupted run ends as a whole one does.
    Inner layers are trained by Muon, which needs far fewer steps than AdamW; the rest by AdamW.
    Returns rows of step and mean loss.
    """
    objective.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    inner = [
        weight
        for weight in objective.parameters()
        if weight.ndim in (2, 4) and min(weight.shape[:2]) >= 16 and weight.any()
    ]
    others = [each for each in objective.parameters() if all(each is not one for one in inner)]
    rate, decay = schedule.learning_rate, schedule.weight_decay
    parts: list[Any] = [
        objective,
        Muon(inner, rate, decay, bfloat16=recipe.bfloat16),
        torch.optim.AdamW(others, rate, (0.9, 0.99), weight_decay=decay / 5, fused=True),
    ]
    done, curve = 0, []
    if checkpoint.exists():
        done, states, *curve = torch.load(checkpoint, device, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    objective.train()
    steps = range(done, round(until * schedule.steps))
    forward = torch.compile(objective) if recipe.compile and steps else objective
    batches = _batches(make_batch, steps, schedule.batch, recipe.seed, device)
    saved, losses = time.monotonic(), []
    bar = tqdm(
        batches, checkpoint.stem, schedule.steps, initial=done, mininterval=5, disable=not steps
    )
    for step, batch in enumerate(bar, done + 1):
        loss = forward(batch)
        objective.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(objective.parameters(), 5.0, error_if_nonfinite=True)
        progress = step / schedule.steps
        for optimiser in parts[1:]:
            optimiser.param_groups[0]["lr"] = rate * min(progress / 0.02, 1.005 - progress)
            optimiser.step()
        losses.append(loss.item())
        if len(losses) >= schedule.steps / _CURVE_POINTS:
            curve.append((step, float(np.mean(losses))))
            bar.set_postfix_str(f"loss {np.mean(losses):.3f}", refresh=False)
            losses = []
        if step == steps.stop or time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
            save_whole((step, [part.state_dict() for part in parts], *curve), checkpoint)
            saved = time.monotonic()
    objective.cpu().eval()
    return np.reshape(curve, (-1, 2))


def save_whole(content: object, checkpoint: Path) -> None:
    """Replace a checkpoint in one step, so that a kill leaves the last one."""
    with replacing(checkpoint) as partial, partial.open("wb") as file:
        torch.save(content, file)


def _batches(
    make: MakeBatch, steps: range, size: int, seed: int, device: torch.device
) -> Iterator[Any]:
    """Each step's batch. Other processes make them ahead, for a GPU or on a spare core."""
    cores = os.cpu_count() or 1
    spare = int(cores > torch.get_num_threads() and len(steps) >= _WORTH_A_WORKER)
    workers = spare if device.type == "cpu" else min(_MAX_WORKERS, cores)

    def of_step(step: Any) -> Any:
        return make(np.random.default_rng([seed, step]), size)

    loader: DataLoader[int] = DataLoader(
        steps,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=of_step,
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
    )
    return (batch._make(each.to(device) for each in batch) for batch in loader)
