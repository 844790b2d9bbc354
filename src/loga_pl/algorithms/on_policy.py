"""What the rollout stream asks of a module that learns from its own latest play."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from loga_pl.algorithms.base import Algorithm
from loga_pl.envs.experience import Observation
from loga_pl.replay.rollout import Decision


class OnPolicy(Algorithm):
    """Its `training_step` gets a `Rollout`, of `data.rollout_steps` steps of each game."""

    @abstractmethod
    def decide(
        self,
        observations: Sequence[Observation],
        rngs: Sequence[np.random.Generator],
        greedy: bool = False,
    ) -> list[Decision]:
        """Any command for each observation, with what `training_step` should know of the choice."""

    def act(
        self, observations: Sequence[Observation], rngs: Sequence[np.random.Generator], greedy: bool
    ) -> list[str]:
        return [decision.command for decision in self.decide(observations, rngs, greedy)]
