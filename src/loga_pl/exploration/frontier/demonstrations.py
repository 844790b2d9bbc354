"""Whole episodes for the network to imitate."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from loga_pl.envs.experience import Observation
from loga_pl.replay.batch import Example, Examples

LEAST_LOSS = 0.05  # so that what has been learned is still practised


class Demonstration(NamedTuple):
    score: int  # at the episode's end
    steps: int  # to the end of its plan
    examples: Sequence[Example]

    @property
    def rank(self) -> tuple[int, bool, int]:
        """As a node's. A plan that wins leaves no time to pass."""
        return self.score, self.steps == len(self.examples), -self.steps

    def plain(self) -> tuple[Any, ...]:
        return self.score, self.steps, plain_examples(self.examples)

    @classmethod
    def restore(cls, fields: Sequence[Any]) -> "Demonstration":
        score, steps, examples = fields
        return cls(score, steps, restore_examples(examples))


def plain_examples(examples: Iterable[Example]) -> list[tuple[Any, str]]:
    return [(seen.plain(), command) for seen, command in examples]


def restore_examples(examples: Iterable[Sequence[Any]]) -> list[Example]:
    return [(Observation.restore(seen), command) for seen, command in examples]


class Demonstrations:
    """The best `count` distinct demonstrations, and the examples now being imitated.

    A network half way between two paths can finish neither, so what is imitated changes only when
    `adopt` is called.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self.best: list[Demonstration] = []
        self.examples: list[Example] = []
        self._losses = np.zeros(0)

    def offer(self, demonstration: Demonstration) -> None:
        """Of equal scores, a single one is the top in rank, and several are the latest."""
        others = [each for each in self.best if each != demonstration]
        merit = attrgetter("rank" if self.count == 1 else "score")
        ranked = sorted([demonstration, *others], key=merit, reverse=True)
        self.best = ranked[: self.count]

    def adopt(self, ranks: Iterable[Sequence[Demonstration]]) -> None:
        """Imitate the best of every rank's `best`, which all ranks then hold."""
        self.best = []
        for demonstrations in ranks:
            for demonstration in reversed(demonstrations):
                self.offer(demonstration)
        answers = {seen: command for each in reversed(self.best) for seen, command in each.examples}
        self.examples = [example for example in answers.items() if len(example[0].actions) > 1]
        self._losses = np.ones(len(self.examples))

    def sample(self, size: int, rng: np.random.Generator) -> Examples:
        """By their last loss: a few states that only their hashes tell apart take most learning."""
        if not self.examples:
            return Examples()
        odds, count = self._losses + LEAST_LOSS, len(self.examples)
        ids = rng.choice(count, min(size, count), replace=False, p=odds / odds.sum())
        return Examples([self.examples[i] for i in ids.tolist()], ids)

    def update_losses(self, ids: np.ndarray, losses: np.ndarray) -> None:
        self._losses[ids] = np.nan_to_num(losses, posinf=0)  # the recorder reports those

    def state_dict(self) -> dict[str, Any]:
        return {
            "best": [each.plain() for each in self.best],
            "examples": plain_examples(self.examples),
            "losses": self._losses.tolist(),
        }

    def load(self, states: Sequence[Mapping[str, Any]]) -> None:
        """Go on with the examples of the first, and keep the best of all."""
        self.adopt([*map(Demonstration.restore, state["best"])] for state in states)
        self.examples = restore_examples(states[0]["examples"])
        self._losses = np.array(states[0]["losses"])
