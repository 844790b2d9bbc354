"""The DataModule: which games are played and how."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Literal, Self, TypeVar

from pytorch_lightning import LightningDataModule, Trainer

from loga_pl import specs
from loga_pl.algorithms import Algorithm, OnPolicy
from loga_pl.checkpoint import read_checkpoint, stored_config
from loga_pl.envs.experience import Episode
from loga_pl.envs.text_game import check_env_settings, extra_fields
from loga_pl.errors import UserError, require_within
from loga_pl.exploration import Bonus, Explorer, Frontier, Scouts
from loga_pl.exploration.frontier.settings import FrontierSettings
from loga_pl.games.catalog import Story
from loga_pl.games.finder import ActionSet
from loga_pl.games.sets import find_games, spec_of
from loga_pl.replay.replay import ReplaySettings
from loga_pl.seeds import default_seed
from loga_pl.state import ObservationBuilder, StateHash
from loga_pl.training import lightning
from loga_pl.training.checkpoint_io import RunCheckpoints
from loga_pl.training.experience import Experience, StreamSettings
from loga_pl.training.finish import FinalImitation
from loga_pl.training.history import History
from loga_pl.training.loop import StreamLoop, update_budget
from loga_pl.training.machine import Machine, current_threads, set_threads
from loga_pl.training.recorder import Recorder
from loga_pl.training.resume import NewSettingsWin
from loga_pl.training.run import Run
from loga_pl.training.settings import callbacks_change_weights, run_settings, trainer_settings
from loga_pl.training.stream import Stream
from loga_pl.training.validation import Validation, ValidationSettings, closing_episodes

S = TypeVar("S")
BATCH = 64
LOG_HASH: Any = {"class_path": "loga_pl.state.LocationGraph"}
# Arguments that a config gives outside its `data` section.
LINKED = ("seed", "updates_per_epoch", "record")


class GameData(LightningDataModule):
    """The games, their actors and the replay. The defaults are those of `loga-pl fit`.

    Args:
        game: A suite game's name, `tidemill` (bundled), or the path of a story file. Or a list
            of those, or a set: `paper6`, `jericho33` or `all`.
        game_seed: null for the game's standard seed, an integer, or `random` for one an episode.
        step_limit: Steps after which an episode is cut off.
        action_set: `default` matches Jericho's valid actions; `extended` and `full` offer more.
        state_hash: What stands in for the hidden state; null for nothing.
        fields: What adds further named texts to each observation.
        num_envs: Episodes in play on each device, each of which takes one step before each update.
            It is rounded up so that every game has as many.
        batch_size: Transitions in each update, on each device.
        frontier: The settings of the return-then-explore explorer, which switch it on.
        explorer: Any other explorer; null draws from the policy, from the start of the game.
        bonus: A further reward for exploring.
        workers: Actor processes on each device; 0 plays in the learner's; null suits the machine.
        threads: The learner's threads on each device; null suits the machine.
        seed: Decides every draw of the actors and the replay; None for `seed_everything`'s, or 0.
        updates_per_epoch: The stream is endless, so an epoch is simply this many updates.
        record: Further settings for the run's record, such as the `agent` and `recipe` names.
        rollout_steps: For a module that learns from rollouts, each game's steps in one.
        invalid_limit: Count only steps that change the world towards `step_limit`, and cut an
            episode off after this many others in a row.
        count_repeats: Mix into the last state hash how often the episode has looked like this.
    """

    # From `setup` on.
    run: Run
    machine: Machine
    budget: int | None  # in updates

    def __init__(
        self,
        game: str | list[str] = "tidemill",
        game_seed: int | Literal["random"] | None = None,
        step_limit: int = 100,
        action_set: ActionSet = "default",
        state_hash: StateHash | None = LOG_HASH,
        fields: ObservationBuilder | None = None,
        num_envs: int = 16,
        batch_size: int = BATCH,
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
        rollout_steps: int | None = None,
        invalid_limit: int | None = None,
        count_repeats: bool = False,
    ) -> None:
        super().__init__()
        replay = _settings(ReplaySettings, replay)
        self.validation = _settings(ValidationSettings, validation)
        frontier = None if frontier is None else _settings(FrontierSettings, frontier)
        state_hash, fields = _part(StateHash, state_hash), _part(ObservationBuilder, fields)
        explorer, bonus = _part(Explorer, explorer), _part(Bonus, bonus)
        self.seed, self._seed_was_given = default_seed() if seed is None else seed, seed is not None
        require_within("data.step_limit", step_limit, 1, 1_000_000)
        require_within("data.num_envs", num_envs, 1, 4096)
        require_within("data.batch_size", batch_size, 1, min(65_536, replay.capacity))
        require_within("data.threads", 1 if threads is None else threads, 1, 1024)
        require_within("seed", self.seed, 0, 2**32 - 1)
        require_within("updates_per_epoch", updates_per_epoch, 1, 10**12)
        if frontier and explorer:
            raise UserError("data.frontier and data.explorer both name an explorer. Keep one.")
        if rollout_steps is not None:
            require_within("data.rollout_steps", rollout_steps, 1, 10_000)
            used = {
                "frontier": frontier,
                "explorer": explorer,
                "replay": replay != ReplaySettings(),
            }
            if unused := [k for k, v in {**used, "batch_size": batch_size != BATCH}.items() if v]:
                raise UserError(
                    f"data.{unused[0]} makes no sense with data.rollout_steps: a module that "
                    "learns from rollouts, as kg-a2c does, has no replay and no explorer."
                )
        kind = Scouts if frontier and frontier.free_returns else Frontier
        self.explorer = kind(**asdict(frontier)) if frontier else explorer or Explorer()
        most_workers = 1024 if self.explorer.searches_apart else num_envs
        require_within("data.workers", workers or 0, 0, most_workers)
        self.stories = self.validation_stories = find_games(game)
        if self.validation.games is not None:
            self.validation_stories = find_games(self.validation.games)
            self.validation = replace(self.validation, games=spec_of(self.validation_stories))
        _require_distinct([*self.stories, *self.validation_stories])
        check_env_settings(game_seed, step_limit, action_set, invalid_limit)
        self.env_settings: dict[str, Any] = {
            "game_seed": game_seed,
            "step_limit": step_limit,
            "action_set": action_set,
            "state_hash": state_hash,
            "fields": fields,
            "invalid_limit": invalid_limit,
            "count_repeats": count_repeats,
        }
        self.explorer.check(self.env_settings)
        self.stream_settings = StreamSettings(
            env=self.env_settings,
            stories=[story.spec for story in self.stories],
            num_envs=num_envs,
            batch_size=batch_size,
            updates_per_epoch=updates_per_epoch,
            replay=replay,
            explorer=self.explorer,
            bonus=bonus,
            rollout_steps=rollout_steps,
        )
        self.hash_count = self.stream_settings.hash_count
        self.is_oracle = any(part and part.oracle for part in (state_hash, fields))
        self.workers, self.threads, self.record = workers, threads, dict(record or {})
        others = {
            **{"num_envs": num_envs, "batch_size": batch_size, "rollout_steps": rollout_steps},
            **{"replay": replay, "validation": self.validation, "frontier": frontier},
            **{"explorer": explorer, "bonus": bonus, "workers": workers, "threads": threads},
            **{"seed": self.seed, "updates_per_epoch": updates_per_epoch},
        }
        self.save_hyperparameters(
            specs.describe({"game": spec_of(self.stories), **self.env_settings, **others})
        )
        self._begin_run(updates=0)
        self._threads_before = current_threads()
        self._to_save: Experience | None = None  # another's, in a `validate` after its `fit`

    def _begin_run(self, updates: int) -> None:
        self.experience = Experience(self.stream_settings)
        self.recorder = Recorder(
            self.experience, History(self.stories, self.env_settings["step_limit"], updates)
        )
        self.finish = FinalImitation(self.experience, self.recorder, self._play_closing)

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

    @property
    def env_steps(self) -> int:
        """The game steps that training has taken, over all ranks."""
        return self.recorder.history.env_steps + (self.finish.env_steps or 0)

    def steps_an_update(self, ranks: int) -> int:
        """The game steps before each update, over all ranks."""
        settings = self.stream_settings
        each = settings.rollout_steps or self.explorer.pace
        return settings.allotment(ranks).games * ranks * each

    def setup(self, stage: str) -> None:
        """Add what any Trainer needs to run this data: four callbacks and a `CheckpointIO`."""
        trainer, model = self._attached()
        if self.hparams != self.hparams_initial:
            raise UserError("GameData's settings are fixed when it is built. Build another.")
        settings = self.stream_settings
        if stage == "fit" and len(self.stories) > 1:
            self._require_able_to_share(model)
        games = settings.allotment(trainer.world_size).games
        shared = None if self.explorer.searches_apart else games
        self.machine = Machine.of(trainer, shared, self.workers, self.threads)
        self._threads_before = current_threads()
        set_threads(self.machine.threads, self.machine.torch_threads)
        length = lightning.epoch_length(trainer, settings.updates_per_epoch)
        self._describe_run(trainer, model, length)
        trained, experience = _earlier_fit(trainer, model)
        if stage == "fit":
            if trained and experience is self.experience:
                self.run.go_on_from(trained)
            else:
                self._begin_run(trainer.global_step)
            trained, experience = self.run, self.experience
            loop = StreamLoop(experience, self.recorder, length)
            ours = [self.finish, self.recorder, loop, NewSettingsWin(self.run)]
            lightning.put_first(trainer, ours)
        self._to_save = experience
        trainer.strategy.checkpoint_io = RunCheckpoints(trainer, self.run, trained or self.run)

    def _require_able_to_share(self, model: Algorithm) -> None:
        for part in (model, self.explorer):
            if part.needs_one_story:
                message = (
                    f"{type(part).__name__} works within one game, and data.game names several. "
                    "Give each game a run of its own, as `loga-pl sweep --games` does."
                )
                if model.origin and part is self.explorer:
                    message += (
                        " It comes with init_from's settings, unless you add --config default."
                    )
                raise UserError(message)

    def _describe_run(self, trainer: Trainer, model: Algorithm, epoch_length: int) -> None:
        model.sync_hyperparameters()
        self.budget = update_budget(trainer, epoch_length)
        given = self.record.get("trainer") or trainer_settings(trainer, model, epoch_length)
        rest = {**self.record, "trainer": {**given, "max_steps": self.budget or -1}}
        settings = run_settings(model, self.hparams, rest, callbacks_change_weights(trainer))
        if lost := specs.not_saved(settings):
            warnings.warn(f"Checkpoints cannot hold {lost[0]}: {specs.ADVICE}", stacklevel=2)
        accelerator = trainer.strategy.root_device.type
        self.run = Run(settings, self.stories, accelerator, self._seed_was_given, model.origin)

    def _attached(self) -> tuple[Trainer, Algorithm]:
        assert self.trainer is not None
        model = self.trainer.lightning_module
        if not isinstance(model, Algorithm):
            raise UserError(f"{type(model).__name__} must subclass loga_pl.algorithms.Algorithm.")
        if model.hash_count not in (None, self.hash_count):
            raise UserError(
                f"The network reads {model.hash_count} state hashes, and data.state_hash gives "
                f"{self.hash_count}. Give it that hash_count, or use from_config."
            )
        self.require_fit_for(model)
        return self.trainer, model

    def require_fit_for(self, model: Algorithm) -> None:
        """Refuse a module that could not learn from this data."""
        name, settings = type(model).__name__, self.stream_settings
        if isinstance(model, OnPolicy) and not settings.rollout_steps:
            raise UserError(f"{name} learns from rollouts: set data.rollout_steps.")
        if settings.rollout_steps and not isinstance(model, OnPolicy):
            raise UserError(f"{name} learns from a replay: set data.rollout_steps to null.")
        given = extra_fields(settings.env["fields"])
        if missing := [field for field in model.needs_fields if field not in given]:
            raise UserError(f"{name} reads the field '{missing[0]}', and data.fields has none.")

    def train_dataloader(self) -> Stream[Any]:
        trainer, updates = self._attached()[0], self.recorder.history.updates
        stream = self.experience.start(trainer, self.machine, self.run.seed, updates, self.budget)
        changes, self.experience.layout_changes = self.experience.layout_changes, []
        if self.explorer.searches_apart and updates != self.budget:  # its scouts are its budget
            scouts = (each for each in changes if each.startswith(("data.workers", "devices")))
            self.run.changes += [f"{each} at update {updates}" for each in scouts]
        return stream

    def val_dataloader(self) -> Validation:
        playing = (self.env_settings, self.validation_stories, self.validation, self.run.seed)
        return Validation(self._attached()[0], *playing)

    def _play_closing(self, count: int, steps: float) -> list[Episode]:
        env, greedy = self.stream_settings.env_of(0), self.validation.greedy
        return closing_episodes(*self._attached(), env, greedy, self.run.seed, count, steps)

    def state_dict(self) -> dict[str, Any]:
        return self._to_save.state_dict() if self._to_save else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.experience.load_state_dict(state_dict)

    def teardown(self, stage: str) -> None:
        if stage == "fit" and self.experience.module and self.recorder.history.updates:
            self.experience.module.note_origin(
                self.run.stamp(), self.recorder.history.updates, None
            )
        self.experience.rest()
        set_threads(*self._threads_before)

    def on_exception(self, exception: BaseException) -> None:
        self.experience.abandon()
        set_threads(*self._threads_before)


def _require_distinct(stories: Sequence[Story]) -> None:
    checksums: dict[str, str] = {}
    for story in stories:
        if checksums.setdefault(story.name, story.checksum) != story.checksum:
            raise UserError(f"Two different story files are named {story.name}. Rename one.")


def _earlier_fit(trainer: Trainer, model: Algorithm) -> tuple[Run | None, Experience | None]:
    """If this Trainer has fitted this module, what its callbacks still hold of that."""
    recorder = lightning.find_callback(trainer, Recorder)
    settings = lightning.find_callback(trainer, NewSettingsWin)
    if recorder and settings and recorder.experience.module is model and trainer.global_step:
        return settings.run, recorder.experience
    return None, None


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
