"""Share a run's stories out among its ranks, so that each has as many games in play."""

import math
from dataclasses import dataclass

from loga_pl.envs.experience import Transition
from loga_pl.exploration import Bonus, Explorer


@dataclass(frozen=True)
class Allotment:
    """All ranks' games stand in one row, and each story takes an equal stretch of it."""

    stories: int
    num_envs: int  # on each rank, as asked for
    ranks: int

    @property
    def games(self) -> int:
        """On each rank: the fewest from `num_envs` up that come out even."""
        unit = self.stories // math.gcd(self.stories, self.ranks)
        return math.ceil(self.num_envs / unit) * unit

    def stories_of(self, rank: int) -> list[int]:
        """The story of each of its games."""
        each = self.games * self.ranks // self.stories
        return [(rank * self.games + game) // each for game in range(self.games)]

    def ranks_of(self, story: int) -> list[int]:
        return [rank for rank in range(self.ranks) if story in self.stories_of(rank)]


@dataclass(frozen=True)
class Share:
    """One story's part of a rank. Its explorer and its bonuses number its games from 0."""

    story: int
    games: int
    explorer: Explorer
    bonuses: dict[str, Bonus]

    def replay_reward(self, transition: Transition) -> float:
        return sum(bonus.replay_reward(transition) for bonus in self.bonuses.values())
