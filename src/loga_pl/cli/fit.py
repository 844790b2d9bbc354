"""`loga-pl fit`"""

from pathlib import Path
from typing import Any

from jsonargparse import Namespace
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import LambdaCallback

from loga_pl.cli.lightning import LoGCLI
from loga_pl.errors import UserError, require_within
from loga_pl.tables import printable
from loga_pl.training import lightning
from loga_pl.training.progress import ScoreBar
from loga_pl.training.run_folder import RunFolder
from loga_pl.training.settings import run_settings
from loga_pl.training.signals import StopOnSignal
from loga_pl.training.summary import summarize

DEFAULT_BUDGET = 96_000  # game steps for each story, unless its profile gives its own


class FitCLI(LoGCLI):
    command = "fit"

    def before_instantiate_classes(self) -> None:
        config = self.config
        if config.trainer.max_steps != -1:
            require_within("trainer.max_steps", config.trainer.max_steps, 1, 10**9)
        interval = config.trainer.val_check_interval
        if isinstance(interval, float | None) or interval == 0:
            raise UserError(f"trainer.val_check_interval is a number of updates, not {interval}.")
        folder = config.trainer.default_root_dir or (self.ckpt_path and self.ckpt_path.parent)
        tensorboard = config.trainer.logger in (None, True)
        self.folder = RunFolder(folder and Path(str(folder)), config.save_every, tensorboard)

    def run_settings(self) -> dict[str, Any]:
        """What `config.yaml` will hold, but for the default budget."""
        settings = run_settings(self.model, self.datamodule.hparams, self.datamodule.record)
        return settings | {"init_from": self.model.origin and self.model.origin["checkpoint"]}

    def own_callbacks(self, given: Namespace) -> list[Any]:
        bar = [] if given.enable_progress_bar is False else [ScoreBar()]
        return [*bar, StopOnSignal(), self.folder]

    def after_instantiate_classes(self) -> None:
        if self.check_only:
            return
        trainer, data = self.trainer, self.datamodule
        if trainer.max_steps == -1 and trainer.max_epochs is None:
            budget = sum(story.training_steps or DEFAULT_BUDGET for story in data.stories)
            each = data.steps_an_update(trainer.world_size)
            lightning.set_max_steps(trainer, max(1, budget // each))
        lightning.callbacks(trainer).insert(
            0, LambdaCallback(setup=self._setup, on_train_start=self._start)
        )

    def _setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        # A user's callback may look for the folder's logger in its own `setup`.
        self.folder.setup(trainer, module, stage)
        if trainer.is_global_zero:
            machine = self.datamodule.machine
            each = f"data.threads {machine.threads}, data.workers {machine.workers}"
            print(f"Training on {machine.device_name} ({each})", flush=True)

    def _start(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.is_global_zero and trainer.global_step:
            print(f"Going on from update {trainer.global_step:,}", flush=True)
        elif trainer.is_global_zero and (origin := self.datamodule.run.origin):
            print(printable(f"Starting from the weights of {origin['checkpoint']}"), flush=True)


def _scores(summary: dict[str, Any]) -> list[str]:
    names = ("final_score", "max_score", "validation_score")
    return [f"{name} {summary[name]:g}" for name in names if summary.get(name) is not None]


def main(argv: list[str]) -> int:
    cli = FitCLI(argv)
    cli.trainer.fit(cli.model, datamodule=cli.datamodule, ckpt_path=cli.ckpt_path)
    if cli.trainer.is_global_zero:
        summary = summarize(cli.trainer, cli.datamodule, None)
        done = f"{summary['env_steps']:,} game steps in {summary['seconds']:.0f} s"
        games = summary.get("games", {}) | summary.get("other_games", {})
        for name, own in games.items():
            print(
                ", ".join([f"{printable(name)} (maximum {own['game_max_score']})", *_scores(own)])
            )
        print(", ".join([done, *["normalised"] * ("games" in summary), *_scores(summary)]))
        if not cli.config.trainer.fast_dev_run:
            print(f"Saved in {cli.folder.path}")
    return 0
