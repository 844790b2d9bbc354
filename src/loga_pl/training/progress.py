"""The progress bar: score, game steps a second and time left."""

import time
from datetime import timedelta
from typing import Any

from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import ProgressBar, Timer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column

from loga_pl.training import lightning
from loga_pl.training.data import game_data

LINE_EVERY = 10  # seconds, where the output is a file and not a terminal


class ScoreBar(ProgressBar):
    def __init__(self) -> None:
        super().__init__()
        self._bar: Progress | None = None
        self._enabled = True

    def disable(self) -> None:
        self._enabled = False

    def enable(self) -> None:
        self._enabled = True

    def _status(self, trainer: Trainer) -> str:
        history = game_data(trainer).recorder.history
        parts = [f"{trainer.global_step}/{trainer.max_steps}"]
        if history.is_scored:
            one, several = "{final_score:.1f} (max {max_score})", "{final_score:.3f}, normalised"
            score = several if history.stories[1:] else one
            parts.append(f"score {score.format(**history.scores())}")
        updates, env_steps, seconds = self._start
        if history.updates > updates:
            elapsed = history.seconds - seconds
            left = (trainer.max_steps - trainer.global_step) * elapsed / (history.updates - updates)
            timer = lightning.find_callback(trainer, Timer)
            if timer and (allowed := timer.time_remaining()) is not None:
                left = min(left, max(0, allowed))
            parts.append(f"{(history.env_steps - env_steps) / elapsed:.0f} steps/s")
            parts.append(f"{timedelta(seconds=round(left))} left")
        return "  ".join(parts)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        history = game_data(trainer).recorder.history
        self._start = (history.updates, history.env_steps, history.seconds)
        self._printed = time.monotonic()
        console = Console()
        if self._enabled and console.is_terminal:
            text = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True))
            self._bar = Progress(BarColumn(20), text, console=console, refresh_per_second=2)
            self._task = self._bar.add_task("", total=trainer.max_steps)
            self._bar.start()

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if self._bar is not None:
            status = self._status(trainer)
            self._bar.update(self._task, completed=trainer.global_step, description=status)
        elif self._enabled and time.monotonic() - self._printed >= LINE_EVERY:
            self._printed = time.monotonic()
            print(self._status(trainer), flush=True)

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def on_exception(
        self, trainer: Trainer, pl_module: LightningModule, exception: BaseException
    ) -> None:
        self.teardown(trainer, pl_module, "fit")
