"""The optimizer's kernel takes the steps of torch's clipping and Adam."""

import math

import pytest
import torch

from loga_pl.networks.kernels import library
from loga_pl.networks.kernels._adam import Adam

BUILDS = ["any", "avx2", "avx512"]


@pytest.mark.parametrize("build", BUILDS[: BUILDS.index(library.BUILD) + 1])
@pytest.mark.parametrize("most_norm", [math.inf, 5.0])
@pytest.mark.parametrize("threads", [1, 3])
def test_steps_and_state(build, most_norm, threads, monkeypatch):
    monkeypatch.setattr(library, "BUILD", build)
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    torch.manual_seed(0)
    ours = [torch.randn(shape, requires_grad=True) for shape in [(1,), (7, 11), (130, 129)]]
    theirs = [weight.detach().clone().requires_grad_() for weight in ours]
    fast, slow = Adam(ours, 0.01), torch.optim.Adam(theirs, 0.01)
    fast.most_norm = most_norm
    for step, scale in enumerate([1, 1e-3, 10, 0, 1e-9, 1, 1]):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = torch.randn_like(a) * scale
            b.grad = a.grad.clone()
        if step == 4:
            ours[0].grad = theirs[0].grad = None  # so that its count of steps falls behind
        fast.step()
        torch.nn.utils.clip_grad_norm_(theirs, most_norm)
        slow.step()
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(fast.state_dict()["state"], slow.state_dict()["state"])
