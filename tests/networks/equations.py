"""Hold a network, on any device and in any precision, to the plain equations on the CPU."""

import copy
from contextlib import nullcontext

import numpy as np
import torch

from benchmarks import plain
from loga_pl.algorithms.q_learning import LoGModule, appraise
from loga_pl.networks import DRRN
from tests import made_up

NETWORKS = {
    "log": {"hash_count": 2},
    "no attention": {"hash_count": 2, "attention": False},
    "drrn": {"hash_count": 0, "attention": False, "inverse_dynamics": False},
    "hashed": {"hash_count": 0, "text": "hash", "attention": False, "inverse_dynamics": False},
    "no text": {"hash_count": 1, "text": "none", "attention": False, "inverse_dynamics": False},
}
# The error's norm over that of the values, and of the gradients, where rounding can flip a ReLU.
TOLERANCES = {None: (1e-4, 2e-3), torch.float16: (0.01, 0.1), torch.bfloat16: (0.05, 0.3)}
LOSS_SCALE = 1024  # keeps fp16's gradients from underflowing, as a scaler would


def long_transitions():
    """One command for many long texts, whose tokens fill several of the attention's chunks."""
    rng = np.random.default_rng(4)

    def longer(seen):
        look = f"{'the dark room ' * 70} {made_up.text(rng, 200)}"
        return seen._replace(feedback=made_up.text(rng, 250), look=look)

    batch = made_up.transitions(4, 12)
    return [t._replace(before=longer(t.before), action="go", after=longer(t.after)) for t in batch]


def _gradients(network, loss):
    names, weights = zip(*network.named_parameters(), strict=True)
    return dict(zip(names, torch.autograd.grad(loss * LOSS_SCALE, weights), strict=True))


def check_step(kind, device, autocast=None, size=32, batch=None):
    """Acting's values and curiosity, and an update's losses and gradients."""
    torch.manual_seed(0)
    network = DRRN(**NETWORKS[kind], size=size)
    batch = batch or made_up.transitions(0, 24, network.hash_count)
    seen = [t.after for t in batch]
    losses = plain.losses(network, batch, plain.td_targets(network, batch, 0.9))
    expected = {f"loss/{name}": loss for name, loss in losses.items()}
    gradients = _gradients(network, sum(losses.values()))
    expected["q"] = torch.cat(plain.q_values(network, seen, [o.actions for o in seen]))
    if network.inverse_dynamics is not None:
        expected["curiosity"] = plain.surprise(network, batch)

    module = LoGModule(copy.deepcopy(network), discount=0.9, reward_exponent=1).to(device)
    with torch.autocast(module.device.type, autocast) if autocast else nullcontext():
        found = module.training_step(made_up.batch([[t] for t in batch]), 0)
        values, curiosity = appraise(module.network, seen, batch)
    found |= _gradients(module.network, found["loss"])
    found |= {"q": torch.from_numpy(np.concatenate(values)), "curiosity": torch.tensor(curiosity)}
    for name, wanted in (expected | gradients).items():
        error, scale = (found[name].cpu() - wanted).norm(), wanted.norm()
        assert error <= TOLERANCES[autocast][name in gradients] * scale, name
