"""Score a policy alone, on games of its own."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Trainer

from loga_pl.algorithms import Algorithm
from loga_pl.envs.actor import Actor, ActorSpec
from loga_pl.envs.experience import Episode
from loga_pl.errors import require_within
from loga_pl.games.catalog import Story
from loga_pl.hashing import stable_hash
from loga_pl.training.lightning import find_callback
from loga_pl.training.modes import in_mode
from loga_pl.training.save_episodes import Row, SaveEpisodes, appraisals, outcome
from loga_pl.training.scores import ScoreSpread
from loga_pl.training.signals import StopOnSignal

GAMES_AT_ONCE = 64
SANITY_STEPS = 2  # Lightning's check before training needs no whole episode


@dataclass
class ValidationSettings:
    """How the network is scored alone: from the start, with no bonus.

    Args:
        episodes: Episodes of each game in each validation, over all devices.
        greedy: Play the best action, not one drawn as in training.
        games: The games to play, given as `data.game` is; null for those of training.
    """

    episodes: int = 10
    greedy: bool = False
    games: str | list[str] | None = None

    def __post_init__(self) -> None:
        require_within("data.validation.episodes", self.episodes, 1, 100_000)


def play_episodes(
    algorithm: Algorithm,
    env: Mapping[str, Any],
    seeds: Mapping[int, int],
    greedy: bool,
    give_up: Callable[[], bool],
    rows: list[Row] | None = None,
) -> dict[int, Episode]:
    """Each numbered seed's episode, of as many as end before `give_up` says so.

    The finder starts empty and each episode has its own generator, so the scores depend on the
    weights and the seeds alone: `validate` repeats what `fit` saw. Any `rows` gain each step.
    """
    ended: dict[int, Episode] = {}
    if not seeds or give_up():
        return ended
    games = dict(zip(seeds, Actor(ActorSpec(env, [*seeds.values()])).games, strict=True))
    rngs = {i: np.random.default_rng([seed, 1]) for i, seed in seeds.items()}
    memories: dict[int, np.ndarray | None] = dict.fromkeys(games)
    for number in itertools.count():
        if not games:
            break
        seen = [game.last.observation for game in games.values()]
        seen = algorithm.remember(seen, [memories[i] for i in games])
        memories = {i: each.memory for i, each in zip(games, seen, strict=True)}
        commands = algorithm.act(seen, [rngs[i] for i in games], greedy)
        known = [] if rows is None else appraisals(algorithm, seen)
        for at, (i, game) in enumerate(list(games.items())):
            if give_up():
                return ended
            step = game.step(commands[at])
            if rows is not None:
                rows.append({"episode": i, "step": number, **known[at], **outcome(step)})
            if step.episode:
                ended[i] = step.episode
                del games[i]
    return ended


@contextmanager
def _playing_alone(trainer: Trainer, algorithm: Algorithm) -> Iterator[None]:
    context = trainer.precision_plugin.forward_context()
    with torch.no_grad(), context, in_mode(algorithm, training=False):
        yield


def closing_episodes(
    trainer: Trainer,
    algorithm: Algorithm,
    env: Mapping[str, Any],
    greedy: bool,
    seed: int,
    count: int,
    steps: float,
) -> list[Episode]:
    """Up to `count`, played as in validation but on other seeds, in at most so many game steps."""

    def play(numbers: range, give_up: Callable[[], bool]) -> list[Episode]:
        seeds = {i: stable_hash(f"{seed} closing {i}") for i in numbers}
        with _playing_alone(trainer, algorithm):
            played = play_episodes(algorithm, env, seeds, greedy, give_up)
        return [played[i] for i in sorted(played)]

    if greedy and env["game_seed"] != "random":  # all are alike, so one stands for them
        asked = itertools.count()  # once before it begins, and then before each step
        first = play(range(1), lambda: next(asked) > steps)
        return first and first * int(min(count, steps / first[0].steps))
    episodes: list[Episode] = []
    while (room := min(count - len(episodes), steps / env["step_limit"], GAMES_AT_ONCE)) >= 1:
        new = play(range(len(episodes), len(episodes) + int(room)), lambda: False)
        episodes, steps = episodes + new, steps - sum(episode.steps for episode in new)
    return episodes


class Validation:
    """The validation loader. Its one batch is a function that scores an algorithm.

    Every rank gets it, even one that has no episode to play.
    """

    def __init__(
        self,
        trainer: Trainer,
        env: Mapping[str, Any],
        stories: Sequence[Story],
        settings: ValidationSettings,
        seed: int,
    ) -> None:
        self._stories, self._saver = stories, find_callback(trainer, SaveEpisodes)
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

        trainer, env, stories = self._trainer, self._env, self._stories
        episodes, saver = self._settings.episodes, self._saver
        if trainer.sanity_checking:
            env, episodes = {**env, "step_limit": SANITY_STEPS}, 1
        spread = ScoreSpread(stories, episodes).to(trainer.strategy.root_device)
        at_once = GAMES_AT_ONCE * trainer.world_size
        for (number, story), first in itertools.product(
            enumerate(stories), range(0, episodes, at_once)
        ):
            own = range(episodes)[first : first + at_once][
                trainer.global_rank :: trainer.world_size
            ]
            seeds = {i: stable_hash(f"{self._seed} validation {i}") for i in own}
            rows: list[Row] | None = [] if saver and saver.is_saving else None
            with _playing_alone(trainer, algorithm):
                playing = ({**env, "game": story.spec}, seeds, self._settings.greedy, give_up, rows)
                played = play_episodes(algorithm, *playing)
            spread.update(number, {i: episode.score for i, episode in played.items()})
            if saver and rows is not None:
                saver.add([{"game": story.name, **row} for row in rows])
        figures = {f"val/{name}": float(value) for name, value in spread.compute().items()}
        if len(stories) == 1:
            figures = {name: value for name, value in figures.items() if name.count("/") == 1}
        return figures if figures["val/episodes"] == episodes * len(stories) else None
