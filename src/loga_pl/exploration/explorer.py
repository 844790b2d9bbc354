"""An explorer chooses the commands of training episodes."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from loga_pl.configurable import Stateful
from loga_pl.envs.experience import Observation, Order, Step
from loga_pl.exploration.policy import draw
from loga_pl.replay.batch import Example, Examples


@dataclass(frozen=True)
class Context:
    """What one rank's explorer has to work with."""

    env: Mapping[str, Any]  # `TextGameEnv`'s arguments
    games: int
    opening: Step  # of the first game
    rng: np.random.Generator  # saved and restored with the run
    seed: int  # for a generator of the explorer's own
    budget: int | None  # the run's updates, if they are limited
    rank: int
    gather: Callable[[Any], list[Any]]  # every rank's value; all must call it together
    workers: int = 0


class Explorer(Stateful):
    """Plays every episode from the start, with draws from the policy. Subclass it to do more."""

    pace = 1
    """Game steps for each game between two updates."""
    credit = 0
    """Game steps that the budget has granted and that are not yet taken."""
    exploring_episodes = False
    """Whether episodes are given up half way, so that their mean score says little."""
    closing_episodes = 0
    """Those that the network plays alone as the run ends, and that make its `final_score`."""
    searches_apart = False
    """Whether it plays games of its own, with the run's workers and no budget of game steps."""

    @property
    def needs_one_story(self) -> bool:
        """Each story of a run gets a copy, and only the first would be asked for these."""
        names = ("collect", "examples", "final_examples")
        return any(getattr(type(self), name) is not getattr(Explorer, name) for name in names)

    def check(self, env: Mapping[str, Any]) -> None:
        """Raise `UserError` if it cannot explore an environment with these arguments."""

    def start(self, context: Context) -> None:
        """Called at the start of each `fit`, before any saved state is loaded."""
        self.context = context

    def act(self, game: int, observation: Observation, policy: np.ndarray) -> Order:
        """A game's next command or `Restart`, given the probability of each valid action."""
        return observation.actions[draw(policy, self.context.rng)]

    def observe(self, game: int, step: Step) -> None:
        """Learn from what a game's last order did. Every game is observed before any acts."""

    def collect(self, play: Callable[[], int], update: int) -> int:
        """Play the rounds that come before an update. Both return the game steps taken."""
        steps = 0
        for _ in range(self.pace):
            while not (played := play()):  # games that have only just started bring no transition
                pass
            steps += played
        return steps

    def examples(self) -> Examples:
        """States for the next update to imitate."""
        return Examples()

    def update_losses(self, ids: np.ndarray, losses: np.ndarray) -> None:
        """Take the imitation loss of each of those states."""

    def final_examples(self, updates: int) -> tuple[Sequence[Example], int]:
        """What the network must have learned when the run ends, and the game steps that this took.

        All ranks call it together. It leaves the explorer as it was, since the run may go on.
        """
        return (), 0

    def steps_left(self, updates: int) -> float:
        """The game steps that this rank's budget still allows, after this many updates."""
        return math.inf

    def rest(self) -> None:
        """Called as `fit` ends. Keep whatever `state_dict` will need after `close`."""

    def close(self) -> None:
        """End any processes of its own."""

    def restore(self, states: Sequence[dict[str, Any]], is_copy: bool) -> None:
        """Go on from the first state. After a resume on fewer ranks, the others come with it.

        On more ranks, each new one is given a copy of an old one's, and its games start afresh.
        """
        self.load_state_dict(states[0])
