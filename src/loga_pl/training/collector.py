"""Play rounds of the games: the policy weighs the actions, and the explorer gives the orders."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from loga_pl.envs.experience import Episode, Observation, Order, Step, Transition
from loga_pl.envs.pool import ActorPool
from loga_pl.exploration.policy import entropy
from loga_pl.training.shares import Share

# `Algorithm.explore`: each action's probability, and each transition's intrinsic reward.
Policy = Callable[
    [Sequence[Observation], Sequence[Transition]], tuple[list[np.ndarray], np.ndarray]
]


@dataclass
class Statistics:
    """What one rank has played and measured since it was last asked."""

    stories: Sequence[int]  # of each game
    steps: list[int] = field(default_factory=list)  # game steps before each update
    story_steps: Counter[int] = field(default_factory=Counter)  # the same, by story
    transitions: int = 0  # those of them that `sums` cover: all but an explorer's returns
    episodes: list[tuple[int, int, Episode]] = field(default_factory=list)  # update, game, episode
    sums: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    counts: dict[str, int] = field(default_factory=dict)  # totals since the run began
    scores: list[int] = field(default_factory=list)  # where each game stands


class Collector:
    """Under `collect` the games take their next step while the learner updates.

    So they act on weights one update old. The lag is the same without workers, and timing never
    changes a result. `play` has none.
    """

    def __init__(self, pool: ActorPool, policy: Policy, shares: Sequence[Share]) -> None:
        self.pool, self.shares, self._policy = pool, shares, policy
        self.explorer = shares[0].explorer
        """It sets the pace. One that does more than that is the only one."""
        self.owners = [(share, number) for share in shares for number in range(share.games)]
        """For each game, its share and its number in that."""
        self._statistics = Statistics([share.story for share, _ in self.owners])
        self.latest, self._finder_counts = pool.receive()

    def collect(self, update: int, store: Callable[[Sequence[Step]], None]) -> None:
        """Play the rounds that come before this update, and hand each to `store`."""

        def play() -> int:
            steps = self._play()
            store(steps)
            return sum(step.cost for step in steps)

        self.close_update(self.explorer.collect(play, update))

    def close_update(self, steps: int) -> None:
        """Note the game steps that were taken for an update."""
        self._statistics.steps.append(steps)

    def play(self, orders: Sequence[Order]) -> list[Step]:
        """Take one step of each game, and wait for it."""
        self.pool.send(orders)
        steps, self._finder_counts = self.pool.receive()
        return self._take_in(steps, {})

    def _play(self) -> list[Step]:
        """Take in the games' last step, with its bonuses, and set off the next."""
        steps, self._finder_counts = self.pool.receive()
        observations = [step.observation for step in steps]
        moved = {game: step.transition for game, step in enumerate(steps) if step.transition}
        policies, curiosity = self._policy(observations, list(moved.values()))
        for (share, game), step in zip(self.owners, steps, strict=True):
            share.explorer.observe(game, step)
        choices = zip(self.owners, observations, policies, strict=True)
        self.pool.send([share.explorer.act(game, seen, p) for (share, game), seen, p in choices])
        bonuses = dict(zip(moved, curiosity.tolist(), strict=True))
        for game, bonus in bonuses.items():
            self._statistics.sums["curiosity"] += bonus
            self._statistics.sums["entropy"] += entropy(policies[game])
        return self._take_in(steps, bonuses)

    def _take_in(self, steps: list[Step], curiosity: Mapping[int, float]) -> list[Step]:
        """Give the transitions their bonuses, and count them and their episodes."""
        statistics = self._statistics
        for game, step in enumerate(steps):
            if (transition := step.transition) is None:
                continue
            statistics.transitions += 1
            statistics.story_steps[statistics.stories[game]] += step.cost
            bonus = curiosity.get(game, 0.0) + self._reward(game, transition, step.first)
            steps[game] = step._replace(transition=transition._replace(bonus=bonus))
            for episode in filter(None, (step.abandoned, step.episode)):
                statistics.episodes.append((len(statistics.steps), game, episode))
        self.latest = steps
        return steps

    def _reward(self, game: int, transition: Transition, first: bool) -> float:
        total, (share, game) = 0.0, self.owners[game]
        for name, bonus in share.bonuses.items():
            if first:
                bonus.start_episode(game, transition.before)
            reward = float(bonus.reward(game, transition))
            self._statistics.sums[name] += reward + bonus.replay_reward(transition)
            total += reward
        return total

    def close(self) -> None:
        self.pool.close()
        self.explorer.close()

    @property
    def has_new_episodes(self) -> bool:
        return bool(self._statistics.episodes)

    def take_statistics(self) -> Statistics:
        statistics, self._statistics = self._statistics, Statistics(self._statistics.stories)
        own = {"replaced": self.pool.replaced, "unspent_steps": self.explorer.credit}
        statistics.counts = {**self._finder_counts, **own}
        statistics.scores = [step.score for step in self.latest]
        return statistics
