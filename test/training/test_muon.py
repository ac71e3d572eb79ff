import pytest
import torch

from face_landmarks_ros.training.networks.muon import Muon


@pytest.mark.parametrize("shape", [(16, 48), (48, 16), (16, 8, 3, 3)])
def test_steps_are_those_of_pytorchs_muon(shape):
    torch.manual_seed(0)
    first = torch.randn(shape) / 10
    ours, theirs = first.clone(), first.flatten(1).clone()
    optimisers = (
        Muon([ours], torch.tensor(0.01), 0.1, bfloat16=False),
        torch.optim.Muon([theirs], 0.01, 0.1, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(5):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.flatten(1)
        for optimiser in optimisers:
            optimiser.step()
    assert (ours.flatten(1) - theirs).norm() < 0.03 * (ours - first).norm()
