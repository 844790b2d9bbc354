"""Behaviour cloning: the loss that makes the Q-network prefer a demonstration's commands."""

from typing import Any

from torch import Tensor, nn

from loga_pl.algorithms.td import as_table
from loga_pl.networks.base import QNetwork
from loga_pl.networks.encoded import to_device
from loga_pl.replay.batch import Choices

SOFTNESS = 0.1  # in units of Q: a rival that trails by much more costs nothing
WEIGHT = 10  # one wrong command loses the rest of a path, so the other losses must give way


def imitation_loss(network: QNetwork, encoding: Any, choices: Choices) -> tuple[Tensor, Tensor]:
    """The loss, and each example's cross-entropy under softmax(Q / SOFTNESS).

    It is a large-margin loss with a soft maximum, so every close rival is pushed down at once.
    """
    pairs = choices.actions
    q, own_loss = network.q_values_to_teach(encoding, pairs.state, pairs.action)
    logits = as_table(q.float() / SOFTNESS, pairs)
    each = nn.functional.cross_entropy(logits, to_device(choices.chosen, q), reduction="none")
    return WEIGHT * (each.mean() + own_loss), each.detach()
