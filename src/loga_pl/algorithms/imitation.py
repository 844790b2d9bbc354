"""Behaviour cloning: the loss that makes the Q-network prefer a demonstration's commands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.algorithms.td import as_table
from loga_pl.networks.base import QNetwork
from loga_pl.networks.transfer import to_device
from loga_pl.replay.batch import Choices, Example, Layout

SOFTNESS = 0.1  # in units of Q: a rival that trails by much more costs nothing
WEIGHT = 10  # one wrong command loses the rest of a path, so the other losses must give way

# For `learn_by_heart`.
BATCH, UPDATES_A_CHECK, MOST_CHECKS = 32, 10, 100
LEARNED = 0.6  # a cross-entropy under log 2 makes the command the best, with a little to spare
LEAST_RATE = 1e-3  # a recipe's own may suit a hundred thousand updates, and there are a thousand


def imitation_loss(network: QNetwork, encoding: Any, choices: Choices) -> tuple[Tensor, Tensor]:
    """The loss, and each example's cross-entropy under softmax(Q / SOFTNESS).

    It is a large-margin loss with a soft maximum, so every close rival is pushed down at once.
    """
    pairs = choices.actions
    q, own_loss = network.q_values_to_teach(encoding, pairs.state, pairs.action)
    logits = as_table(q.float() / SOFTNESS, pairs)
    each = nn.functional.cross_entropy(logits, to_device(choices.chosen, q), reduction="none")
    return WEIGHT * (each.mean() + own_loss), each.detach()


def _loss_of(network: QNetwork, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
    layout = Layout(examples[0][0])
    choices = layout.choices(examples)
    return imitation_loss(network, network.encode(layout.inputs()), choices)


def learn_by_heart(
    network: QNetwork, examples: Sequence[Example], learning_rate: float, most_norm: float | None
) -> None:
    """Imitate until each example's command has the greatest Q. If it has already, do nothing."""
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    optimizer = torch.optim.Adam(weights, max(learning_rate, LEAST_RATE))
    rng, size = np.random.default_rng(0), min(BATCH, len(examples))
    for _ in range(MOST_CHECKS):
        with torch.no_grad():
            parts = (examples[i : i + 8 * BATCH] for i in range(0, len(examples), 8 * BATCH))
            losses = torch.cat([_loss_of(network, part)[1] for part in parts]).cpu().numpy()
        if not losses.max() >= LEARNED:  # or the run has diverged
            break
        for _ in range(UPDATES_A_CHECK):
            odds = losses.astype(np.float64) + 0.05
            ids = rng.choice(len(examples), size, replace=False, p=odds / odds.sum())
            loss, each = _loss_of(network, [examples[i] for i in ids])
            # Not `backward`, which would call on the other ranks.
            gradients = torch.autograd.grad(loss, weights, allow_unused=True)
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.grad = gradient
            nn.utils.clip_grad_norm_(weights, most_norm or torch.inf)
            optimizer.step()
            losses[ids] = each.cpu().numpy()
    optimizer.zero_grad()
