"""`loga-pl fit`"""

import re
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import Namespace
from pytorch_lightning.callbacks import Callback, LambdaCallback

from loga_pl.cli.lightning import FIXED_BY_WEIGHTS, LoGCLI, as_list
from loga_pl.config_files import flatten, read_yaml, shapes_results, shipped
from loga_pl.envs.text_game import TextGameEnv
from loga_pl.errors import UserError, require_within
from loga_pl.training.keeper import RunKeeper
from loga_pl.training.progress import ScoreBar
from loga_pl.training.recorder import Recorder

DEFAULT_BUDGET = 96_000  # game steps, unless the story's profile gives its own
MODIFIED = "-modified"
# A run may change these and keep its agent's and its recipe's name.
FREE = (
    "agent", "recipe", "trainer.max_steps", "trainer.val_check_interval", "data.validation.greedy",
)  # fmt: skip


def honest_label(label: str, kind: str, settings: dict[str, Any]) -> str:
    """A shipped agent's or recipe's name, marked if the run departs from what it sets."""
    if not re.fullmatch(r"\w[\w.+-]*", label):
        raise UserError(f"'{label}' cannot name a folder. Use letters, digits and . _ + -")
    if label not in shipped(kind):
        return label
    now, defined = flatten(settings), flatten(read_yaml(shipped(kind)[label]))
    same = all(now.get(name) == value for name, value in defined.items() if name not in FREE)
    filled_in = any(name.startswith(f"{empty}.") for empty in defined for name in now)
    return label if same and not filled_in else label + MODIFIED


class FitCLI(LoGCLI):
    command = "fit"
    # Changing the protocol half way would leave scores that belong to neither.
    fixed = (
        *FIXED_BY_WEIGHTS,
        *("seed_everything", "data.game_seed", "data.step_limit", "data.action_set"),
    )

    def before_instantiate_classes(self) -> None:
        super().before_instantiate_classes()
        if self.ckpt_path is not None and not self.resumable:
            raise UserError(
                f"{self.ckpt_path} holds only weights. Resume from the last.ckpt beside it."
            )
        if self.ckpt_path is not None and 0 <= self.config.trainer.max_steps < self.saved_step:
            raise UserError(
                f"trainer.max_steps is {self.config.trainer.max_steps}, but {self.ckpt_path} is "
                f"already at update {self.saved_step}."
            )
        if self.stamp and bool(self.stored["data"]["frontier"]) != bool(self.config.data.frontier):
            raise UserError("A resume cannot switch data.frontier on or off. Start a new run.")
        if self.config.trainer.max_steps != -1:
            require_within("trainer.max_steps", self.config.trainer.max_steps, 1, 10**9)
        interval = self.config.trainer.val_check_interval
        if isinstance(interval, float | None) or interval == 0:
            raise UserError(f"trainer.val_check_interval is a number of updates, not {interval}.")
        TextGameEnv(self.story.spec, self.config.data.game_seed)  # fail before a folder is made
        require_within("save_every", self.config.save_every, 0, 10**9)
        settings = self.settings()
        self.config.agent = honest_label(self.config.agent, "agents", settings)
        self.config.recipe = honest_label(self.config.recipe, "recipes", settings)
        self.changes = self._changes(flatten(settings)) if self.stamp else []
        if self.changes and self.config.recipe in shipped("recipes"):
            self.config.recipe += MODIFIED

    def _changes(self, now: dict[str, Any]) -> list[str]:
        """Each change to what the run learns, in this resume or an earlier one."""
        assert self.stamp is not None
        was, step = flatten(self.stored), self.saved_step
        changed = [name for name in was if shapes_results(name) and now[name] != was[name]]
        if changed and step == self.config.trainer.max_steps:
            raise UserError(
                f"The run has played its whole budget, so {changed[0]} would change only its "
                "record. Raise --trainer.max_steps, or use `loga-pl validate`."
            )
        learned = [name for name in changed if step and not name.startswith("data.validation")]
        new = [f"{name} {was[name]} -> {now[name]} at update {step}" for name in learned]
        return [*self.stamp["changes"], *new]

    def trainer_overrides(self, given: Namespace) -> dict[str, Any]:
        self.recorder = Recorder()
        bar = [] if given.enable_progress_bar is False else [ScoreBar(self.recorder)]
        return {
            "callbacks": [*as_list(given.callbacks), self.recorder, *bar],
            # With a length Lightning fetches no batch ahead, so a checkpoint falls between steps.
            "limit_train_batches": given.limit_train_batches or 10**12,
        }

    def after_instantiate_classes(self) -> None:
        if self.check_only:
            return
        config, trainer = self.config, self.trainer
        if config.trainer.max_steps == -1:
            budget = self.story.training_steps or DEFAULT_BUDGET
            steps_an_update = self.datamodule.steps_an_update * trainer.world_size
            config.trainer.max_steps = max(1, budget // steps_an_update)
            trainer.fit_loop.epoch_loop.max_steps = config.trainer.max_steps
        text = yaml.safe_dump(self.settings(), sort_keys=False)
        self.files.stamp = {"config": text, "story": self.story.checksum, "changes": self.changes}
        folder = config.trainer.default_root_dir
        beside = self.ckpt_path and self.ckpt_path.parent
        self.keeper = RunKeeper(
            self.recorder,
            text,
            {
                "agent": config.agent,
                "recipe": config.recipe,
                "seed": config.seed_everything,
                "changes": self.changes,
            },
            path=Path(str(folder)).expanduser() if folder else beside,
            resumed_from=self.ckpt_path,
            save_every=config.save_every,
            tensorboard=config.trainer.logger in (None, True),
        )
        callbacks: list[Callback] = trainer.callbacks  # type: ignore[attr-defined]
        callbacks[:] = [LambdaCallback(setup=self.keeper.open), *callbacks, self.keeper]


def main(argv: list[str]) -> int:
    cli = FitCLI(argv)
    trainer = cli.trainer
    try:
        trainer.fit(cli.model, datamodule=cli.datamodule, ckpt_path=cli.ckpt_path)
        history = cli.recorder.history
        if history.updates not in history.validations:
            trainer.validate(cli.model, datamodule=cli.datamodule, verbose=False)
        cli.keeper.write_records(finished=history.updates >= trainer.max_steps)
    finally:
        if cli.recorder.folder is not None:
            cli.recorder.folder.close()
    if trainer.is_global_zero:
        validation = history.validations.get(history.updates, {}).get("val/score")
        figures = {**history.scores(), "validation_score": validation}
        scores = [f"{name} {value:g}" for name, value in figures.items() if value is not None]
        done = f"{history.env_steps:,} game steps in {history.seconds:.0f} s"
        print(", ".join([done, *scores]), f"Saved in {cli.keeper.path}", sep="\n")
    return 0
