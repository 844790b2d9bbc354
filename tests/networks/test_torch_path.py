"""What only the torch path does: mixed precision, and attention in blocks."""

import numpy as np
import pytest
import torch

from loga_pl.networks import DRRN, attention
from loga_pl.networks.kernels import library
from tests import made_up
from tests.networks.equations import NETWORKS, check_step


@pytest.fixture(autouse=True)
def no_kernels(monkeypatch):
    monkeypatch.setattr(library, "handles", lambda weight, padded=False: False)


@pytest.mark.parametrize("kind", NETWORKS)
def test_bf16_autocast_follows_the_equations(kind):
    check_step(kind, "cpu", torch.bfloat16)


def test_every_gru_runs_outside_autocast():
    network, batch = DRRN(2, size=16), made_up.batch([[t] for t in made_up.transitions(0, 4)])
    calls = []

    def note(gru, given):
        calls.append((torch.is_autocast_enabled("cpu"), given[0].data.dtype, given[1].dtype))

    for gru in (*network.encoder.grus, network.inverse_dynamics.decoder):
        gru.register_forward_pre_hook(note)
    with torch.autocast("cpu", torch.bfloat16):
        network.auxiliary_losses(network.encode(batch.inputs), batch.moves)
    assert calls == [(False, torch.float32, torch.float32)] * 5


def test_a_crowded_games_plan_is_bounded():
    """A hundred actions in each of 64 states, whose looks have 600 tokens."""
    network = DRRN(2, size=16)
    looks = [f"room {i} {'wall ' * 598}" for i in range(64)]
    texts, _ = network.encoder.plan([["a"], ["b"], looks, [f"take {i}" for i in range(100)]])
    look, action = np.divmod(np.arange(6400), 100)
    plan = network.attention.plan(texts, look + 2, action + 66)
    assert sum(part.nbytes for block in plan.ahead for part in block) < 16e6
    assert all(len(pairs.text) * 600 < 2 * attention.TOKENS_AT_ONCE for pairs in plan.later)
