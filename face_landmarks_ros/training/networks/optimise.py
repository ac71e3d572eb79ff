"""The resumable gradient descent that both networks share."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.media.files import replacing
from face_landmarks_ros.training.networks.cuda_graph import replayed
from face_landmarks_ros.training.networks.feeding import MakeBatch, Relabel, echoed_batches
from face_landmarks_ros.training.networks.muon import Muon
from face_landmarks_ros.training.recipe import Recipe, Schedule

_SECONDS_BETWEEN_SAVES = 60
_CURVE_POINTS = 200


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
    relabel: Relabel = None,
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
    rate, decay = torch.zeros((), device=device), schedule.weight_decay
    on_gpu = device.type == "cuda"
    optimisers = (
        Muon(inner, rate, decay, bfloat16=recipe.bfloat16),
        torch.optim.AdamW(others, rate, (0.9, 0.99), weight_decay=decay / 5, fused=True),
    )
    done, curve = 0, []
    if checkpoint.exists():
        done, weights, states, *curve = torch.load(checkpoint, device, weights_only=True)
        objective.load_state_dict(weights)
        for optimiser, state in zip(optimisers, states, strict=False):
            optimiser.load_state_dict(state)
    for optimiser in optimisers:
        optimiser.param_groups[0].update(lr=rate, capturable=on_gpu)

    objective.train()
    steps = range(done, round(until * schedule.steps))
    forward = torch.compile(objective) if recipe.compile and steps else objective

    def descend(batch: Any) -> Tensor:
        objective.zero_grad()
        loss: Tensor = forward(batch)
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(objective.parameters(), 5.0)
        for optimiser in optimisers:
            optimiser.step()
        return loss.detach()

    take_step = replayed(descend) if on_gpu else descend
    batches = echoed_batches(make_batch, steps, schedule, recipe.seed, device, relabel)
    saved, losses = time.monotonic(), []
    bar = tqdm(
        batches, checkpoint.stem, schedule.steps, initial=done, mininterval=5, disable=not steps
    )
    for step, batch in enumerate(bar, done + 1):
        progress = step / schedule.steps
        rate.fill_(schedule.learning_rate * min(progress / 0.02, 1.005 - progress))
        losses.append(take_step(batch))
        if len(losses) >= schedule.steps / _CURVE_POINTS:
            curve.append((step, torch.stack(losses).mean().item()))
            bar.set_postfix_str(f"loss {curve[-1][1]:.3f}", refresh=False)
            losses = []
        if step == steps.stop or time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
            if not all(each.isfinite().all() for each in objective.parameters()):
                raise InputError(f"{checkpoint.stem} has diverged: lower its learning_rate")
            states = [each.state_dict() for each in optimisers if step < schedule.steps]
            save_whole((step, objective.state_dict(), states, *curve), checkpoint)
            saved = time.monotonic()
    objective.cpu().eval()
    return np.reshape(curve, (-1, 2))


def save_whole(content: object, checkpoint: Path) -> None:
    """Replace a checkpoint in one step, so that a kill leaves the last one."""
    with replacing(checkpoint) as partial, partial.open("wb") as file:
        torch.save(content, file)
