"""`loga-pl validate`"""

from typing import Any

from jsonargparse import Namespace
from pytorch_lightning import Trainer
from pytorch_lightning.cli import LightningArgumentParser

from loga_pl.checkpoint import KEY
from loga_pl.cli.lightning import LoGCLI
from loga_pl.errors import UserError
from loga_pl.tables import printable
from loga_pl.training.save_episodes import SaveEpisodes


class ValidateCLI(LoGCLI):
    command = "validate"

    def from_checkpoint(self, checkpoint: dict[str, Any]) -> dict[str, Any]:
        """Its arithmetic may decide a close choice; its ranks, loggers and callbacks cannot."""
        stored = super().from_checkpoint(checkpoint)
        trainer = {"precision": stored["trainer"]["precision"]}
        if stored["trainer"].get("accelerator") == "cpu":
            trainer["accelerator"] = "cpu"
        # So that `--data.game` always says what is played.
        data = stored["data"]
        data["game"] = data["validation"]["games"] or data["game"]
        data["validation"]["games"] = None
        self.trained_on: list[dict[str, Any]] = checkpoint[KEY]["stories"]
        return stored | {"trainer": trainer}

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        super().add_core_arguments_to_parser(parser)
        parser.add_argument(
            "--save_episodes", type=str | None, help="A .jsonl file, for a line about each step."
        )

    def own_callbacks(self, given: Namespace) -> list[Any]:
        path = self.config.save_episodes
        return [] if path is None else [SaveEpisodes(path)]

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
        stories = cli.datamodule.validation_stories
        played = ", ".join(f"{story.name} (maximum {story.max_score})" for story in stories)
        known = {story["checksum"] for story in cli.trained_on}
        new = [story.name for story in stories if story.checksum not in known]
        seed = "standard" if data.game_seed is None else data.game_seed
        episodes = f"{data.step_limit}-step episodes"
        if limit := data.invalid_limit:
            episodes = f"episodes of {data.step_limit} valid steps or {limit} invalid in a row"
        print(
            f"{printable(played)}, agent {cli.config.agent}: "
            f"{'greedy' if data.validation.greedy else 'sampled'} {data.action_set} actions, "
            f"{episodes}, game seed {seed}, "
            f"on {cli.datamodule.machine.device_name}"
        )
        if new:
            trained = ", ".join(story["name"] for story in cli.trained_on)
            print(printable(f"This run trained on {trained}, and not on {', '.join(new)}."))
        if stories[1:]:
            print(
                "Scores that name no game are normalised: each game's over its maximum, averaged."
            )
        for name, value in figures.items():
            print(f"{printable(name):<{max(14, *map(len, figures))}} {value:g}")
        if cli.config.save_episodes:
            print(f"Wrote {cli.config.save_episodes}")
    return 0
