"""LightningCLI, taught about shipped configs and about the config inside a checkpoint."""

import argparse
import json
import logging
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import yaml
from jsonargparse import Namespace
from lightning_fabric.utilities.exceptions import MisconfigurationException
from lightning_fabric.utilities.warnings import PossibleUserWarning
from pytorch_lightning import Trainer
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI

from loga_pl.cli.main import COMMANDS
from loga_pl.config_files import flatten, read_config, shipped
from loga_pl.errors import UserError, did_you_mean, require_within
from loga_pl.games.catalog import find_game
from loga_pl.training.checkpoint import KEY, CheckpointFiles, read_checkpoint, stored_config
from loga_pl.training.data import GameData
from loga_pl.training.module import LoGModule

# What the weights were trained on and for. No command can change these.
FIXED_BY_WEIGHTS = ("model.network", "data.state_hash")


class _Parser(LightningArgumentParser):
    """Errors name the cause in a line or two, without the page of usage."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        if unknown := re.search(r"[Uu]nrecognized arguments: ([^\s=]+)", message):
            name, known = unknown[1], self._option_string_actions
            in_a_section = [flag for flag in known if flag.endswith(f".{name.lstrip('-')}")]
            hint = (
                f" Did you mean {in_a_section[0]}?" if in_a_section else did_you_mean(name, known)
            )
            message = f"Unknown flag '{name}'.{hint}"
        elif (key := re.search(r"[Oo]ption '([^']+)'", message)) and "Did you" not in message:
            known_keys = [*self._option_string_actions, *flatten(read_config("log"))]
            names = {name.rpartition(".")[2].lstrip("-") for name in known_keys}
            message += f".{did_you_mean(key[1], names)}"
        raise UserError(message)


@contextmanager
def _as_user_error() -> Iterator[None]:
    """Constructors refuse bad settings, and jsonargparse wraps that in lines of its own."""
    try:
        yield
    except (ValueError, MisconfigurationException) as error:
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, UserError):
            cause = cause.__cause__
        raise UserError(str(cause or error)) from None


class LoGCLI(LightningCLI):
    """Builds the model, the data and the trainer for `fit` or `validate`, and runs neither.

    Settings come from the `log` agent and the default recipe, or else from the checkpoint; then
    from each `--config` in turn; then from flags, wherever they stand on the line.
    """

    command = ""
    fixed: tuple[str, ...] = FIXED_BY_WEIGHTS

    def __init__(self, arguments: Sequence[str], check_only: bool = False) -> None:
        self.check_only = check_only  # builds no trainer
        logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
        logging.getLogger("lightning_fabric").setLevel(logging.WARNING)
        # Advice on epochs and on callbacks that `validate` rightly lacks, and notices of changes
        # in versions that we do not allow.
        os.environ.setdefault("JSONARGPARSE_DEPRECATION_WARNINGS", "off")
        warnings.filterwarnings("ignore", category=PossibleUserWarning)
        warnings.filterwarnings("ignore", message=".*LeafSpec.*")
        warnings.filterwarnings("ignore", message="Be aware that when using `ckpt_path`")
        self._arguments = arguments
        self.files = CheckpointFiles()
        about = COMMANDS[self.command]
        super().__init__(
            LoGModule,
            GameData,
            run=False,
            save_config_callback=None,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            seed_everything_default=0,
            trainer_defaults={"devices": 1, "check_val_every_n_epoch": None},
            parser_class=_Parser,
            parser_kwargs={
                "prog": f"loga-pl {self.command}",
                "usage": "%(prog)s [--config NAME] [--ckpt_path FILE] [--SETTING VALUE ...]",
                "description": f"{about} --config takes a file, an agent "
                f"({', '.join(shipped('agents'))}) or a recipe ({', '.join(shipped('recipes'))}).",
                "allow_abbrev": False,
            },
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--ckpt_path", type=str | None, help="A checkpoint, with its settings.")
        parser.add_argument("--agent", type=str, help="The agent's name in folders and reports.")
        parser.add_argument("--recipe", type=str, help="The recipe's name in reports.")
        parser.add_argument(
            "--save_every", type=float, default=120.0, help="Seconds between checkpoints."
        )
        parser.link_arguments("seed_everything", "data.seed", compute_fn=int)
        parser.link_arguments(
            "data.hash_count", "model.network.init_args.hash_count", apply_on="instantiate"
        )

    def from_checkpoint(self, stored: dict[str, Any]) -> dict[str, Any]:
        """The part of a checkpoint's config that this command starts from."""
        return stored

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        first = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
        first.add_argument("-c", "--config", action="append", default=[])
        first.add_argument("--ckpt_path", type=lambda text: Path(text).expanduser())
        try:
            given, flags = first.parse_known_args(self._arguments)
        except argparse.ArgumentError as error:
            raise UserError(str(error)) from None
        self.ckpt_path: Path | None = given.ckpt_path
        self.stamp: dict[str, Any] | None = None
        if self.ckpt_path is None:
            layers = [read_config(name) for name in ("log", "default")]
        else:
            checkpoint = read_checkpoint(self.ckpt_path)
            self.stamp, self.resumable = checkpoint[KEY], "optimizer_states" in checkpoint
            self.saved_step: int = checkpoint["global_step"]
            self.stored = stored_config(checkpoint)
            layers = [self.from_checkpoint(self.stored)]
        texts = [json.dumps(layer) for layer in layers]
        for name in given.config:  # as in any LightningCLI, it may be the settings themselves
            inline = name.startswith("{")
            texts.append(name if inline else json.dumps(read_config(name), default=str))
        configs = [f"--config={text}" for text in texts]
        self.config = parser.parse_args([*configs, *flags])
        if self.config.ckpt_path is not None:
            raise UserError("Give ckpt_path as a flag, not in a config.")
        if self.config.seed_everything is False:
            raise UserError("seed_everything must be an integer, or true to draw one.")
        require_within("seed_everything", self.config.seed_everything, 0, 2**32 - 1)

    def settings(self) -> dict[str, Any]:
        """The settings as plain data. They name no folder, so they hold wherever the run moves."""
        settings: dict[str, Any] = yaml.safe_load(self.parser.dump(self.config, skip_unset=False))
        del settings["ckpt_path"]
        settings["trainer"]["default_root_dir"] = None
        return settings

    def before_instantiate_classes(self) -> None:
        self.story = find_game(self.config.data.game)
        self.config.data.game = self.story.spec
        self.config.data.seed = self.config.seed_everything  # it may just have been drawn
        if self.stamp is None:
            return
        was, now = flatten(self.stored), flatten(self.settings())
        if self.story.checksum != self.stamp["story"]:
            raise UserError(
                f"data.game: {self.ckpt_path} was trained on {was['data.game']}, and "
                f"{self.story.spec} is another story file."
            )
        for name in [*was, *now]:
            if name.startswith(self.fixed) and was.get(name) != now.get(name):
                raise UserError(
                    f"{name} is {json.dumps(was.get(name))} in {self.ckpt_path}, and "
                    f"`{self.command}` cannot change it to {json.dumps(now.get(name))}."
                )

    def instantiate_classes(self) -> None:
        with _as_user_error():
            self.config_init = self.parser.instantiate(self.config)
        self.model, self.datamodule = self.config_init.model, self.config_init.data
        if not self.check_only:
            self.trainer = self.instantiate_trainer()

    def trainer_overrides(self, given: Namespace) -> dict[str, Any]:
        """Trainer arguments that the command works out for itself."""
        return {}

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        given = self.config_init.trainer
        strategy = str(given.strategy)
        if "spawn" in strategy or "fork" in strategy or "notebook" in strategy:
            raise UserError(f"trainer.strategy '{strategy}' cannot start actors. Use 'ddp'.")
        overrides = {
            "plugins": [*as_list(given.plugins), self.files],
            "logger": False if given.logger in (None, True) else given.logger,
            "enable_checkpointing": any(
                type(callback).__name__ == "ModelCheckpoint"
                for callback in as_list(given.callbacks)
            ),
            "enable_model_summary": bool(given.enable_model_summary),
            "enable_autolog_hparams": False,
            "use_distributed_sampler": False,
            "num_sanity_val_steps": given.num_sanity_val_steps or 0,
        }
        with _as_user_error():
            return super().instantiate_trainer(**overrides | self.trainer_overrides(given))


def as_list(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]
