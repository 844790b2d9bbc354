"""`loga-pl validate`"""

from typing import Any

from pytorch_lightning import Trainer

from loga_pl.cli.lightning import LoGCLI
from loga_pl.errors import UserError


class ValidateCLI(LoGCLI):
    command = "validate"

    def from_checkpoint(self, checkpoint: dict[str, Any]) -> dict[str, Any]:
        """Its arithmetic may decide a close choice; its ranks, loggers and callbacks cannot."""
        stored = super().from_checkpoint(checkpoint)
        trainer = {"precision": stored["trainer"]["precision"]}
        if stored["trainer"].get("accelerator") == "cpu":
            trainer["accelerator"] = "cpu"
        return stored | {"trainer": trainer}

    def before_instantiate_classes(self) -> None:
        if self.ckpt_path is None:
            raise UserError("validate needs --ckpt_path, such as RUN/best.ckpt.")

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        return super().instantiate_trainer(enable_progress_bar=False)


def main(argv: list[str]) -> int:
    cli = ValidateCLI(argv)
    (figures,) = cli.trainer.validate(
        cli.model, datamodule=cli.datamodule, ckpt_path=cli.ckpt_path, verbose=False
    )
    if cli.trainer.is_global_zero:
        data = cli.config.data
        story = cli.datamodule.story
        seed = "standard" if data.game_seed is None else data.game_seed
        episodes = f"{data.step_limit}-step episodes"
        if limit := data.invalid_limit:
            episodes = f"episodes of {data.step_limit} valid steps or {limit} invalid in a row"
        print(
            f"{story.name} (maximum {story.max_score}), agent {cli.config.agent}: "
            f"{'greedy' if data.validation.greedy else 'sampled'} {data.action_set} actions, "
            f"{episodes}, game seed {seed}, "
            f"on {cli.datamodule.machine.device_name}"
        )
        for name, value in figures.items():
            print(f"{name:<14} {value:g}")
    return 0
