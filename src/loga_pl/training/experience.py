"""One rank's stream of experience over a run's life: started, saved, restored and put to rest."""

import logging
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Trainer

from loga_pl.algorithms import Algorithm, OnPolicy
from loga_pl.checkpoint import pack, unpack
from loga_pl.envs.experience import Observation, Transition
from loga_pl.envs.pool import ActorPool
from loga_pl.envs.text_game import extra_fields
from loga_pl.exploration import Bonus, Explorer
from loga_pl.exploration.explorer import Context
from loga_pl.hashing import stable_hash
from loga_pl.replay.replay import Replay, ReplaySettings
from loga_pl.training.collector import Collector
from loga_pl.training.machine import Machine
from loga_pl.training.ranks import gather, gather_on_rank_zero
from loga_pl.training.rollouts import RolloutStream
from loga_pl.training.stream import ReplayStream, Stream

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StreamSettings:
    env: Mapping[str, Any]  # `TextGameEnv`'s arguments
    games: int
    batch_size: int
    updates_per_epoch: int
    replay: ReplaySettings
    explorer: Explorer
    bonus: Bonus | None
    rollout_steps: int | None

    @property
    def hash_count(self) -> int:
        return int(self.env["state_hash"].size) if self.env["state_hash"] else 0


class Experience:
    """Callbacks hold this, since the stream starts only once any checkpoint has been loaded."""

    def __init__(self, settings: StreamSettings) -> None:
        self.stream: Stream[Any] | None = None
        self.module: Algorithm | None = None  # whose experience it is
        self._settings, self._playing = settings, False
        self._saved: Mapping[str, Any] | None = None

    def start(
        self, trainer: Trainer, machine: Machine, seed: int, updates: int, budget: int | None
    ) -> Stream[Any]:
        if self.stream is not None and self._playing:
            return self.stream
        settings, rank, module = self._settings, trainer.global_rank, trainer.lightning_module
        assert isinstance(module, Algorithm)
        self._device, self.module = machine.device, module
        self._layout = {**machine.layout(), "data.num_envs": settings.games}
        own, is_copy = self._states_for(trainer)
        name = f"{seed} rank {rank} from {updates}"
        rng = np.random.default_rng(stable_hash(name))
        seeds = [stable_hash(f"{name} game {game}") for game in range(settings.games)]
        pool = ActorPool(settings.env, seeds, machine.workers, own[0]["pool"] if own else None)

        @contextmanager
        def acting() -> Iterator[None]:
            # Lightning's mixed precision does not reach a dataset unasked.
            with torch.no_grad(), trainer.precision_plugin.forward_context():
                yield

        def policy(seen: Sequence[Observation], moved: Sequence[Transition]) -> Any:
            with acting():
                return module.explore(seen, moved)

        (opening, *_), _ = pool.receive()
        draws = (rng, stable_hash(f"{name} frontier"))
        settings.explorer.start(
            Context(settings.env, settings.games, opening, *draws, budget, rank, gather)
        )
        bonuses = module.configure_bonuses() | ({"bonus": settings.bonus} if settings.bonus else {})
        collector = Collector(pool, policy, settings.explorer, bonuses)
        shared = (collector, rng, updates, settings.updates_per_epoch)
        if isinstance(module, OnPolicy) and settings.rollout_steps:
            self.stream = RolloutStream(module, acting, settings.rollout_steps, *shared)
        else:
            fields = extra_fields(settings.env["fields"])
            replay = Replay(settings.replay, settings.hash_count, fields)
            self.stream = ReplayStream(replay, settings.batch_size, *shared)
        self._playing = True
        if own:
            self.stream.restore(own, is_copy)
        if own and not is_copy:
            _set_generators(own[0], self._device)
        return self.stream

    def _states_for(self, trainer: Trainer) -> tuple[list[dict[str, Any]], bool]:
        """With fewer ranks than before, each takes in several; with more, a copy of one."""
        saved, self._saved = self._saved, None
        if saved is None:  # a further `fit` by the same Trainer goes on from the last
            return [] if self.stream is None else [unpack(pack(self._own_state()))], False
        changes = [
            f"{name} {saved['layout'][name]} -> {now}"
            for name, now in self._layout.items()
            if now != saved["layout"].get(name, now)
        ]
        if changes and trainer.is_global_zero:
            log.warning(
                "This resume keeps the experience but is not bit-exact: %s.", ", ".join(changes)
            )
        rank, ranks = trainer.global_rank, saved["ranks"]
        own = [unpack(state) for state in ranks[rank % len(ranks) :: trainer.world_size]]
        if is_copy := rank >= len(ranks):
            own[0]["pool"] |= {"games": [], "replaced": 0}
        return own, is_copy

    def _own_state(self) -> dict[str, Any]:
        assert self.stream is not None
        return self.stream.state_dict() | _generators(self._device)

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
            self.stream.collector.pool.close()
        self._playing = False

    def abandon(self) -> None:
        """After an exception, which may have come in mid-step, so that nothing can be saved."""
        if self.stream is not None and self._playing:
            self.stream.collector.pool.close()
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
