"""Q-learning over valid actions: the module of all the paper's agents."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.algorithms.base import Algorithm
from loga_pl.algorithms.imitation import imitation_loss, learn_by_heart
from loga_pl.algorithms.td import TDTarget, TDTerms
from loga_pl.configurable import Configurable
from loga_pl.envs.experience import Observation, Transition
from loga_pl.errors import require_within
from loga_pl.exploration import Bonus, Novelty
from loga_pl.exploration.policy import boltzmann
from loga_pl.networks.base import QNetwork
from loga_pl.replay.batch import Batch, Example, Layout

LOG_NETWORK: Any = {"class_path": "loga_pl.networks.DRRN", "init_args": {"size": 64}}
LOG_HASHES = 2


class Loss(Configurable, nn.Module):
    """A further loss. Its own parameters are trained and saved with the network's."""

    name = "extra"
    """It is logged as `loss/NAME`."""

    def forward(self, network: QNetwork, encoding: Any, batch: Batch) -> Tensor:
        raise NotImplementedError


class LoGModule(Algorithm):
    """Q-learning over valid actions. The defaults are the `log` agent and the default recipe.

    Args:
        network: The Q-network.
        discount: The TD target's discount for each game step.
        temperature: Actions are drawn from softmax(Q / temperature).
        curiosity: The weight of the network's curiosity in the reward. Scores never include it.
        novelty: The weight of the count bonus in the reward. Scores never include it either.
        reward_exponent: Learn from the game's rewards to this power, with their signs kept.
        td_target: What gives the next state's value; null for the greatest Q.
        extra_losses: Losses to add to the TD loss and the network's own.
    """

    def __init__(
        self,
        network: QNetwork = LOG_NETWORK,
        discount: float = 0.95,
        temperature: float = 0.15,
        curiosity: float = 0.02,
        novelty: float = 1.0,
        reward_exponent: float = 0.5,
        td_target: TDTarget | None = None,
        extra_losses: list[Loss] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require_within("model.discount", discount, 0, 1)
        require_within("model.temperature", temperature, 0, 1_000_000)
        require_within("model.curiosity", curiosity, 0, 1_000_000)
        require_within("model.novelty", novelty, 0, 1_000_000)
        require_within("model.reward_exponent", reward_exponent, 0, 1)
        self.network = network = self._built(QNetwork, network, LOG_HASHES)
        self.discount, self.reward_exponent = discount, reward_exponent
        self.temperature, self.curiosity, self.novelty = temperature, curiosity, novelty
        self.td_target = td_target or TDTarget()
        self.td_target.setup(network)
        self.extra_losses = nn.ModuleList(extra_losses)

    def training_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        self.td_target.begin_update(self.network, self.global_step)
        encoding, moves = self.network.encode(batch.inputs), batch.moves
        td = TDTerms.of(batch, self.discount, self.reward_exponent, self.device)
        with torch.no_grad():
            values = torch.zeros(0, device=self.device)  # if every segment ends its game
            if batch.next_actions.rows:
                values = self.next_values(encoding, batch)
            target = td.target(values)
        q = self.network.q_values(encoding, moves.before, moves.action).float()
        losses = {"td": td.loss(q, target), **self.network.auxiliary_losses(encoding, moves)}
        errors = {"td_errors": target - q.detach()}  # they go back to the replay, by id
        if batch.demonstrations:
            loss, each = imitation_loss(self.network, encoding, batch.demonstrations)
            losses["imitation"], errors["imitation_errors"] = loss, each
        for extra in self.extra_losses:
            name = str(extra.name)
            losses[name] = losses.get(name, 0) + extra(self.network, encoding, batch)
        parts = {f"loss/{name}": loss.detach() for name, loss in losses.items()}
        total = torch.stack(list(losses.values())).sum()
        return {"loss": total, "train/q": q.detach().mean(), **parts, **errors}

    def next_values(self, encoding: Any, batch: Batch) -> Tensor:
        """The value of each observation in `batch.next_actions`: [observations]."""
        values: Tensor = self.td_target(self.network, encoding, batch)
        return values

    def q_values(self, observations: Sequence[Observation]) -> list[np.ndarray]:
        """Q of each observation's valid actions."""
        return appraise(self.network, observations)[0]

    def policy(self, observations: Sequence[Observation]) -> list[np.ndarray]:
        return [boltzmann(q, self.temperature) for q in self.q_values(observations)]

    def explore(
        self, observations: Sequence[Observation], transitions: Sequence[Transition]
    ) -> tuple[list[np.ndarray], np.ndarray]:
        values, curiosity = appraise(self.network, observations, transitions)
        if type(self).policy is not LoGModule.policy:  # a subclass's own holds in training too
            return self.policy(observations), self.curiosity * curiosity
        return [boltzmann(q, self.temperature) for q in values], self.curiosity * curiosity

    def imitate(self, examples: Sequence[Example]) -> None:
        learn_by_heart(self.network, examples, self.learning_rate, self.gradient_clip_val)

    def configure_bonuses(self) -> dict[str, Bonus]:
        return {"novelty": Novelty(self.novelty)}


@torch.no_grad()
def appraise(
    network: QNetwork, observations: Sequence[Observation], transitions: Sequence[Transition] = ()
) -> tuple[list[np.ndarray], np.ndarray]:
    """Q of each observation's valid actions, and each transition's curiosity, from one encoding."""
    layout = Layout(observations[0])
    pairs, moves = layout.valid_actions(observations), layout.moves(transitions)
    encoding = network.encode(layout.inputs())
    q = network.q_values(encoding, pairs.state, pairs.action).float()
    curiosity = network.curiosity(encoding, moves) if transitions else None
    if curiosity is None:
        curiosity = q.new_zeros(len(transitions))
    values = torch.cat([q, curiosity.float()]).cpu().numpy()  # the step's one wait for the device
    *q_values, bonuses = np.split(values, np.cumsum([len(o.actions) for o in observations]))
    return q_values, bonuses
