"""Score a network alone, on games of its own."""

from collections.abc import Callable

import numpy as np

from loga_pl.envs.actor import Actor, Episode, Plan
from loga_pl.networks.base import QNetwork
from loga_pl.training.policy import appraise, boltzmann, draw


class Trial:
    """One episode for each seed of a plan.

    The finder starts empty and each episode has its own generator, so the scores depend on the
    weights and the seeds alone: `validate` repeats what `fit` saw.
    """

    AT_ONCE = 64

    def __init__(self, plan: Plan, greedy: bool) -> None:
        self._plan, self._greedy = plan, greedy

    def play(
        self, network: QNetwork, temperature: float, give_up: Callable[[], bool] = lambda: False
    ) -> list[Episode]:
        episodes: dict[int, Episode] = {}
        for first in range(0, len(self._plan.seeds), self.AT_ONCE):
            seeds = self._plan.seeds[first : first + self.AT_ONCE]
            games = dict(enumerate(Actor(self._plan._replace(seeds=seeds)).games, first))
            rngs = {i: np.random.default_rng([self._plan.seeds[i], 1]) for i in games}
            while games:
                values, _ = appraise(network, [game.last.observation for game in games.values()])
                for (i, game), q in zip(list(games.items()), values, strict=True):
                    if give_up():
                        return []
                    choice = draw(boltzmann(q, 0 if self._greedy else temperature), rngs[i])
                    episode = game.step(game.last.observation.actions[choice]).episode
                    if episode is not None:
                        episodes[i] = episode
                        del games[i]
        return [episodes[i] for i in sorted(episodes)]
