"""One rank's stream of experience over a run's life: started, saved, restored and put to rest."""

import copy
import logging
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from pytorch_lightning import Trainer

from loga_pl.algorithms import Algorithm, OnPolicy
from loga_pl.checkpoint import pack, unpack
from loga_pl.envs.experience import Observation, Transition
from loga_pl.envs.pool import ActorPool, Cast
from loga_pl.envs.text_game import extra_fields
from loga_pl.exploration import Bonus, Explorer
from loga_pl.exploration.explorer import Context
from loga_pl.hashing import stable_hash
from loga_pl.replay.mixed import MixedReplay
from loga_pl.replay.replay import Replay, ReplaySettings
from loga_pl.training.collector import Collector
from loga_pl.training.machine import Machine
from loga_pl.training.ranks import gather, gather_on_rank_zero
from loga_pl.training.rollouts import RolloutStream
from loga_pl.training.shares import Allotment, Share
from loga_pl.training.stream import ReplayStream, Stream

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StreamSettings:
    env: Mapping[str, Any]  # `TextGameEnv`'s arguments, less the game
    stories: Sequence[str]
    num_envs: int
    batch_size: int
    updates_per_epoch: int
    replay: ReplaySettings
    explorer: Explorer
    bonus: Bonus | None
    rollout_steps: int | None

    def allotment(self, ranks: int) -> Allotment:
        return Allotment(len(self.stories), self.num_envs, ranks)

    def env_of(self, story: int) -> dict[str, Any]:
        return {**self.env, "game": self.stories[story]}

    @property
    def hash_count(self) -> int:
        return int(self.env["state_hash"].size) if self.env["state_hash"] else 0


class _Inheritance(NamedTuple):
    """What one share goes on from. See `Explorer.restore`."""

    states: list[dict[str, Any]]
    is_copy: bool

    @property
    def pool(self) -> dict[str, Any] | None:
        afresh = {"games": [], "replaced": 0} if self.is_copy else {}
        return self.states[0]["pool"] | afresh if self.states else None


def _inheritance(
    saved: Sequence[Mapping[str, Any]], story: int, ranks: Sequence[int], rank: int
) -> _Inheritance:
    """If fewer `ranks` play the story than before, each takes in several; if more, a copy."""
    old = [share for each in saved for share in each["shares"] if share["story"] == story]
    place = ranks.index(rank)
    return _Inheritance(unpack(old and old[place % len(old) :: len(ranks)]), place >= len(old))


class Experience:
    """Callbacks hold this, since the stream starts only once any checkpoint has been loaded."""

    def __init__(self, settings: StreamSettings) -> None:
        self.stream: Stream[Any] | None = None
        self.module: Algorithm | None = None  # whose experience it is
        self._settings, self._playing = settings, False
        self._saved: Mapping[str, Any] | None = None
        self.layout_changes: list[str] = []  # since the checkpoint that it went on from

    def start(
        self, trainer: Trainer, machine: Machine, seed: int, updates: int, budget: int | None
    ) -> Stream[Any]:
        if self.stream is not None and self._playing:
            return self.stream
        settings, rank, module = self._settings, trainer.global_rank, trainer.lightning_module
        assert isinstance(module, Algorithm)
        self._device, self.module = machine.device, module
        self._layout = {**machine.layout(), "data.num_envs": settings.num_envs}
        allotment = settings.allotment(trainer.world_size)
        saved = self._saved_ranks(trainer)
        name = f"{seed} rank {rank} from {updates}"
        rng = np.random.default_rng(stable_hash(name))
        seeds = (stable_hash(f"{name} game {game}") for game in range(allotment.games))
        shares = self._shares(module, allotment.stories_of(rank))
        heirs = [_inheritance(saved, s.story, allotment.ranks_of(s.story), rank) for s in shares]
        casts = [
            Cast(settings.env_of(share.story), [*islice(seeds, share.games)], heir.pool)
            for share, heir in zip(shares, heirs, strict=True)
        ]
        pool = ActorPool(casts, 0 if settings.explorer.searches_apart else machine.workers)

        @contextmanager
        def acting() -> Iterator[None]:
            # Lightning's mixed precision does not reach a dataset unasked.
            with torch.no_grad(), trainer.precision_plugin.forward_context():
                yield

        def policy(seen: Sequence[Observation], moved: Sequence[Transition]) -> Any:
            with acting():
                return module.explore(seen, moved)

        openings, first = pool.receive()[0], 0
        for share, cast in zip(shares, casts, strict=True):
            own = (cast.settings, share.games, openings[first])
            draws = (rng, stable_hash(f"{name} frontier") + share.story)
            share.explorer.start(Context(*own, *draws, budget, rank, gather, machine.workers))
            first += share.games
        shared = (Collector(pool, policy, shares), rng, updates, settings.updates_per_epoch)
        if isinstance(module, OnPolicy) and settings.rollout_steps:
            self.stream = RolloutStream(module, acting, settings.rollout_steps, *shared)
        else:
            fields = extra_fields(settings.env["fields"])
            parts = [Replay(settings.replay, settings.hash_count, fields) for _ in shares]
            replay = MixedReplay(parts, [share.games for share in shares])
            self.stream = ReplayStream(replay, settings.batch_size, *shared)
        self._playing = True
        for number, heir in enumerate(heirs if saved else ()):
            self.stream.restore(number, *heir)
        if rank < len(saved):
            generators = unpack({k: v for k, v in saved[rank].items() if k != "shares"})
            rng.bit_generator.state = generators["rng"]
            _set_generators(generators, self._device)
        return self.stream

    def _shares(self, module: Algorithm, stories: Sequence[int]) -> list[Share]:
        """The first has the user's own explorer and bonus, and the others have copies."""
        shares: list[Share] = []
        for story, games in Counter(stories).items():
            parts = self._settings.explorer, self._settings.bonus
            explorer, bonus = copy.deepcopy(parts) if shares else parts
            bonuses = module.configure_bonuses() | ({"bonus": bonus} if bonus else {})
            shares.append(Share(story, games, explorer, bonuses))
        return shares

    def _saved_ranks(self, trainer: Trainer) -> list[dict[str, Any]]:
        """Each rank's packed state to go on from, if there is any."""
        saved, self._saved = self._saved, None
        if saved is None:  # a further `fit` by the same Trainer goes on from the last
            return [] if self.stream is None else [*pack(gather(self._own_state()))]
        changes = [
            f"{name} {saved['layout'][name]} -> {now}"
            for name, now in self._layout.items()
            if now != saved["layout"].get(name, now)
        ]
        self.layout_changes = changes
        if changes and trainer.is_global_zero:
            log.warning(
                "This resume keeps the experience but is not bit-exact: %s.", ", ".join(changes)
            )
        return [*saved["ranks"]]

    def _own_state(self) -> dict[str, Any]:
        assert self.stream is not None
        own = {"shares": self.stream.state_dict(), "rng": self.stream.rng.bit_generator.state}
        return own | _generators(self._device)

    def state_dict(self) -> dict[str, Any]:
        """Every rank's state on rank 0, which alone writes it. All must call it together."""
        if self.stream is None:
            return {}
        return {"layout": self._layout, "ranks": pack(gather_on_rank_zero(self._own_state()))}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._saved = state

    def rest(self) -> None:
        """The actors stop, but their state stays, for `save_checkpoint` or a further `fit`."""
        if self.stream is not None and self._playing:
            self.stream.collector.pool.state_dict()
            self.stream.collector.explorer.rest()
            self.stream.collector.close()
        self._playing = False

    def abandon(self) -> None:
        """After an exception, which may have come in mid-step, so that nothing can be saved."""
        if self.stream is not None and self._playing:
            self.stream.collector.close()
            self.stream = None
        self._playing = False


def _generators(device: torch.device) -> dict[str, Any]:
    """The global ones, from which dropout and a user's code may draw."""
    states = {"torch_rng": torch.get_rng_state()}
    if device.type in ("cuda", "mps"):
        states[f"{device.type}_rng"] = torch.get_device_module(device).get_rng_state(device)
    numpys: Any = np.random.get_state(legacy=False)
    numpys["state"]["key"] = numpys["state"]["key"].tolist()
    others = {"python_rng": random.getstate(), "numpy_rng": numpys}
    return {name: state.numpy() for name, state in states.items()} | others


def _set_generators(state: Mapping[str, Any], device: torch.device) -> None:
    torch.set_rng_state(torch.from_numpy(state["torch_rng"]))
    if "python_rng" in state:
        random.setstate(state["python_rng"])
        np.random.set_state(state["numpy_rng"])
    if (own := state.get(f"{device.type}_rng")) is not None:
        torch.get_device_module(device).set_rng_state(torch.from_numpy(own), device)
