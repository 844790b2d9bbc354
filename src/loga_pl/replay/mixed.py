"""A replay for each story, drawn from in equal shares."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from loga_pl.envs.experience import Step
from loga_pl.replay.batch import Sample
from loga_pl.replay.replay import Replay, weighed


class MixedReplay:
    """`games` says how many of the rank's games feed each part, which is also its share of a batch.

    Priorities and best episodes compete only within a part, so large rewards win a story nothing.
    """

    def __init__(self, parts: Sequence[Replay], games: Sequence[int]) -> None:
        self.parts, self.settings = parts, parts[0].settings
        self._bounds = np.cumsum([0, *games])

    def add(self, steps: Sequence[Step]) -> None:
        """Take in one step of each game."""
        for part, (start, end) in zip(self.parts, pairwise(self._bounds), strict=True):
            part.add(steps[start:end])

    def sample(self, size: int, rng: np.random.Generator) -> Sample:
        best = int(size * self.settings.best_fraction)
        shares = zip(self.parts, self._deal(size - best, rng), self._deal(best, rng), strict=True)
        draws = [part.draw(recent + best, best, rng) for part, recent, best in shares]
        segments, odds, ids = zip(*draws, strict=True)
        ids = np.concatenate([each * len(ids) + number for number, each in enumerate(ids)])
        flat = [segment for each in segments for segment in each]
        return weighed(flat, np.concatenate(odds), ids, self.settings.importance_exponent)

    def _deal(self, count: int, rng: np.random.Generator) -> list[int]:
        """Each part's share of `count`, rounded up or down at random so as to be fair."""
        chance = rng.random() if len(self.parts) > 1 else 0
        return [*map(int, np.diff(np.floor(self._bounds * count / self._bounds[-1] + chance)))]

    def parts_of(self, ids: np.ndarray) -> np.ndarray:
        return np.asarray(ids % len(self.parts))

    def update_priorities(self, ids: np.ndarray, td_errors: np.ndarray) -> None:
        own, parts = np.divmod(ids, len(self.parts))
        for number, part in enumerate(self.parts):
            part.update_priorities(own[parts == number], td_errors[parts == number])
