"""The callback that stops a run on a signal, between two steps and with its work saved."""

import logging
import signal
import threading
from pathlib import Path
from typing import Any, NoReturn, Protocol, runtime_checkable

from pytorch_lightning import Callback, LightningModule, Trainer

from loga_pl.processes import stop_signals
from loga_pl.training import lightning
from loga_pl.training.ranks import any_rank, gather
from loga_pl.training.run_files import resume_command

log = logging.getLogger(__name__)


@runtime_checkable
class Saver(Protocol):
    def save_on_stop(self, trainer: Trainer) -> Path:
        """Save all that the run needs to go on, and say where."""


class StopOnSignal(Callback):
    """On SIGINT, SIGTERM, SIGHUP, SIGUSR1 or SIGUSR2 to any rank: save, and raise `SystemExit`.

    It saves to the `RunFolder`, or else to `stopped-at-N.ckpt` in the Trainer's folder. Lightning's
    own handlers save in mid-step, or hang under DDP.
    """

    def __init__(self) -> None:
        self.received = 0  # the signal's number

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Lightning has just set its handlers, and puts the earlier ones back when `fit` ends."""
        self.received = 0
        if threading.current_thread() is threading.main_thread():
            for number in stop_signals():
                signal.signal(number, self._note)

    def _note(self, number: int, frame: object) -> None:
        self.received = number

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if any_rank(bool(self.received)):
            self.stop(trainer)

    def stop(self, trainer: Trainer) -> NoReturn:
        """All ranks must call it together."""
        number, self.received = max(gather(self.received)), 0
        if saver := lightning.find_callback(trainer, Saver):
            path = saver.save_on_stop(trainer)
        else:
            path = Path(trainer.default_root_dir, f"stopped-at-{trainer.global_step}.ckpt")
            trainer.save_checkpoint(path, weights_only=False)
        if trainer.is_global_zero:
            log.warning(
                "Stopped by %s and saved at update %d. Resume with:\n  %s",
                signal.Signals(number).name,
                trainer.global_step,
                resume_command(path),
            )
            explorer = getattr(lightning.setting(trainer, "datamodule"), "explorer", None)
            if explorer and explorer.searches_apart and trainer.global_step:
                log.warning(
                    "Or end it now, with an agent that has learned the best episode:\n  %s %s",
                    resume_command(path),
                    f"--trainer.max_steps {trainer.global_step}",
                )
        # Launchers kill the whole job when any other rank fails, so those report success.
        raise SystemExit(128 + number if trainer.is_global_zero else 0)
