"""The temporal-difference target and loss."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.configurable import Configurable
from loga_pl.networks.base import QNetwork
from loga_pl.networks.encoded import take, to_device
from loga_pl.replay.batch import Batch, ValidActions


def as_table(values: Tensor, actions: ValidActions) -> Tensor:
    """[pairs] -> [observations, most valid actions], padded with -inf."""
    column = actions.column
    width = int(column.max()) + 1
    cells = to_device(actions.row * width + column, values)
    table = values.new_full((actions.rows * width,), -torch.inf).scatter(0, cells, values)
    return table.view(actions.rows, width)


class TDTarget(Configurable, nn.Module):
    """The value to bootstrap from: max Q(s', a') over the valid a'.

    As in the paper's code, there is no target network. Subclass this for another rule.
    """

    def setup(self, network: QNetwork) -> None:
        """Called once, when the module is built. A copy of the network made here is saved too."""

    def forward(self, network: QNetwork, encoding: Any, batch: Batch) -> Tensor:
        """A value for each of the observations in `batch.next_actions`: [observations]."""
        pairs = batch.next_actions
        return as_table(network.q_values(encoding, pairs.state, pairs.action), pairs).amax(1)


def discounted_rewards(batch: Batch, discount: float, reward_exponent: float) -> np.ndarray:
    """The sum of discount^k (sign(r_k) |r_k|^exponent + bonus_k) over each segment: [batch]."""
    rewards = np.sign(batch.rewards) * np.abs(batch.rewards) ** reward_exponent + batch.bonuses
    totals: np.ndarray = (rewards * discount ** np.arange(rewards.shape[1])).sum(1)
    return totals.astype(np.float32)


def n_step_target(
    batch: Batch, next_values: Tensor, discount: float, reward_exponent: float
) -> Tensor:
    """n rewards, plus discount^n times the next state's value unless the game ended: [batch]."""
    values = take(nn.functional.pad(next_values.float(), (1, 0)), batch.next_row + 1)
    rewards = to_device(discounted_rewards(batch, discount, reward_exponent), values)
    return rewards + to_device((discount**batch.lengths).astype(np.float32), values) * values


def td_loss(q: Tensor, target: Tensor, batch: Batch) -> Tensor:
    """The mean Huber loss of [batch] values, each with its importance weight."""
    losses = nn.functional.huber_loss(q, target, reduction="none")
    return (losses * to_device(batch.weights, losses)).mean()
