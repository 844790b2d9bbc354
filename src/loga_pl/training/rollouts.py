"""The stream of a module that learns from rollouts: no replay, and no lag."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from loga_pl.algorithms import OnPolicy
from loga_pl.replay.rollout import Rollout, Stretch
from loga_pl.training.stream import Stream


class RolloutStream(Stream[Rollout]):
    """The games wait for each update, so the weights that learn are those that played."""

    def __init__(
        self,
        module: OnPolicy,
        acting: Callable[[], AbstractContextManager[Any]],
        steps: int,
        *stream: Any,
    ) -> None:
        super().__init__(*stream)
        self._module, self._acting, self._steps = module, acting, steps
        self._memories: list[np.ndarray | None] = [None] * self.collector.pool.games

    def _next(self) -> Rollout:
        collector, memories = self.collector, self._memories
        stretches: list[Stretch] = []
        going: dict[int, Stretch] = {}
        for number in range(self._steps):
            for game, step in enumerate(collector.latest):
                if step.episode or not step.transition:  # without one, its actor was replaced
                    memories[game] = None
                    going.pop(game, None)
            with self._acting():
                seen = self._module.remember([s.observation for s in collector.latest], memories)
                decisions = self._module.decide(seen, [self.rng] * len(seen))
            steps = collector.play([decision.command for decision in decisions])
            for game, (step, decision) in enumerate(zip(steps, decisions, strict=True)):
                if (moved := step.transition) is not None:
                    if game not in going:
                        going[game] = Stretch(number, memories[game])
                        stretches.append(going[game])
                    bonus = moved.bonus + collector.owners[game][0].replay_reward(moved)
                    going[game].transitions.append(moved._replace(bonus=float(bonus)))
                    going[game].records.append(decision.record)
                memories[game] = seen[game].memory
        if not stretches:
            return self._next()
        rollout = Rollout(stretches, len(memories))
        collector.close_update(rollout.size)
        return rollout

    def _games_of(self, number: int) -> range:
        first = sum(share.games for share in self.collector.shares[:number])
        return range(first, first + self.collector.shares[number].games)

    def state_dict(self) -> list[dict[str, Any]]:
        return [
            state | {"memories": [self._memories[game] for game in self._games_of(number)]}
            for number, state in enumerate(super().state_dict())
        ]

    def restore(self, number: int, states: Sequence[Mapping[str, Any]], is_copy: bool) -> None:
        super().restore(number, states, is_copy)
        for game, memory in zip(self._games_of(number), states[0]["memories"], strict=False):
            self._memories[game] = memory
