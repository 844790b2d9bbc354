"""One update's data for a module that learns only from what its present weights have played."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from loga_pl.envs.experience import Transition


class Decision(NamedTuple):
    command: str
    record: Any = None  # whatever the module needs to learn from its choice


@dataclass
class Stretch:
    """Consecutive steps of one episode."""

    first_step: int  # where it starts in the rollout
    memory: np.ndarray | None  # what the module carried into it; None at an episode's start
    transitions: list[Transition] = field(default_factory=list)
    records: list[Any] = field(default_factory=list)  # of each one's `Decision`


class Rollout:
    """A few steps of every game, cut where episodes end. It stays on the host."""

    replaces_demonstration = False

    def __init__(self, stretches: list[Stretch], games: int) -> None:
        self.stretches, self.games = stretches, games
        self.size = sum(len(stretch.transitions) for stretch in stretches)
