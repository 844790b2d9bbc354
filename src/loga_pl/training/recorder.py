"""The callback that keeps a run's history, and shows it to callbacks and loggers."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from loga_pl.envs.experience import Episode
from loga_pl.errors import UserError
from loga_pl.processes import peak_memory
from loga_pl.training import lightning, pages
from loga_pl.training.experience import Experience
from loga_pl.training.history import History
from loga_pl.training.ranks import gather

ON_THE_BAR = ("train/final_score", "train/max_score", "val/score")


def is_log_step(trainer: Trainer, updates: int) -> bool:
    return updates % (lightning.setting(trainer, "log_every_n_steps") or 50) == 0


class Recorder(Callback):
    """Loggers get a point every `log_every_n_steps` updates, at the number of updates made."""

    def __init__(self, experience: Experience, history: History) -> None:
        self.history, self.experience = history, experience
        self._sums: dict[str, tuple[Tensor, int]] = {}  # on the device, so no step waits for them
        self._clock: float | None = None
        self._validation: dict[str, float] = {}

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._clock = time.monotonic()
        self._refresh(trainer)
        self._show(trainer, self.history.validations.get(self.history.updates, {}))

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        for name, value in outputs.items() if isinstance(outputs, Mapping) else ():
            if isinstance(value, Tensor) and not value.ndim:
                total, count = self._sums.get(name, (None, 0))
                value = value.detach()
                self._sums[name] = (value if total is None else total + value, count + 1)
        stream = self.experience.stream
        assert stream is not None
        if is_log_step(trainer, stream.updates):
            self._refresh(trainer)
            self._log_training(trainer, self.history.point())
        elif trainer.world_size == 1 and stream.collector.has_new_episodes:
            self._collect({})
            self._show(trainer, self.history.score_figures())

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._refresh(trainer)

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any, **__: Any
    ) -> None:
        self._validation = dict(outputs) if isinstance(outputs, Mapping) else {}

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking and self._validation:
            self.record_validation(trainer, self._validation)

    def keep_time(self) -> None:
        self._clock = self._clock or time.monotonic()

    def close(self, trainer: Trainer, episodes: Sequence[Episode], steps_before: int) -> None:
        """Take the run's closing episodes. `steps_before` were played since the last update."""
        self.collect()
        self.history.close(episodes, steps_before)
        self._show(trainer, self.history.score_figures())

    def record_validation(self, trainer: Trainer, figures: dict[str, float]) -> None:
        self.history.validations[self.history.updates] = figures
        self._show(trainer, figures)
        lightning.show_loggers(trainer, figures, self.history.updates)
        pages.show_accounts(trainer, self.history)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._refresh(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.collect()
        self._clock = None
        if self.history.last_point[0] < self.history.updates or self.history.closing:
            self._log_training(trainer, self.history.figures())
        if not trainer.enable_validation:
            pages.show_accounts(trainer, self.history)

    def _refresh(self, trainer: Trainer) -> None:
        self.collect()
        self._show(trainer, {**self.history.figures(), **self.history.score_figures()})

    def _show(self, trainer: Trainer, figures: Mapping[str, float]) -> None:
        lightning.show_callbacks(trainer, figures)
        trainer.progress_bar_metrics.update({k: figures[k] for k in ON_THE_BAR if k in figures})

    def collect(self) -> None:
        """Bring the history up to date. All ranks must call it together."""
        sums, self._sums = self._sums, {}
        self._collect({name: (float(total), count) for name, (total, count) in sums.items()})
        if self.history.diverged():
            raise UserError(
                f"The loss is no longer finite at update {self.history.updates}. The checkpoints "
                "are from before that; resume with a lower --model.learning_rate."
            )

    def _collect(self, sums: dict[str, tuple[float, int]]) -> None:
        stream, history = self.experience.stream, self.history
        if stream is None or self._clock is None:
            return
        ranks = gather((stream.collector.take_statistics(), sums, peak_memory()))
        now = time.monotonic()
        history.seconds, self._clock = history.seconds + now - self._clock, now
        history.add([statistics for statistics, *_ in ranks])
        for _, each, memory in ranks:
            history.peak_memory = max(history.peak_memory, memory)
            for name, (total, count) in each.items():
                history.measure("loss/total" if name == "loss" else name, total, count)

    def _log_training(self, trainer: Trainer, figures: Mapping[str, float]) -> None:
        lightning.show_loggers(trainer, figures, self.history.updates)
        pages.show_best_episodes(trainer, self.history)

    def state_dict(self) -> dict[str, Any]:
        self.collect()
        return self.history.state_dict()

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """In place of `load_state_dict`, which `validate` calls too."""
        if trainer.state.fn == "fit":
            self.history = self.history.restored(checkpoint["callbacks"][self.state_key])
