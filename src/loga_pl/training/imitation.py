"""The loss that teaches the Q-network a lesson's commands."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.networks.base import QNetwork
from loga_pl.networks.encoded import to_device
from loga_pl.replay.batch import Batch

SOFTNESS = 0.1  # in units of Q: a rival that trails by much more costs nothing
WEIGHT = 10  # one wrong command loses the rest of a path, so the other losses must give way


def imitation_loss(network: QNetwork, encoding: Any, batch: Batch) -> tuple[Tensor, Tensor]:
    """The loss, and each example's cross-entropy under softmax(Q / SOFTNESS).

    It is a large-margin loss with a soft maximum, so every close rival is pushed down at once.
    """
    menus = batch.lesson_menus
    q, own_loss = network.q_values_to_teach(encoding, menus.state, menus.action)
    logits = q.float() / SOFTNESS
    column = np.arange(len(menus.menu)) - np.searchsorted(menus.menu, menus.menu)
    table = logits.new_full((len(batch.answers), int(column.max()) + 1), -torch.inf)
    table = table.index_put((to_device(menus.menu, q), to_device(column, q)), logits)
    each = nn.functional.cross_entropy(table, to_device(batch.answers, q), reduction="none")
    return WEIGHT * (each.mean() + own_loss), each.detach()
