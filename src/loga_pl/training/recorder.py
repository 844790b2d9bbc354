"""The callback that keeps a run's history and shows it to loggers."""

import textwrap
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, cast

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import TensorBoardLogger
from torch import Tensor

from loga_pl.errors import UserError
from loga_pl.training.history import History
from loga_pl.training.module import LoGModule
from loga_pl.training.ranks import gather, on_rank_zero
from loga_pl.training.run_folder import RunFolder


class Recorder(Callback):
    def __init__(self) -> None:
        self.history = History()
        self.folder: RunFolder | None = None  # on rank 0
        self._sums: dict[str, Tensor] = {}  # kept on the device, so that no step waits for them
        self._clock = time.monotonic()

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        assert isinstance(pl_module, LoGModule)
        self._module = pl_module

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._clock = time.monotonic()

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        for name, value in outputs.items():
            self._sums[name] = self._sums.get(name, 0) + value.detach()
        if trainer.global_step % max(1, trainer.log_every_n_steps) == 0:  # type: ignore[attr-defined]
            self.collect()
            self._log(self.history.point())
            self._log_transcript()

    def collect(self) -> None:
        """Bring the history and episodes.csv up to date. All ranks must call it together."""
        stream, history = self._module.data.stream, self.history
        sums = {name: float(total) for name, total in self._sums.items()}
        self._sums = {}
        counts = {**stream.finder_counts, "replaced": stream.pool.replaced}
        if stream.frontier:
            counts["unspent_steps"] = stream.frontier.credit
        ranks = gather((stream.take_news(), sums, counts))
        now = time.monotonic()
        history.seconds, self._clock = history.seconds + now - self._clock, now
        if not ranks[0][0].steps:
            return
        rows = history.add([news for news, _, _ in ranks])
        totals: Counter[str] = Counter()
        for news, sums, counts in ranks:
            totals.update(counts)
            for name, total in sums.items():
                history.measure("loss/total" if name == "loss" else name, total, len(news.steps))
        history.counts = dict(totals)
        if history.diverged():
            raise UserError(
                f"The loss is no longer finite at update {history.updates}. The checkpoints are "
                "from before that; resume with a lower --model.learning_rate."
            )
        self.in_folder(lambda folder: folder.append_episodes(rows))

    def in_folder(self, action: Callable[[RunFolder], None]) -> None:
        """Write to the run's folder. All ranks must call it together."""
        on_rank_zero(self._module.trainer, lambda: action(cast(RunFolder, self.folder)))

    def _log(self, figures: Mapping[str, float]) -> None:
        for logger in self._module.trainer.loggers:
            logger.log_metrics(dict(figures), step=self.history.updates)
            logger.save()

    def _log_transcript(self) -> None:
        if self.history.transcript_shown:
            return
        self.history.transcript_shown = True
        text = "\n\n".join(
            f"> {command}  [score {score}]\n{reply}" if command else reply
            for command, reply, score in self.history.transcript
        )
        for logger in self._module.trainer.loggers:
            if isinstance(logger, TensorBoardLogger):
                # TensorBoard renders Markdown, in which an indented block stays text.
                block = textwrap.indent(text, "    ")
                logger.experiment.add_text("best_episode", block, self.history.updates)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.sanity_checking or not self._module.validation:
            return
        if trainer.state.fn == "fit":
            self.collect()
        self.history.validations[self.history.updates] = self._module.validation
        self._log(self._module.validation)

    def state_dict(self) -> dict[str, Any]:
        self.collect()
        return {field.name: getattr(self.history, field.name) for field in fields(History)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.history = History(**state_dict)
