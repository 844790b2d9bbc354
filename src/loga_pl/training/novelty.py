"""A count bonus for seeing what few episodes have seen."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from loga_pl.envs.actor import Observation, Step
from loga_pl.hashing import stable_hash

COUNTERS = 1 << 18  # lines share counters by hash, which bounds the memory


def _lines(observation: Observation) -> set[int]:
    text = f"{observation.look}\n{observation.inventory}"
    return {stable_hash(line.strip()) % COUNTERS for line in text.splitlines()}


class Novelty:
    """Pays 1 / sqrt(n) for a line of the look or the inventory that n episodes have now shown.

    A step earns the bonus of its rarest line among those new to its episode, so lingering and
    shuffling objects earn nothing. It reads no hash, and so treats all agents alike.
    """

    def __init__(self) -> None:
        self._episodes = np.zeros(COUNTERS, np.int32)
        self._seen: defaultdict[int, set[int]] = defaultdict(set)

    def bonus(self, game: int, step: Step) -> float:
        bonus = 0.0
        move = step.transition
        if move and (new := list(_lines(move.after) - self._seen[game])) and not move.terminated:
            self._seen[game].update(new)
            self._episodes[new] += 1
            bonus = float(self._episodes[new].min()) ** -0.5
        if step.episode or not step.transition:
            self._seen[game] = _lines(step.observation)
        return bonus

    def state_dict(self) -> dict[str, Any]:
        (lines,) = self._episodes.nonzero()
        seen = {game: sorted(lines) for game, lines in self._seen.items()}
        return {"lines": lines, "episodes": self._episodes[lines], "seen": seen}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._episodes[state["lines"]] = state["episodes"]
        self._seen.update({game: set(lines) for game, lines in state["seen"].items()})
