"""The DataModule: which game is played and how, and the stream's state in a checkpoint."""

import logging
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from loga_pl.envs.actor import Plan
from loga_pl.envs.pool import ActorPool
from loga_pl.errors import UserError, require_within
from loga_pl.frontier.explorer import Frontier
from loga_pl.frontier.settings import FrontierSettings
from loga_pl.games.catalog import find_game
from loga_pl.hashing import stable_hash
from loga_pl.processes import cores_per_rank, default_threads, default_workers
from loga_pl.replay.replay import Replay, ReplaySettings
from loga_pl.state import StateHash
from loga_pl.training.checkpoint import pack, unpack
from loga_pl.training.evaluation import Trial
from loga_pl.training.module import LoGModule
from loga_pl.training.ranks import gather
from loga_pl.training.stream import ExperienceStream

log = logging.getLogger(__name__)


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


class GameData(LightningDataModule):
    """The game, its actors and the replay.

    Args:
        game: A suite game's name, `tidemill` (bundled), or the path of a story file.
        game_seed: null for the game's standard seed, an integer, or `random` for one an episode.
        step_limit: Steps after which an episode is cut off.
        action_set: `default` matches Jericho's valid actions; `extended` offers more.
        state_hash: What stands in for the hidden state; null for nothing.
        num_envs: Games on each device. Each takes one step before each update.
        batch_size: Transitions in each update, on each device.
        frontier: Switches on return-then-explore; null plays every episode from the start.
        workers: Actor processes on each device; 0 plays in the learner's; null suits the machine.
        threads: The learner's torch threads on each device; null suits the machine.
        seed: Decides every draw of the actors and the replay.
    """

    def __init__(
        self,
        game: str = "tidemill",
        game_seed: int | Literal["random"] | None = None,
        step_limit: int = 100,
        action_set: Literal["default", "extended"] = "default",
        state_hash: StateHash | None = None,
        num_envs: int = 8,
        batch_size: int = 64,
        replay: ReplaySettings = ReplaySettings(),  # noqa: B008
        validation: ValidationSettings = ValidationSettings(),  # noqa: B008
        frontier: FrontierSettings | None = None,
        workers: int | None = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        require_within("data.step_limit", step_limit, 1, 1_000_000)
        require_within("data.num_envs", num_envs, 1, 4096)
        require_within("data.batch_size", batch_size, 1, min(65_536, replay.capacity))
        require_within("data.workers", workers or 0, 0, num_envs)
        require_within("data.threads", 1 if threads is None else threads, 1, 1024)
        self.story = find_game(game)
        self.env_settings: dict[str, Any] = {
            "game": self.story.spec,
            "game_seed": game_seed,
            "step_limit": step_limit,
            "action_set": action_set,
            "state_hash": state_hash,
        }
        self.hash_count = state_hash.size if state_hash else 0
        self.num_envs, self.batch_size, self.seed = num_envs, batch_size, seed
        self.replay, self.validation, self.frontier = replay, validation, frontier
        self.steps_an_update = num_envs * (frontier.pace if frontier else 1)  # on each device
        self.workers, self.threads = workers, threads
        self._stream: ExperienceStream | None = None
        self._saved: list[dict[str, Any]] = []

    def setup(self, stage: str) -> None:
        assert self.trainer is not None
        if self.trainer.accumulate_grad_batches != 1:
            raise UserError("trainer.accumulate_grad_batches must be 1. Raise data.batch_size.")
        cores = cores_per_rank(self.trainer.num_devices)
        if self.workers is None:
            self.workers = default_workers(cores, self.num_envs)
        self.threads = self.threads or default_threads(cores, self.workers)
        torch.set_num_threads(self.threads)

    def _layout(self) -> dict[str, int]:
        """What must stay the same, beside the settings, for a resume to be exact."""
        assert self.trainer is not None
        return {
            "devices": self.trainer.world_size,
            "data.num_envs": self.num_envs,
            "data.workers": self.workers or 1,
            "data.threads": self.threads or 1,
        }

    @property
    def stream(self) -> ExperienceStream:
        if self._stream is None:
            self._stream = self._start_stream()
        return self._stream

    def _start_stream(self) -> ExperienceStream:
        assert self.trainer is not None and self.workers is not None
        module = self.trainer.lightning_module
        assert isinstance(module, LoGModule)
        rank, ranks, saved = self.trainer.global_rank, self.trainer.world_size, self._saved
        self._saved = []
        name = f"{self.seed} rank {rank} from {self.trainer.global_step}"
        rng = np.random.default_rng(stable_hash(name))
        seeds = [stable_hash(f"{name} game {game}") for game in range(self.num_envs)]
        # With fewer ranks than before, each takes in several replays; with more, a copy of one.
        own = [unpack(state) for state in saved[rank % max(1, len(saved)) :: ranks]]
        goes_on = rank < len(saved)
        if own and not goes_on:
            own[0]["pool"] |= {"games": [], "replaced": 0}
        pool = ActorPool(self.env_settings, seeds, self.workers, own[0]["pool"] if own else None)
        frontier = self._start_frontier(pool, stable_hash(f"{name} frontier"))
        if frontier and own:
            frontier.load([state["frontier"] for state in own], self.num_envs * goes_on)
        stream = ExperienceStream(
            pool,
            Replay(self.replay, self.hash_count),
            module.explore,
            self.batch_size,
            module.novelty,
            rng,
            frontier,
            self.trainer.global_step,
        )
        if own:
            stream.replay.load([state["replay"] for state in own])
            stream.novelty.load_state_dict(own[0]["novelty"])
        if goes_on:
            rng.bit_generator.state = own[0]["rng"]
            torch.set_rng_state(torch.from_numpy(own[0]["torch_rng"]))
        return stream

    def _start_frontier(self, pool: ActorPool, seed: int) -> Frontier | None:
        if not self.frontier:
            return None
        (opening, *_), _ = pool.receive()
        luck = self.env_settings["game_seed"] == "random"
        return Frontier(self.frontier, opening, self.env_settings["step_limit"], luck, seed)

    def train_dataloader(self) -> ExperienceStream:
        return self.stream

    def val_dataloader(self) -> DataLoader[Trial]:
        """One batch on each rank, even on a rank that gets no episode."""
        assert self.trainer is not None
        own = range(self.trainer.global_rank, self.validation.episodes, self.trainer.world_size)
        seeds = [stable_hash(f"{self.seed} validation {episode}") for episode in own]
        trials: Any = [Trial(Plan(self.env_settings, seeds), self.validation.greedy)]
        # Without a generator of its own, a loader draws from the global one.
        return DataLoader(trials, batch_size=None, generator=torch.Generator())

    def state_dict(self) -> dict[str, Any]:
        self.stream.update_priorities()
        own = {
            "pool": self.stream.pool.state_dict(),
            "replay": self.stream.replay.state_dict(),
            "novelty": self.stream.novelty.state_dict(),
            "frontier": self.stream.frontier and self.stream.frontier.state_dict(),
            "rng": self.stream.rng.bit_generator.state,
            "torch_rng": torch.get_rng_state().numpy(),
        }
        return {"layout": self._layout(), "ranks": pack(gather(own))}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        assert self.trainer is not None
        if self.trainer.state.fn != "fit":
            return
        self._saved = state_dict["ranks"]
        changes = [
            f"{name} {state_dict['layout'][name]} -> {now}"
            for name, now in self._layout().items()
            if now != state_dict["layout"][name]
        ]
        if changes and self.trainer.is_global_zero:
            log.warning(
                "This resume keeps the experience but is not bit-exact: %s.", ", ".join(changes)
            )

    def teardown(self, stage: str) -> None:
        if self._stream is not None:
            self._stream.pool.close()
            self._stream = None

    def on_exception(self, exception: BaseException) -> None:
        self.teardown("fit")
