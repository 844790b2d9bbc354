"""MPRC-DQN's exploration: now and then, an action whose template has seldom been used."""

import math
from collections import Counter
from typing import Any

import numpy as np

from loga_pl.envs.experience import Observation, Order
from loga_pl.errors import require_within
from loga_pl.exploration.explorer import Context, Explorer
from loga_pl.exploration.policy import boltzmann, draw
from loga_pl.games.actions import marked, parse_action


class RareTemplates(Explorer):
    """Follows the policy, except with probability floor + (1 - floor) exp(-steps / decay).

    It then draws from the softmax of ln(2S) / n, where n is 1 plus the uses so far of an action's
    template, and S is the sum of n over the valid actions. Each device counts for itself.

    Args:
        decay: In game steps.
        floor: The probability that remains.
    """

    def __init__(self, decay: float = 10_000.0, floor: float = 0.05) -> None:
        require_within("data.explorer.decay", decay, 1, 1e12)
        require_within("data.explorer.floor", floor, 0, 1)
        self.decay, self.floor = decay, floor
        self.uses: Counter[str] = Counter()

    def start(self, context: Context) -> None:
        super().start(context)
        self.uses = Counter()

    @property
    def epsilon(self) -> float:
        return self.floor + (1 - self.floor) * math.exp(-self.uses.total() / self.decay)

    def odds(self, templates: list[str]) -> np.ndarray:
        counts = np.array([1 + self.uses[template] for template in templates])
        return boltzmann(math.log(2 * counts.sum()) / counts, 1)

    def act(self, game: int, observation: Observation, policy: np.ndarray) -> Order:
        rng = self.context.rng
        templates = [parse_action(marked(action)).template for action in observation.actions]
        choice = draw(self.odds(templates) if rng.random() < self.epsilon else policy, rng)
        self.uses[templates[choice]] += 1
        return observation.actions[choice]

    def state_dict(self) -> dict[str, Any]:
        return {"uses": dict(self.uses)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.uses = Counter(state["uses"])
