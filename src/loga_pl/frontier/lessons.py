"""Whole episodes for the network to imitate."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from loga_pl.envs.actor import Observation
from loga_pl.replay.batch import Example

LEAST_LOSS = 0.05  # so that what has been learned is still rehearsed


class Lesson(NamedTuple):
    score: int  # at the episode's end
    steps: int  # to the end of its plan
    examples: Sequence[Example]

    @property
    def rank(self) -> tuple[int, bool, int]:
        """As a move's. A plan that wins leaves no time to pass."""
        return self.score, self.steps == len(self.examples), -self.steps

    @classmethod
    def restore(cls, fields: Sequence[Any]) -> "Lesson":
        score, steps, examples = fields
        return cls(score, steps, restore_examples(examples))


def restore_examples(examples: Iterable[Sequence[Any]]) -> list[Example]:
    return [(Observation.restore(seen), command) for seen, command in examples]


class Lessons:
    """The best `count` distinct rehearsals, and the examples now being taught.

    A network half way between two paths can finish neither, so what is taught changes only when
    `adopt` is called.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self.best: list[Lesson] = []
        self.taught: list[Example] = []
        self._losses, self._drawn = np.zeros(0), np.zeros(0, int)

    def offer(self, lesson: Lesson) -> None:
        """Of equal scores, one lesson is the top in rank. Several are the latest, luck and all."""
        others = [each for each in self.best if each != lesson]
        merit = attrgetter("rank" if self._count == 1 else "score")
        ranked = sorted([lesson, *others], key=merit, reverse=True)
        self.best = ranked[: self._count]

    def adopt(self, ranks: Iterable[Sequence[Lesson]]) -> None:
        """Teach the best of every rank's `best`, which all ranks then hold."""
        self.best = []
        for lessons in ranks:
            for lesson in reversed(lessons):
                self.offer(lesson)
        answers = {seen: command for each in reversed(self.best) for seen, command in each.examples}
        self.taught = [example for example in answers.items() if len(example[0].actions) > 1]
        self._losses = np.ones(len(self.taught))

    def sample(self, size: int, rng: np.random.Generator) -> list[Example]:
        """By their last loss: a few states that only their hashes tell apart take most learning."""
        if not self.taught:
            return []
        odds, count = self._losses + LEAST_LOSS, len(self.taught)
        self._drawn = rng.choice(count, min(size, count), replace=False, p=odds / odds.sum())
        return [self.taught[i] for i in self._drawn.tolist()]

    def update_losses(self, losses: np.ndarray) -> None:
        """Take the losses of the last sample, in its order."""
        self._losses[self._drawn] = np.nan_to_num(losses, posinf=0)  # the recorder reports those

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best, "taught": self.taught, "losses": self._losses.tolist()}

    def load(self, states: Sequence[Mapping[str, Any]]) -> None:
        """Go on teaching what the first taught, and keep the best of all."""
        self.adopt([*map(Lesson.restore, state["best"])] for state in states)
        self.taught = restore_examples(states[0]["taught"])
        self._losses = np.array(states[0]["losses"])
