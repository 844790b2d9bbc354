"""Score a policy alone, on games of its own."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Trainer

from loga_pl.algorithms import Algorithm
from loga_pl.envs.actor import Actor, ActorSpec
from loga_pl.envs.experience import Episode
from loga_pl.errors import require_within
from loga_pl.hashing import stable_hash
from loga_pl.training.lightning import find_callback
from loga_pl.training.modes import in_mode
from loga_pl.training.scores import ScoreSpread
from loga_pl.training.signals import StopOnSignal

GAMES_AT_ONCE = 64
SANITY_STEPS = 2  # Lightning's check before training needs no whole episode


@dataclass
class ValidationSettings:
    """How the network is scored alone: from the start, with no bonus.

    Args:
        episodes: Episodes in each validation, over all devices.
        greedy: Play the best action, not one drawn as in training.
    """

    episodes: int = 10
    greedy: bool = False

    def __post_init__(self) -> None:
        require_within("data.validation.episodes", self.episodes, 1, 100_000)


def play_episodes(
    algorithm: Algorithm, spec: ActorSpec, greedy: bool, give_up: Callable[[], bool]
) -> list[Episode]:
    """One episode for each seed, or as many as end before `give_up` says so.

    The finder starts empty and each episode has its own generator, so the scores depend on the
    weights and the seeds alone: `validate` repeats what `fit` saw.
    """
    episodes: dict[int, Episode] = {}
    for first in range(0, len(spec.seeds), GAMES_AT_ONCE):
        seeds = spec.seeds[first : first + GAMES_AT_ONCE]
        games = dict(enumerate(Actor(spec._replace(seeds=seeds)).games, first))
        rngs = {i: np.random.default_rng([spec.seeds[i], 1]) for i in games}
        memories: dict[int, np.ndarray | None] = dict.fromkeys(games)
        while games:
            seen = [game.last.observation for game in games.values()]
            seen = algorithm.remember(seen, [memories[i] for i in games])
            memories = {i: each.memory for i, each in zip(games, seen, strict=True)}
            commands = algorithm.act(seen, [rngs[i] for i in games], greedy)
            for (i, game), command in zip(list(games.items()), commands, strict=True):
                if give_up():
                    return list(episodes.values())
                if episode := game.step(command).episode:
                    episodes[i] = episode
                    del games[i]
    return [episodes[i] for i in sorted(episodes)]


class Validation:
    """The validation loader. Its one batch is a function that scores an algorithm.

    Every rank gets it, even one that has no episode to play.
    """

    def __init__(
        self, trainer: Trainer, env: Mapping[str, Any], settings: ValidationSettings, seed: int
    ) -> None:
        self._trainer, self._env, self._settings, self._seed = trainer, env, settings, seed
        self._stopper = find_callback(trainer, StopOnSignal)

    def __len__(self) -> int:
        return 1

    def __iter__(self) -> Iterator[Callable[[Algorithm], dict[str, float]]]:
        yield self.score

    def score(self, algorithm: Algorithm) -> dict[str, float]:
        """The `val/` figures. After a signal it saves the run and exits instead."""
        figures = self.try_score(algorithm)
        if figures is None:
            assert self._stopper is not None
            self._stopper.stop(self._trainer)
        return figures

    def try_score(self, algorithm: Algorithm, seconds: float = math.inf) -> dict[str, float] | None:
        """The same, or None if a signal came or time ran out. All ranks must call it together."""
        deadline = time.monotonic() + seconds

        def give_up() -> bool:
            return bool(self._stopper and self._stopper.received) or time.monotonic() > deadline

        trainer, env, count = self._trainer, self._env, self._settings.episodes
        if trainer.sanity_checking:
            env, count = {**env, "step_limit": SANITY_STEPS}, 1
        own = slice(trainer.global_rank, None, trainer.world_size)
        seeds = [stable_hash(f"{self._seed} validation {i}") for i in range(count)[own]]
        context = trainer.precision_plugin.forward_context()
        with torch.no_grad(), context, in_mode(algorithm, training=False):
            spec = ActorSpec(env, seeds)
            episodes = play_episodes(algorithm, spec, self._settings.greedy, give_up)
        spread = ScoreSpread(count).to(trainer.strategy.root_device)
        spread.update(own, [episode.score for episode in episodes])
        figures = {f"val/{name}": float(value) for name, value in spread.compute().items()}
        return figures if figures["val/episodes"] == count else None
