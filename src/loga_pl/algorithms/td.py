"""The temporal-difference target and loss."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.configurable import Configurable
from loga_pl.networks.base import QNetwork
from loga_pl.networks.encoded import take
from loga_pl.networks.transfer import ship, to_device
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

    def begin_update(self, network: QNetwork, updates: int) -> None:
        """Called before each update, with the number made so far."""

    def forward(self, network: QNetwork, encoding: Any, batch: Batch) -> Tensor:
        """A value for each of the observations in `batch.next_actions`: [observations]."""
        pairs = batch.next_actions
        return as_table(network.q_values(encoding, pairs.state, pairs.action), pairs).amax(1)


def discounted_rewards(batch: Batch, discount: float, reward_exponent: float) -> np.ndarray:
    """The sum of discount^k (sign(r_k) |r_k|^exponent + bonus_k) over each segment: [batch]."""
    rewards = np.sign(batch.rewards) * np.abs(batch.rewards) ** reward_exponent + batch.bonuses
    totals: np.ndarray = (rewards * discount ** np.arange(rewards.shape[1])).sum(1)
    return totals.astype(np.float32)


class TDTerms(NamedTuple):
    """What the TD target and loss need of each segment, sent to the device together: [batch]."""

    rewards: np.ndarray
    discounts: np.ndarray  # of the next state's value
    next_row: np.ndarray  # counted from 1; 0 if the game ended
    weights: np.ndarray

    @classmethod
    def of(
        cls, batch: Batch, discount: float, reward_exponent: float, device: torch.device
    ) -> "TDTerms":
        rewards = discounted_rewards(batch, discount, reward_exponent)
        discounts = (discount**batch.lengths).astype(np.float32)
        return ship(cls(rewards, discounts, batch.next_row + 1, batch.weights), device)

    def target(self, next_values: Tensor) -> Tensor:
        """n rewards, plus discount^n times the next state's value unless the game ended."""
        values = take(nn.functional.pad(next_values.float(), (1, 0)), self.next_row)
        return to_device(self.rewards, values) + to_device(self.discounts, values) * values

    def loss(self, q: Tensor, target: Tensor) -> Tensor:
        """The mean Huber loss, with each segment's importance weight."""
        losses = nn.functional.huber_loss(q, target, reduction="none")
        return (losses * to_device(self.weights, losses)).mean()
