"""The callback that owns the run folder: checkpoints, records, and stopping on a signal."""

import logging
import math
import signal
import time
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.loggers import TensorBoardLogger

from loga_pl.errors import UserError
from loga_pl.files import write_atomically
from loga_pl.processes import STOP_SIGNALS
from loga_pl.training.checkpoint import KEY, CheckpointFiles, read_checkpoint
from loga_pl.training.module import LoGModule
from loga_pl.training.ranks import gather, on_rank_zero
from loga_pl.training.recorder import Recorder
from loga_pl.training.run_folder import BEST, CONFIG, LAST, RunFolder, resume_command

log = logging.getLogger(__name__)


class RunKeeper(Checkpoint):
    """Lightning calls `Checkpoint` callbacks last, when the step is wholly done.

    Args:
        recorder: The run's history.
        config: The text of config.yaml.
        labels: The run's `agent`, `recipe`, `seed` and `changes`.
        path: The folder; None for a new one under `checkpoints/`.
        resumed_from: The checkpoint that `fit` was given.
        save_every: Seconds between checkpoints.
        tensorboard: Whether to log to TensorBoard in the folder.
    """

    def __init__(
        self,
        recorder: Recorder,
        config: str,
        labels: Mapping[str, Any],
        path: Path | None,
        resumed_from: Path | None,
        save_every: float,
        tensorboard: bool,
    ) -> None:
        self._recorder, self._config, self._labels = recorder, config, labels
        self._wanted, self._resumed_from = path, resumed_from
        self._save_every, self._tensorboard = save_every, tensorboard
        self._event_sizes: dict[str, int] = {}
        self._best = -math.inf
        self._signal = 0

    def open(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        """The `setup` hook of a first callback, since the user's may need a logger in theirs."""
        assert isinstance(pl_module, LoGModule)
        self._module, self._trainer = pl_module, trainer
        if stage != "fit":
            return
        self.path, self._best = on_rank_zero(trainer, self._claim)
        if self._tensorboard:
            board = TensorBoardLogger(self.path, name="", version="", default_hp_metric=False)
            board.save = lambda: None  # type: ignore[method-assign]  # config.yaml does its job
            trainer.loggers = [*trainer.loggers, board]

    def _claim(self) -> tuple[Path, float]:
        if self._wanted is None:
            name = "{}-{agent}-seed{seed}".format(self._module.data.story.name, **self._labels)
            folder = RunFolder.new(Path("checkpoints"), name, self._resumed_from)
        else:
            folder = RunFolder(self._wanted, self._resumed_from)
        self._recorder.folder = folder
        log.info("Run folder: %s", folder.path)
        best = folder.path / BEST
        # Read from the file: after a crash it may be newer than last.ckpt.
        return folder.path, read_checkpoint(best)[KEY]["score"] if best.exists() else -math.inf

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._recorder.in_folder(lambda folder: folder.rewind_events(self._event_sizes))

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._catch_signals()
        # The checkpoint comes first, so that a folder that holds a run can always be resumed.
        self._save_last()
        self._recorder.in_folder(
            lambda folder: write_atomically(folder.path / CONFIG, self._config)
        )
        self._recorder.in_folder(
            lambda folder: folder.write_episodes(self._recorder.history.episodes)
        )
        step, interval = trainer.global_step, trainer.val_check_batch
        due = step and interval and step % interval == 0 and trainer.enable_validation
        if due and step not in self._recorder.history.validations:  # it was cut short last time
            trainer.validating = True
            trainer.fit_loop.epoch_loop.val_loop.run()
            trainer.training = True

    def _catch_signals(self) -> None:
        """Replace Lightning's handlers, which save in mid-step or hang under DDP."""

        def note(number: int, frame: object) -> None:
            self._signal = number
            self._module.interrupted = True

        for number in STOP_SIGNALS:
            signal.signal(number, note)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        due = time.monotonic() - self._saved_at >= self._save_every
        if trainer.strategy.reduce_boolean_decision(due or bool(self._signal), all=False):
            self._save_last()
            self._leave_if_signalled()

    def _leave_if_signalled(self) -> None:
        if number := max(gather(self._signal)):
            if self._trainer.is_global_zero:
                log.warning(
                    "Stopped by %s and saved at update %d. Resume with:\n  %s",
                    signal.Signals(number).name,
                    self._recorder.history.updates,
                    resume_command(self.path),
                )
            # Launchers kill the whole job when any other rank fails, so those report success.
            raise SystemExit(128 + number if self._trainer.is_global_zero else 0)

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._catch_signals()

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.sanity_checking:
            return
        if not self._module.validation:  # it gave up
            if trainer.state.fn == "fit":
                self._save_last()
            self._leave_if_signalled()
        score = self._module.validation["val/score"]
        if score >= self._best:  # of equal scores, the weights that have trained longer
            self._best = score
            # Lightning's own weights-only checkpoint would still hold the replay.
            weights = {
                "epoch": 0,
                "global_step": self._recorder.history.updates,
                "pytorch-lightning_version": metadata.version("pytorch-lightning"),
                "state_dict": pl_module.state_dict(),
            }
            self._save(BEST, {**weights, KEY: {"score": score}})

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._save_last()

    def _save(self, name: str, checkpoint: dict[str, Any]) -> None:
        if not all(torch.isfinite(weight).all() for weight in self._module.parameters()):
            raise UserError(
                "The weights are no longer finite. The checkpoints are from before that; "
                "resume with a lower --model.learning_rate."
            )
        files = self._trainer.strategy.checkpoint_io
        assert isinstance(files, CheckpointFiles)
        self._recorder.in_folder(
            lambda folder: files.save_checkpoint(checkpoint, folder.path / name)
        )

    def _save_last(self) -> None:
        # `Trainer.save_checkpoint` would leave the other ranks waiting if rank 0 cannot write.
        self._save(LAST, self._trainer._checkpoint_connector.dump_checkpoint(weights_only=False))
        self.write_records(finished=False)
        self._saved_at = time.monotonic()

    def write_records(self, finished: bool) -> None:
        history, data = self._recorder.history, self._module.data
        validation = history.validations.get(history.updates, {})
        steps_left = (self._trainer.max_steps - history.updates) * self._trainer.world_size
        granted = history.env_steps + history.counts.get("unspent_steps", 0)
        summary = {
            "game": data.story.name,
            **self._labels,
            "finished": finished,
            **history.scores(),
            "validation_score": validation.get("val/score"),
            "validation_std": validation.get("val/score_std"),
            "game_max_score": data.story.max_score,
            "episodes": len(history.episodes),
            "env_steps": history.env_steps,
            "updates": history.updates,
            "seconds": round(history.seconds, 1),
            "emulator_faults": history.counts.get("faults", 0),
            "protocol": {
                "env_steps": granted + steps_left * data.steps_an_update,
                **{
                    key: data.env_settings[key] for key in ("step_limit", "action_set", "game_seed")
                },
                "validation_episodes": data.validation.episodes,
                "validation_greedy": data.validation.greedy,
            },
            "hardware": {
                "accelerator": self._trainer.strategy.root_device.type,
                "devices": self._trainer.world_size,
                "workers": data.workers,
                "threads": data.threads,
            },
        }
        curve = history.curve + history.curve_row()
        self._recorder.in_folder(lambda folder: folder.write_records(summary, curve))

    def state_dict(self) -> dict[str, Any]:
        if (folder := self._recorder.folder) is None:
            return {}
        for logger in self._trainer.loggers:
            if isinstance(logger, TensorBoardLogger):
                logger.experiment.flush()
        return {"event_sizes": folder.event_sizes()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._event_sizes = state_dict["event_sizes"]
