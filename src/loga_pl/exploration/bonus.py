"""Rewards for exploring. The learner adds them to the game's; scores never include them."""

from functools import lru_cache
from typing import Any

import numpy as np

from loga_pl.configurable import Stateful
from loga_pl.envs.experience import Observation, Transition
from loga_pl.hashing import stable_hash

COUNTERS = 1 << 18  # lines share counters by hash, which bounds the memory


class Bonus(Stateful):
    """Each rank has one for each story, which sees every transition of those games in order."""

    def start_episode(self, game: int, observation: Observation) -> None:
        """Game number `game` has begun a new episode, whose first transition starts here."""

    def reward(self, game: int, transition: Transition) -> float:
        """Called once, when the transition is played. The result is stored with it."""
        return 0.0

    def replay_reward(self, transition: Transition) -> float:
        """Called whenever it is drawn from the replay, for a bonus that fades with time."""
        return 0.0


@lru_cache(maxsize=1 << 14)
def _lines(look: str, inventory: str) -> np.ndarray:
    lines = f"{look}\n{inventory}".splitlines()
    return np.array([stable_hash(line.strip()) % COUNTERS for line in lines])


class Novelty(Bonus):
    """Pays weight / sqrt(n) for a state whose rarest line of look or inventory n steps have shown.

    Lines are counted, not whole texts, so shuffling objects between rooms soon earns nothing. It
    reads no hash, and so treats all agents alike. Stored, it would praise what is long known.
    """

    def __init__(self, weight: float = 1.0) -> None:
        self._weight, self._counts = weight, np.zeros(COUNTERS, np.int64)

    def reward(self, game: int, transition: Transition) -> float:
        self._counts[_lines(transition.after.look, transition.after.inventory)] += 1
        return 0.0

    def replay_reward(self, transition: Transition) -> float:
        if transition.terminated or not self._weight:
            return 0.0
        lines = _lines(transition.after.look, transition.after.inventory)
        return self._weight * float(max(1, self._counts[lines].min()) ** -0.5)

    def state_dict(self) -> dict[str, Any]:
        (lines,) = self._counts.nonzero()
        return {"lines": lines, "counts": self._counts[lines]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._counts[state["lines"]] = state["counts"]
