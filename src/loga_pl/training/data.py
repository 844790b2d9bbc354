"""The DataModule: which game is played and how."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Literal, Self, TypeVar

import numpy as np
import torch
from pytorch_lightning import LightningDataModule, Trainer

from loga_pl import specs
from loga_pl.algorithms import Algorithm
from loga_pl.checkpoint import pack, read_checkpoint, stored_config, unpack
from loga_pl.envs.experience import Observation, Transition
from loga_pl.envs.pool import ActorPool
from loga_pl.envs.text_game import check_env_settings, extra_fields
from loga_pl.errors import UserError, require_within
from loga_pl.exploration import Bonus, Explorer, Frontier
from loga_pl.exploration.explorer import Context
from loga_pl.exploration.frontier.settings import FrontierSettings
from loga_pl.games.catalog import find_game
from loga_pl.hashing import stable_hash
from loga_pl.processes import cores_per_rank, default_threads, default_workers
from loga_pl.replay.replay import Replay, ReplaySettings
from loga_pl.seeds import default_seed
from loga_pl.state import ObservationBuilder, StateHash
from loga_pl.training import lightning
from loga_pl.training.checkpoint_io import RunCheckpoints
from loga_pl.training.collector import Collector
from loga_pl.training.history import History
from loga_pl.training.loop import StreamLoop, update_budget
from loga_pl.training.ranks import gather
from loga_pl.training.recorder import Recorder
from loga_pl.training.resume import NewSettingsWin
from loga_pl.training.run import Run
from loga_pl.training.settings import run_settings, trainer_settings
from loga_pl.training.stream import ReplayStream
from loga_pl.training.validation import Validation, ValidationSettings

log = logging.getLogger(__name__)

S = TypeVar("S")
LOG_HASH: Any = {"class_path": "loga_pl.state.LocationGraph"}
# Arguments that a config gives outside its `data` section.
LINKED = ("seed", "updates_per_epoch", "record")


class GameData(LightningDataModule):
    """The game, its actors and the replay. The defaults are those of `loga-pl fit`.

    Args:
        game: A suite game's name, `tidemill` (bundled), or the path of a story file.
        game_seed: null for the game's standard seed, an integer, or `random` for one an episode.
        step_limit: Steps after which an episode is cut off.
        action_set: `default` matches Jericho's valid actions; `extended` offers more.
        state_hash: What stands in for the hidden state; null for nothing.
        fields: What adds further named texts to each observation.
        num_envs: Games on each device. Each takes one step before each update.
        batch_size: Transitions in each update, on each device.
        frontier: The settings of the return-then-explore explorer, which switch it on.
        explorer: Any other explorer; null draws from the policy, from the start of the game.
        bonus: A further reward for exploring.
        workers: Actor processes on each device; 0 plays in the learner's; null suits the machine.
        threads: The learner's torch threads on each device; null suits the machine.
        seed: Decides every draw of the actors and the replay; None for `seed_everything`'s, or 0.
        updates_per_epoch: The stream is endless, so an epoch is simply this many updates.
        record: Further settings for the run's record, such as the `agent` and `recipe` names.
    """

    run: Run  # from `setup` on

    def __init__(
        self,
        game: str = "tidemill",
        game_seed: int | Literal["random"] | None = None,
        step_limit: int = 100,
        action_set: Literal["default", "extended"] = "default",
        state_hash: StateHash | None = LOG_HASH,
        fields: ObservationBuilder | None = None,
        num_envs: int = 16,
        batch_size: int = 64,
        replay: ReplaySettings = ReplaySettings(),  # noqa: B008
        validation: ValidationSettings = ValidationSettings(),  # noqa: B008
        frontier: FrontierSettings | None = None,
        explorer: Explorer | None = None,
        bonus: Bonus | None = None,
        workers: int | None = None,
        threads: int | None = None,
        seed: int | None = None,
        updates_per_epoch: int = 2000,
        record: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.replay = _settings(ReplaySettings, replay)
        self.validation = _settings(ValidationSettings, validation)
        frontier = None if frontier is None else _settings(FrontierSettings, frontier)
        state_hash, fields = _part(StateHash, state_hash), _part(ObservationBuilder, fields)
        explorer, self.bonus = _part(Explorer, explorer), _part(Bonus, bonus)
        self.seed, self._seed_was_given = default_seed() if seed is None else seed, seed is not None
        require_within("data.step_limit", step_limit, 1, 1_000_000)
        require_within("data.num_envs", num_envs, 1, 4096)
        require_within("data.batch_size", batch_size, 1, min(65_536, self.replay.capacity))
        require_within("data.workers", workers or 0, 0, num_envs)
        require_within("data.threads", 1 if threads is None else threads, 1, 1024)
        require_within("seed", self.seed, 0, 2**32 - 1)
        require_within("updates_per_epoch", updates_per_epoch, 1, 10**12)
        if frontier and explorer:
            raise UserError("data.frontier and data.explorer both name an explorer. Keep one.")
        self.explorer = Frontier(**asdict(frontier)) if frontier else explorer or Explorer()
        self.story = find_game(game)
        check_env_settings(game_seed, step_limit, action_set)
        self.env_settings: dict[str, Any] = {
            "game": self.story.spec,
            "game_seed": game_seed,
            "step_limit": step_limit,
            "action_set": action_set,
            "state_hash": state_hash,
            "fields": fields,
        }
        self.hash_count = state_hash.size if state_hash else 0
        self.is_oracle = any(part and part.oracle for part in (state_hash, fields))
        self.num_envs, self.batch_size = num_envs, batch_size
        self.workers, self.threads = workers, threads
        self.updates_per_epoch, self.record = updates_per_epoch, dict(record or {})
        sizes = {"num_envs": num_envs, "batch_size": batch_size}
        sizes |= {"replay": self.replay, "validation": self.validation}  # type: ignore[dict-item]
        parts = {"frontier": frontier, "explorer": explorer, "bonus": self.bonus}
        machine = {"workers": workers, "threads": threads}
        linked = {"seed": self.seed, "updates_per_epoch": updates_per_epoch}
        self.save_hyperparameters(
            specs.describe(self.env_settings | sizes | parts | machine | linked)
        )
        self.stream: ReplayStream | None = None
        self.recorder = Recorder(self._current_stream, History())
        self._saved: list[dict[str, Any]] = []
        self._playing = False

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], **changes: Any) -> Self:
        """The data that a run's settings describe, with any of its arguments changed."""
        interval = settings["trainer"].get("val_check_interval")
        epoch = {"updates_per_epoch": interval} if type(interval) is int and interval else {}
        record = {name: settings[name] for name in ("agent", "recipe")}
        given = {"seed": settings["seed_everything"], "record": record, **epoch, **changes}
        data = specs.construct(cls, settings["data"], **given)
        parts = ("state_hash", "fields", "explorer", "bonus")  # their specs say more than they can
        data.save_hyperparameters({k: settings["data"][k] for k in parts if k not in changes})
        return data

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, **changes: Any) -> Self:  # type: ignore[override]
        """The settings in any loga-pl checkpoint. `fit(ckpt_path=...)` loads its experience."""
        return cls.from_settings(stored_config(read_checkpoint(checkpoint_path)), **changes)

    def _current_stream(self) -> ReplayStream | None:
        return self.stream

    def setup(self, stage: str) -> None:
        """Add what any Trainer needs to run this data: three callbacks and a `CheckpointIO`."""
        trainer, model = self._attached()
        if trainer.accumulate_grad_batches != 1:
            raise UserError("trainer.accumulate_grad_batches must be 1. Raise data.batch_size.")
        if model.hash_count not in (None, self.hash_count):
            raise UserError(
                f"The network reads {model.hash_count} state hashes, and data.state_hash gives "
                f"{self.hash_count}. Give it that hash_count, or use from_config."
            )
        cores = cores_per_rank(trainer.num_devices)
        workers = default_workers(cores, self.num_envs) if self.workers is None else self.workers
        threads = self.threads or default_threads(cores, workers)
        self._users_threads = torch.get_num_threads()
        torch.set_num_threads(threads)
        length = lightning.epoch_length(trainer, self.updates_per_epoch)
        goes_on = self.stream is not None and 0 < self.stream.updates == trainer.global_step
        if not goes_on or stage == "fit":
            self.budget, self.machine = update_budget(trainer, length), (workers, threads)
            run = self._describe_run(trainer, model, length)
            if goes_on:
                run.changes, run.code = self.run.changes, self.run.code
            self.run = run
        trainer.strategy.checkpoint_io = RunCheckpoints(trainer, self.run)
        if stage == "fit":
            self._saved = self.state_dict()["ranks"] if goes_on else []
            history = self.recorder.history if goes_on else History(trainer.global_step)
            self.stream, self.recorder = None, Recorder(self._current_stream, history)
        loop = StreamLoop(self._current_stream, self.recorder, length)
        lightning.put_first(trainer, [self.recorder, loop, NewSettingsWin(self.run)])

    def _attached(self) -> tuple[Trainer, Algorithm]:
        assert self.trainer is not None
        model = self.trainer.lightning_module
        if not isinstance(model, Algorithm):
            raise UserError(f"{type(model).__name__} must subclass loga_pl.algorithms.Algorithm.")
        return self.trainer, model

    def _describe_run(self, trainer: Trainer, model: Algorithm, epoch_length: int) -> Run:
        given = self.record.get("trainer") or trainer_settings(trainer, model, epoch_length)
        rest = {**self.record, "trainer": {**given, "max_steps": self.budget or -1}}
        return Run(run_settings(model, self.hparams, rest), self.story, self._seed_was_given)

    def train_dataloader(self) -> ReplayStream:
        self.stream = self.stream or self._start_stream()
        return self.stream

    def val_dataloader(self) -> Validation:
        return Validation(self._attached()[0], self.env_settings, self.validation, self.run.seed)

    def _start_stream(self) -> ReplayStream:
        trainer, model = self._attached()
        rank, ranks, updates = (
            trainer.global_rank,
            trainer.world_size,
            self.recorder.history.updates,
        )
        name = f"{self.run.seed} rank {rank} from {updates}"
        rng = np.random.default_rng(stable_hash(name))
        seeds = [stable_hash(f"{name} game {game}") for game in range(self.num_envs)]
        # With fewer ranks than before, each takes in several states; with more, a copy of one.
        saved, self._saved = self._saved, []
        own = [unpack(state) for state in saved[rank % max(1, len(saved)) :: ranks]]
        is_copy = rank >= len(saved)
        if own and is_copy:
            own[0]["pool"] |= {"games": [], "replaced": 0}
        pool = ActorPool(self.env_settings, seeds, self.machine[0], own[0]["pool"] if own else None)
        self._playing, self._layout = True, self._current_layout()

        def policy(seen: Sequence[Observation], moved: Sequence[Transition]) -> Any:
            # Lightning's mixed precision does not reach a dataset unasked.
            with torch.no_grad(), trainer.precision_plugin.forward_context():
                return model.explore(seen, moved)

        (opening, *_), _ = pool.receive()
        seed = stable_hash(f"{name} frontier")
        self.explorer.start(Context(self.env_settings, self.num_envs, opening, rng, seed, gather))
        bonuses = model.configure_bonuses() | ({"bonus": self.bonus} if self.bonus else {})
        stream = ReplayStream(
            Collector(pool, policy, self.explorer, bonuses),
            Replay(self.replay, self.hash_count, extra_fields(self.env_settings["fields"])),
            self.batch_size,
            rng,
            updates,
            self.updates_per_epoch,
        )
        if own:
            stream.restore(own, is_copy)
        return stream

    def _current_layout(self) -> dict[str, int]:
        """What must stay the same, beside the settings, for a resume to be exact."""
        workers, threads = self.machine
        return {
            "devices": self._attached()[0].world_size,
            "data.num_envs": self.num_envs,
            "data.workers": workers or 1,
            "data.threads": threads,
        }

    def state_dict(self) -> dict[str, Any]:
        if self.stream is None:
            return {}
        return {"layout": self._layout, "ranks": pack(gather(self.stream.state_dict()))}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._saved = state_dict["ranks"]
        changes = [
            f"{name} {state_dict['layout'][name]} -> {now}"
            for name, now in self._current_layout().items()
            if now != state_dict["layout"][name]
        ]
        if changes and self._attached()[0].is_global_zero:
            log.warning(
                "This resume keeps the experience but is not bit-exact: %s.", ", ".join(changes)
            )

    def teardown(self, stage: str) -> None:
        """The actors stop, but their state stays, for `save_checkpoint` or a further `fit`."""
        if self.stream and self._playing:
            self.stream.collector.pool.state_dict()
            self.stream.collector.pool.close()
        self._playing = False
        torch.set_num_threads(self._users_threads)

    def on_exception(self, exception: BaseException) -> None:
        """It may have come in mid-step, so nothing of the stream can be saved."""
        if self.stream and self._playing:
            self.stream.collector.pool.close()
            self.stream = None
        self._playing = False


def game_data(trainer: Trainer) -> GameData:
    data = lightning.setting(trainer, "datamodule")
    if not isinstance(data, GameData):
        raise UserError("This callback needs a GameData: trainer.fit(model, GameData(...)).")
    return data


def _settings(kind: type[S], given: S | Mapping[str, Any]) -> S:
    return specs.construct(kind, given) if isinstance(given, Mapping) else given


def _part(kind: type[S], given: Any) -> S | None:
    part = specs.build(kind, given) if isinstance(given, Mapping) else given
    if part is not None and not isinstance(part, kind):
        raise UserError(f"Expected an instance of {specs.class_path(kind)} or None, not {part!r}.")
    return part
