"""The temporal-difference loss."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.networks.base import QNetwork
from loga_pl.networks.encoded import take, to_device
from loga_pl.replay.batch import Batch


def discounted_rewards(batch: Batch, discount: float, reward_exponent: float) -> np.ndarray:
    """The sum of discount^k (sign(r_k) |r_k|^exponent + bonus_k) over each stretch: [batch]."""
    rewards = np.sign(batch.rewards) * np.abs(batch.rewards) ** reward_exponent + batch.bonuses
    totals: np.ndarray = (rewards * discount ** np.arange(rewards.shape[1])).sum(1)
    return totals.astype(np.float32)


@torch.no_grad()
def td_target(
    network: QNetwork, encoding: Any, batch: Batch, discount: float, reward_exponent: float
) -> Tensor:
    """n rewards, plus discount^n max Q(s', a') over the valid a' unless the game ended: [batch].

    As in the paper's code, there is no target network.
    """
    beside, menus = next(network.parameters()), batch.next_menus
    rewards = to_device(discounted_rewards(batch, discount, reward_exponent), beside)
    if not len(menus.menu):
        return rewards
    q = network.q_values(encoding, menus.state, menus.action).float()
    values = q.new_zeros(len(rewards) + 1)  # the last stays 0, for the ends
    values.scatter_reduce_(0, to_device(menus.menu, q), q, "amax", include_self=False)
    discounts = to_device((discount**batch.lengths).astype(np.float32), beside)
    return rewards + discounts * take(values, batch.next_menu)


def td_loss(q: Tensor, target: Tensor, batch: Batch) -> Tensor:
    """The mean Huber loss of [batch] values, each with its importance weight."""
    losses = nn.functional.huber_loss(q, target, reduction="none")
    return (losses * to_device(batch.weights, losses)).mean()
