"""The callback that fits Lightning's loop to a stream of experience."""

from collections.abc import Mapping
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from loga_pl.training import lightning
from loga_pl.training.experience import Experience
from loga_pl.training.recorder import Recorder


def update_budget(trainer: Trainer, epoch_length: int) -> int | None:
    """The updates that `max_steps` and `max_epochs` allow; None if they set no limit."""
    limits = (trainer.max_steps, (trainer.max_epochs or -1) * epoch_length)
    return min((limit for limit in limits if limit >= 0), default=None)


class StreamLoop(Callback):
    """Hands errors back to the stream, goes on from the right update, and validates at the end."""

    def __init__(self, experience: Experience, recorder: Recorder, epoch_length: int) -> None:
        self._experience, self._recorder, self._length = experience, recorder, epoch_length
        self._saved: tuple[int, int, int] | None = None  # global step, and `epochs_done`
        self._catch_up = False

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        if trainer.state.fn == "fit":
            self._saved = (checkpoint["global_step"], *lightning.epochs_done(checkpoint))
            del checkpoint["loops"]

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._budget = update_budget(trainer, self._length)
        updates = self._recorder.history.updates
        epoch, in_epoch = divmod(updates, self._length)
        step, closing, closed = self._saved or (trainer.global_step, epoch, epoch)
        self._plateau_owed = not in_epoch and closed < closing == epoch
        if not in_epoch and closing < epoch and updates != self._budget:  # its hooks are still owed
            epoch, in_epoch = epoch - 1, self._length
        if updates or self._saved:
            lightning.go_to(trainer, step, updates, epoch, in_epoch)
            self._catch_up = True

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Adam's averages for rare words decay into subnormal numbers, which are very slow.
        torch.set_flush_denormal(True)

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Do what a run that never stopped did between the checkpoint and its next update."""
        if not self._catch_up:
            return
        self._catch_up, history = False, self._recorder.history
        due = lightning.validation_is_due(trainer, history.updates, self._length)
        if due and history.updates not in history.validations:
            lightning.validate_now(trainer)
        if self._plateau_owed:
            lightning.step_plateau_schedulers(trainer)

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        lightning.set_batch_size(trainer, batch.size)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        stream = self._experience.stream
        assert stream is not None
        if isinstance(outputs, Mapping):
            stream.report(batch, outputs)
        if stream.updates == self._budget or trainer.global_step == trainer.max_steps:
            trainer.should_stop = True  # Lightning then validates, even in mid-epoch

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        torch.set_flush_denormal(False)

    def on_exception(
        self, trainer: Trainer, pl_module: LightningModule, exception: BaseException
    ) -> None:
        torch.set_flush_denormal(False)
