"""The callback by which a resume's own settings win over those in the checkpoint."""

import logging
import warnings
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import Timer

from loga_pl.training import lightning
from loga_pl.training.run import Run

log = logging.getLogger(__name__)

OPTIMIZER_SETTINGS = ("model.learning_rate", "optimizer", "lr_scheduler")
MACHINE_OPTIONS = ("fused", "foreach")  # these follow the device and the precision


class NewSettingsWin(Callback):
    def __init__(self, run: Run) -> None:
        self.run = run
        self._checkpoint: dict[str, Any] | None = None

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        if trainer.state.fn != "fit":
            return
        self._checkpoint = checkpoint
        timer = lightning.find_callback(trainer, Timer)
        if timer and (limit := timer.time_remaining()) is not None:
            used = checkpoint["callbacks"].get(timer.state_key, {}).get("time_elapsed", {})
            if used.get("train", 0) >= limit:  # or else the resume would stop before it began
                del checkpoint["callbacks"][timer.state_key]
                if trainer.is_global_zero:
                    log.info("The run had used up trainer.max_time, and gets as much again.")

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """The optimizers are new now, and Lightning has yet to load their saved state."""
        checkpoint, self._checkpoint = self._checkpoint, None
        if checkpoint is None:
            return
        changed = any(name.startswith(OPTIMIZER_SETTINGS) for name in self.run.changed_now)
        if changed:
            checkpoint["lr_schedulers"] = _schedulers_at(trainer, checkpoint)
        for optimizer, saved in zip(
            trainer.optimizers, checkpoint["optimizer_states"], strict=True
        ):
            for new, group in zip(optimizer.param_groups, saved["param_groups"], strict=True):
                if changed:
                    group.pop("initial_lr", None)
                names = new.keys() - {"params"} if changed else new.keys() & MACHINE_OPTIONS
                group.update({name: new[name] for name in names})


def _schedulers_at(trainer: Trainer, checkpoint: dict[str, Any]) -> list[dict[str, Any]]:
    """Each scheduler's state had it been there from the start. One that watches a figure is new."""
    done = {"step": checkpoint["global_step"], "epoch": checkpoint["epoch"]}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of no optimizer steps
        for config in trainer.lr_scheduler_configs:
            for _ in range(
                0 if config.reduce_on_plateau else done[config.interval] // config.frequency
            ):
                config.scheduler.step()  # type: ignore[call-arg]
    return [config.scheduler.state_dict() for config in trainer.lr_scheduler_configs]
