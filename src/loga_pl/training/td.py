"""The temporal-difference loss."""

from typing import Any

import torch
from torch import Tensor, nn

from loga_pl.networks.base import QNetwork
from loga_pl.networks.encoded import take, to_device
from loga_pl.replay.batch import Batch


@torch.no_grad()
def td_target(network: QNetwork, encoding: Any, batch: Batch, discount: float) -> Tensor:
    """r + discount * max Q(s', a') over the valid a', or r alone where the game ended: [batch].

    As in the paper's code, there is no target network.
    """
    rewards, menus = to_device(batch.rewards, next(network.parameters())), batch.next_menus
    if not len(menus.menu):
        return rewards
    q = network.q_values(encoding, menus.state, menus.action).float()
    values = q.new_zeros(len(rewards) + 1)  # the last stays 0, for the ends
    values.scatter_reduce_(0, to_device(menus.menu, q), q, "amax", include_self=False)
    return rewards + discount * take(values, batch.next_menu)


def td_loss(q: Tensor, target: Tensor, batch: Batch) -> Tensor:
    """The mean Huber loss of [batch] values, each with its importance weight."""
    losses = nn.functional.huber_loss(q, target, reduction="none")
    return (losses * to_device(batch.weights, losses)).mean()
