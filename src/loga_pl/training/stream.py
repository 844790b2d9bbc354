"""The IterableDataset: actors feed the replay, and the replay feeds the learner."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor
from torch.utils.data import IterableDataset

from loga_pl.envs.actor import Episode, Observation, Transition
from loga_pl.envs.pool import ActorPool
from loga_pl.frontier.explorer import Frontier
from loga_pl.frontier.proofreading import proofread
from loga_pl.replay.batch import Batch, Example
from loga_pl.replay.replay import Replay
from loga_pl.training.novelty import Novelty
from loga_pl.training.policy import draw, entropy
from loga_pl.training.ranks import gather

# Observations and the transitions into them -> each action's probability, each transition's bonus.
Explorer = Callable[
    [Sequence[Observation], Sequence[Transition]], tuple[list[np.ndarray], np.ndarray]
]


@dataclass
class News:
    """What one rank has played and measured since it was last asked."""

    steps: list[int] = field(default_factory=list)  # game steps before each batch
    transitions: int = 0  # those of them that `sums` cover: all but the frontier's returns
    episodes: list[tuple[int, int, Episode]] = field(default_factory=list)  # batch, game, episode
    sums: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))


class ExperienceStream(IterableDataset[Batch]):
    """Before each batch, every game takes one step.

    The games take their next step while the learner updates on that batch, so they act on weights
    one update old. The lag is the same without workers, and timing never changes a result.

    With a `frontier`, that gives the orders, and the games take its `pace` of steps on average.
    """

    def __init__(
        self,
        pool: ActorPool,
        replay: Replay,
        explorer: Explorer,
        batch_size: int,
        novelty_weight: float,
        rng: np.random.Generator,
        frontier: Frontier | None = None,
        updates: int = 0,
    ) -> None:
        self.frontier, self._updates = frontier, updates
        self.novelty, self._novelty_weight = Novelty(), novelty_weight
        self.pool, self.replay, self.rng = pool, replay, rng
        self._explorer, self._batch_size = explorer, batch_size
        _, self.finder_counts = pool.receive()  # a frontier may give batches before it plays
        self.td_errors: Tensor | None = None  # of the last batch, still on the device
        self.lesson_losses: Tensor | None = None  # likewise
        self._news = News()

    def __iter__(self) -> Iterator[Batch]:
        while True:
            if self.frontier:
                steps, examples = self._explore(self.frontier)
            else:
                steps, examples = 0, []
                while not steps:  # games that have only just started bring no transition
                    steps = self.play()
            self._news.steps.append(steps)
            self._updates += 1
            yield self._batch(examples)

    def _explore(self, frontier: Frontier) -> tuple[int, list[Example]]:
        """Play until the next orders would overspend. Returns the steps, and what to imitate."""
        self.update_priorities()  # there may be no round before the next batch
        settings, lessons, steps = frontier.settings, frontier.lessons, 0
        frontier.credit += settings.pace * self.pool.games
        while frontier.owed <= frontier.credit:
            steps += self.play()
        if settings.lesson_changes_at(self._updates):
            steps += self._change_lesson(frontier)
        return steps, lessons.sample(settings.lesson_size, self.rng)

    def _change_lesson(self, frontier: Frontier) -> int:
        """Teach the best of every rank. Returns the game steps that proofreading it took."""
        lessons, before = frontier.lessons, frontier.lessons.taught
        lessons.adopt(gather(lessons.best))
        if frontier.luck or lessons.taught == before:
            return 0
        (lesson,) = lessons.best
        lessons.adopt([[proofread(lesson, self.pool.settings)]])
        frontier.credit -= len(lesson.examples)
        return len(lesson.examples)

    def _novelty_bonus(self, transition: Transition) -> float:
        if transition.terminated or not self._novelty_weight:
            return 0.0
        return self._novelty_weight * self.novelty.bonus(transition.after)

    def _batch(self, examples: Sequence[Example]) -> Batch:
        """Novelty is added now, by today's counts: stored, it would praise what is long known."""
        stretches, weights = self.replay.sample(self._batch_size, self.rng)
        rewarded = [
            [t._replace(bonus=t.bonus + self._novelty_bonus(t)) for t in stretch]
            for stretch in stretches
        ]
        return Batch(rewarded, weights, examples)

    def play(self) -> int:
        """Take in the games' last step and set off the next. Returns the game steps taken."""
        steps, self.finder_counts = self.pool.receive()
        observations = [step.observation for step in steps]
        moved = {game: step.transition for game, step in enumerate(steps) if step.transition}
        policies, bonuses = self._explorer(observations, list(moved.values()))
        choices, played = zip(observations, policies, strict=True), len(moved)
        if self.frontier:
            played = self.frontier.observe(steps)
            self.pool.send(self.frontier.direct(choices))
        else:
            self.pool.send([seen.actions[draw(policy, self.rng)] for seen, policy in choices])

        self.novelty.count(transition.after for transition in moved.values())
        news = self._news
        news.transitions += len(moved)
        for (game, transition), bonus in zip(moved.items(), bonuses.tolist(), strict=True):
            steps[game] = steps[game]._replace(transition=transition._replace(bonus=bonus))
            news.sums["curiosity"] += bonus
            news.sums["novelty"] += self._novelty_bonus(transition)
            news.sums["entropy"] += entropy(policies[game])
            for episode in filter(None, (steps[game].abandoned, steps[game].episode)):
                news.episodes.append((len(news.steps), game, episode))
        self.update_priorities()  # now, since acting has just waited for the device anyway
        self.replay.add(steps)
        return played

    def update_priorities(self) -> None:
        if self.td_errors is not None and self.replay.priorities is not None:
            self.replay.update_priorities(self.td_errors.cpu().numpy())
        if self.lesson_losses is not None and self.frontier:
            self.frontier.lessons.update_losses(self.lesson_losses.cpu().numpy())
        self.td_errors = self.lesson_losses = None

    def take_news(self) -> News:
        news, self._news = self._news, News()
        return news
