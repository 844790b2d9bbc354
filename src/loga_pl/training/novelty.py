"""A count bonus for being where few steps have been."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from loga_pl.envs.actor import Observation
from loga_pl.hashing import stable_hash

COUNTERS = 1 << 18  # lines share counters by hash, which bounds the memory


@lru_cache(maxsize=1 << 14)
def _lines(look: str, inventory: str) -> np.ndarray:
    lines = f"{look}\n{inventory}".splitlines()
    return np.array([stable_hash(line.strip()) % COUNTERS for line in lines])


class Novelty:
    """Pays 1 / sqrt(n) for a state whose rarest line of look or inventory n steps have shown.

    Lines are counted, not whole texts, so shuffling objects between rooms soon earns nothing. It
    reads no hash, and so treats all agents alike.
    """

    def __init__(self) -> None:
        self._counts = np.zeros(COUNTERS, np.int64)

    def count(self, observations: Iterable[Observation]) -> None:
        for seen in observations:
            self._counts[_lines(seen.look, seen.inventory)] += 1

    def bonus(self, seen: Observation) -> float:
        return float(max(1, self._counts[_lines(seen.look, seen.inventory)].min()) ** -0.5)

    def state_dict(self) -> dict[str, Any]:
        (lines,) = self._counts.nonzero()
        return {"lines": lines, "counts": self._counts[lines]}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._counts[state["lines"]] = state["counts"]
