"""LightningCLI, taught about shipped configs and about the config inside a checkpoint."""

import argparse
import logging
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jsonargparse import Namespace
from lightning_fabric.plugins.environments.cluster_environment import ClusterEnvironment
from lightning_fabric.utilities.exceptions import MisconfigurationException
from lightning_fabric.utilities.warnings import PossibleUserWarning
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI

from loga_pl.checkpoint import KEY, read_checkpoint, stored_config
from loga_pl.cli import devices
from loga_pl.cli.main import COMMANDS
from loga_pl.config_files import read_config, read_configs, shipped
from loga_pl.errors import UserError, require_within
from loga_pl.specs import as_user_error
from loga_pl.training.config import ConfigParser, Layers, build_pair, respell
from loga_pl.training.transfer import read_new_run

RECORDED = ("trainer", "agent", "recipe", "save_every")


def _respelled(flag: str) -> str:
    name, equals, value = flag.partition("=")
    return f"--{respell(name[2:])}{equals}{value}" if name.startswith("--") else flag


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else [*value] if isinstance(value, list) else [value]


def _section(value: str) -> Any:
    """`--model` and `--optimizer` take a class's name, or else settings as `--config` does."""
    return read_config(value) if value.startswith("{") or Path(value).is_file() else value


class LoGCLI(LightningCLI):
    """Builds the model, the data and the trainer for `fit` or `validate`, and runs neither.

    Settings come from the classes' defaults, or else from the checkpoint; then from each
    `--config` in turn; then from flags, wherever they stand on the line.
    """

    command = ""
    parser: ConfigParser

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
        self._read_layers(arguments)
        about = COMMANDS[self.command]
        super().__init__(
            run=False,
            save_config_callback=None,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            seed_everything_default=0,
            parser_class=ConfigParser,
            parser_kwargs={
                "prog": f"loga-pl {self.command}",
                "usage": "%(prog)s [--config NAME] [--ckpt_path FILE] [--model CLASS] "
                "[--SETTING VALUE ...]",
                "description": f"{about} --config takes a file, an agent "
                f"({', '.join(shipped('agents'))}) or a recipe ({', '.join(shipped('recipes'))}).",
                "allow_abbrev": False,
            },
        )

    def _read_layers(self, arguments: Sequence[str]) -> None:
        first = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
        first.add_argument("-c", "--config", action="append", default=[])
        first.add_argument("--ckpt_path", type=lambda text: Path(text).expanduser())
        first.add_argument("--init_from")
        first.add_argument("--model", "--model.class_path", action="append", default=[])
        first.add_argument("--optimizer", action="append", default=[])
        try:
            given, flags = first.parse_known_args(arguments)
        except argparse.ArgumentError as error:
            raise UserError(str(error)) from None
        self.ckpt_path: Path | None = given.ckpt_path
        if self.ckpt_path is None:
            layers = read_new_run(given.config, given.init_from)
            layers += [{"init_from": given.init_from}] * bool(given.init_from)
        elif given.init_from:
            raise UserError("--init_from starts a new run, and --ckpt_path opens one. Give one.")
        else:
            layers = read_configs(
                given.config, self.from_checkpoint(read_checkpoint(self.ckpt_path))
            )
        for name in ("model", "optimizer"):
            layers += [{name: _section(value)} for value in getattr(given, name)]
        self._layers, self._flags = Layers(layers), list(map(_respelled, flags))

    def from_checkpoint(self, checkpoint: dict[str, Any]) -> dict[str, Any]:
        """The part of a checkpoint's config that this command starts from."""
        stored = stored_config(checkpoint)
        on_cpu = checkpoint[KEY]["accelerator"] == "cpu"
        if on_cpu and stored["trainer"].get("accelerator", "auto") == "auto":
            stored["trainer"]["accelerator"] = "cpu"  # another device would round otherwise
        return stored

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        self.parser.add_run_arguments(self._layers.model_class)
        parser.add_argument("--ckpt_path", type=str | None, help="A checkpoint, with its settings.")

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        self.config = parser.parse_args([*self._layers.arguments, *self._flags])
        if self.config.ckpt_path is not None:
            raise UserError("Give ckpt_path as a flag, not in a config.")
        if self.config.seed_everything is False:
            raise UserError("seed_everything must be an integer, or true to draw one.")
        require_within("seed_everything", self.config.seed_everything, 0, 2**32 - 1)

    def instantiate_classes(self) -> None:
        model_class = self._layers.model_class
        self.settings = self.parser.settings(self.config, model_class)
        with as_user_error(MisconfigurationException):
            self.model, self.datamodule = build_pair(
                self.settings, model_class, RECORDED, starts=self.ckpt_path is None
            )
            self.config_init = self.parser.instantiate(Namespace(trainer=self.config.trainer))
        if not self.check_only:
            self.trainer = self.instantiate_trainer()

    def own_callbacks(self, given: Namespace) -> list[Any]:
        """The callbacks that the command adds to the user's."""
        return []

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        given = self.config_init.trainer
        strategy = str(given.strategy)
        if "spawn" in strategy or "fork" in strategy or "notebook" in strategy:
            raise UserError(f"trainer.strategy '{strategy}' is for notebooks. Use 'ddp'.")
        callbacks = [*_as_list(given.callbacks), *self.own_callbacks(given)]
        plugins = _as_list(given.plugins)
        if not any(isinstance(each, ClusterEnvironment) for each in plugins):
            count = devices.device_count(given.devices)
            plugins += devices.cluster_environments(count, given.num_nodes)
        overrides = {
            "accelerator": devices.accelerator(given.accelerator),
            "plugins": plugins,
            "callbacks": callbacks,
            "logger": False if given.logger in (None, True) else given.logger,
            "enable_checkpointing": any(isinstance(each, Checkpoint) for each in callbacks),
            "enable_model_summary": bool(given.enable_model_summary),
            "num_sanity_val_steps": given.num_sanity_val_steps or 0,
        }
        with as_user_error(MisconfigurationException):
            return super().instantiate_trainer(**overrides | kwargs)
