"""The callback that keeps a run's folder: its checkpoints, its record and its curves."""

import logging
import math
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import torch
import yaml
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint

from loga_pl.checkpoint import KEY, read_checkpoint, stored_config, write_checkpoint
from loga_pl.errors import UserError, require_within
from loga_pl.games.sets import label_of
from loga_pl.training import lightning
from loga_pl.training.board import RunBoard
from loga_pl.training.data import game_data
from loga_pl.training.history import History
from loga_pl.training.ranks import any_rank, on_rank_zero
from loga_pl.training.recorder import is_log_step
from loga_pl.training.run_files import BEST, LAST, RunFiles
from loga_pl.training.summary import summarize, why_it_ended

log = logging.getLogger(__name__)

UNSCORED = -math.inf
SECONDS_TO_SCORE = 5  # after a signal, when last.ckpt is safe

T = TypeVar("T")


class RunFolder(Checkpoint):
    """Writes the folder that `loga-pl fit` does, which `loga-pl report` reads.

    Lightning calls a `Checkpoint` callback last, when the step is wholly done.

    Args:
        path: The folder; None for a new one under `checkpoints/`.
        save_every: Seconds between checkpoints.
        tensorboard: Whether to log to TensorBoard in the folder, beside any other loggers.
    """

    def __init__(
        self, path: str | Path | None = None, save_every: float = 120.0, tensorboard: bool = True
    ) -> None:
        require_within("save_every", save_every, 0, 10**9)
        self.path = None if path is None else Path(path).expanduser()
        self._save_every, self._tensorboard = save_every, tensorboard
        self.best_model_path = ""  # as `ModelCheckpoint`'s, for `ckpt_path="best"`
        self._open = False
        self._files: RunFiles | None = None  # on rank 0
        self._board: RunBoard | None = None
        self._event_sizes: dict[str, int] = {}
        self._wrote: History | None = None  # the history that the folder holds

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage != "fit" or self._open or lightning.setting(trainer, "fast_dev_run"):
            return
        self._data, self._trainer = game_data(trainer), trainer
        self.path = on_rank_zero(self._lock)
        self._open, self._began, self.best_model_path = True, False, str(self.path / BEST)
        if self._tensorboard:
            self._board = RunBoard(self.path)
            trainer.loggers = [*trainer.loggers, self._board]

    def _lock(self) -> Path:
        run = self._data.run
        name = f"{label_of(run.stories)}-{run.settings['agent']}-seed{run.seed}"
        self._files = RunFiles(self.path) if self.path else RunFiles.new(Path("checkpoints"), name)
        return self._files.path

    def _in_folder(self, action: Callable[[RunFiles], T]) -> T:
        """All ranks must call it together. Each gets rank 0's result, or its failure."""

        def checked() -> T:
            assert self._files is not None
            result = action(self._files)
            if self._board is not None:
                self._board.check()
            return result

        return on_rank_zero(checked)

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._open:
            self._best = self._in_folder(self._claim)

    def _claim(self, files: RunFiles) -> float:
        """Returns the best score, from the file: after a crash it may be newer than last.ckpt."""
        source = self._trainer.ckpt_path
        if source is None and self._wrote is self._data.recorder.history:
            source = files.path / LAST  # the same Trainer goes on
        files.claim(None if source is None else Path(source).expanduser(), self._event_sizes)
        log.info("Run folder: %s", files.path)
        best = files.path / BEST
        if source is not None and not best.exists():
            self._inherit_best(Path(source).expanduser().with_name(BEST), best)
        return float(read_checkpoint(best)[KEY]["score"]) if best.exists() else UNSCORED

    def _inherit_best(self, theirs: Path, ours: Path) -> None:
        """A branch's best agent so far may be one from before it branched."""
        if not theirs.is_file():
            return
        checkpoint, run = read_checkpoint(theirs), self._data.run
        settings = stored_config(checkpoint)
        names = ("seed_everything", "model", "data")
        same = all(settings[name] == run.settings[name] for name in names)
        if same and checkpoint["global_step"] < self._data.recorder.history.updates:
            write_checkpoint(checkpoint, ours)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._open:
            self._begin()

    def _begin(self) -> None:
        # The checkpoint comes first, so that a folder that holds a run can always be resumed.
        self._began, self._wrote = True, self._data.recorder.history
        self._save_last()
        settings, machine = self._data.run.settings, self._data.machine
        # These two follow the machine on a resume, but a repeat of the run needs the same.
        data = settings["data"] | {"workers": machine.workers, "threads": machine.threads}
        config = yaml.safe_dump(settings | {"data": data}, sort_keys=False)
        self._in_folder(lambda files: files.write_config(config))

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        """A network half way between two demonstrations can follow neither, so score it first."""
        if self._open and batch.replaces_demonstration:
            self._try_to_offer()

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if not self._open:
            return
        due = time.monotonic() - self._saved_at >= self._save_every
        if any_rank(due):
            self._save_last()
        elif is_log_step(trainer, trainer.global_step):
            self._write_episodes()

    def _write_episodes(self) -> None:
        names, history = [story.name for story in self._data.stories], self._data.recorder.history
        self._in_folder(lambda files: files.write_episodes(history.rows, names))

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any, **__: Any
    ) -> None:
        """Now, since a callback that averages weights swaps them back when validation ends."""
        if self._open and not trainer.sanity_checking and outputs:
            self._offer(outputs["val/score"])

    def _try_to_offer(self, seconds: float = math.inf) -> None:
        """A validation for best.ckpt alone, which no curve or callback sees."""
        module: Any = self._trainer.lightning_module
        validation = self._data.val_dataloader()
        if self._trainer.enable_validation and (figures := validation.try_score(module, seconds)):
            self._offer(figures["val/score"])

    def _offer(self, score: float) -> None:
        if score < self._best:  # of equal scores, the weights that have trained longer win
            return
        self._best, module = score, self._trainer.lightning_module
        weights = {
            "epoch": self._trainer.current_epoch,
            "global_step": self._trainer.global_step,
            "pytorch-lightning_version": metadata.version("pytorch-lightning"),
            "state_dict": module.state_dict(),
            "hyper_parameters": dict(module.hparams),
            KEY: {"score": score},
        }
        module.on_save_checkpoint(weights)
        self._save(BEST, weights)

    def save_on_stop(self, trainer: Trainer) -> Path:
        assert self.path is not None
        self._save_last()
        self._try_to_offer(SECONDS_TO_SCORE)
        return self.path / LAST

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._open:
            self._end()

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._open and not self._began:  # Lightning skips training if there is none left to do
            self._begin()
            self._end()

    def _end(self) -> None:
        trainer, recorder = self._trainer, self._data.recorder
        history = recorder.history
        if trainer.enable_validation and history.updates not in history.validations:
            figures = self._data.val_dataloader().score(trainer.lightning_module)  # type: ignore[arg-type]
            recorder.record_validation(trainer, figures)
        if history.updates in history.validations:
            score = history.validations[history.updates]["val/score"]
            if not history.is_scored or score < history.scores()["max_score"]:
                self._data.finish.with_weights_before(trainer.lightning_module, self._try_to_offer)
            self._offer(score)
        self._save_last(why_it_ended(trainer, self._data))

    def _save(self, name: str, checkpoint: dict[str, Any]) -> None:
        weights = self._trainer.lightning_module.parameters()
        if not all(torch.isfinite(weight).all() for weight in weights):
            raise UserError(
                "The weights are no longer finite. The checkpoints are from before that; "
                "resume with a lower --model.learning_rate."
            )
        io = self._trainer.strategy.checkpoint_io
        self._in_folder(lambda files: io.save_checkpoint(checkpoint, files.path / name))

    def _save_last(self, ended: str | None = None) -> None:
        self._save(LAST, lightning.dump_checkpoint(self._trainer))
        if self._best == UNSCORED:  # the latest weights are the best guess
            self._offer(UNSCORED)
        history = self._data.recorder.history
        summary = summarize(self._trainer, self._data, ended)
        curve = [history.curve_columns(), *history.curve_so_far()]
        self._write_episodes()
        self._in_folder(lambda files: files.write_record(summary, curve, history.accounts()))
        self._saved_at = time.monotonic()

    def state_dict(self) -> dict[str, Any]:
        if self._files is not None:
            self._event_sizes = self._files.event_sizes()
        return {"event_sizes": self._event_sizes}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._event_sizes = state_dict["event_sizes"]

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if self._board is not None:
            trainer.loggers = [logger for logger in trainer.loggers if logger is not self._board]
        if self._files is not None:
            self._files.close()
        self._open, self._files, self._board = False, None, None

    def on_exception(
        self, trainer: Trainer, pl_module: LightningModule, exception: BaseException
    ) -> None:
        self.teardown(trainer, pl_module, "fit")
