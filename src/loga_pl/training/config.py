"""From configs, by name or in files, to a module and its data."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import yaml
from jsonargparse import Namespace
from pytorch_lightning import Trainer
from pytorch_lightning.cli import LightningArgumentParser
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from loga_pl import specs
from loga_pl.algorithms import Algorithm, base
from loga_pl.config_files import flatten, read_config
from loga_pl.errors import UserError, did_you_mean
from loga_pl.games.catalog import suite
from loga_pl.games.sets import AS_A_LIST
from loga_pl.seeds import default_seed, seeded
from loga_pl.training import data as data_module
from loga_pl.training.data import GameData
from loga_pl.training.transfer import load_weights, read_new_run

DEFAULT_MODEL = "loga_pl.LoGModule"
SPEC_KEYS = ("class_path", "init_args", "dict_kwargs")
TRAINER_DEFAULTS = {
    "devices": 1,
    "gradient_clip_val": 5.0,
    "val_check_interval": 2000,
    "check_val_every_n_epoch": None,
}


def respell(name: str) -> str:
    """A setting's one name here, of those that LightningCLI's users would try."""
    name = re.sub(r"^model\.init_args\.", "model.", name)
    return re.sub(r"^optimizer\.(init_args\.)?lr$", "model.learning_rate", name)


def _plain_layer(layer: Mapping[str, Any]) -> dict[str, Any]:
    """With the model's and the optimizer's settings by their dotted, respelled names."""
    plain: dict[str, Any] = {}
    for key, value in layer.items():
        name = respell(str(key))
        if name in ("model", "model.init_args", "optimizer", "optimizer.init_args"):
            if isinstance(value, Mapping):
                plain |= _plain_layer({f"{name}.{inner}": item for inner, item in value.items()})
                continue
            name = "model.class_path" if name == "model" else name
        plain[name] = value if name.startswith("trainer") else _forgiving(name, value)
    return plain


def _forgiving(name: str, value: Any) -> Any:
    """A class's arguments may stand beside its `class_path`, and the game 905 is no number."""
    if name in ("data.game", "data.validation.games") and isinstance(value, int):
        return str(value)
    if isinstance(value, list):
        return [_forgiving(name, item) for item in value]
    if not isinstance(value, Mapping):
        return value
    inner = {key: _forgiving(f"{name}.{key}", item) for key, item in value.items()}
    beside = [key for key in inner if not str(key).startswith(SPEC_KEYS)]
    if "class_path" in inner and beside:
        inner["init_args"] = inner.get("init_args", {}) | {key: inner.pop(key) for key in beside}
    return inner


class Layers:
    """Configs, each on top of the last.

    The module's class is found first, so that the parser can list and check all its arguments.
    """

    def __init__(self, layers: Iterable[Mapping[str, Any]]) -> None:
        plain, path = list(map(_plain_layer, layers)), DEFAULT_MODEL
        for layer in plain:
            path = str(layer.pop("model.class_path", path))
        full = path if "." in path else f"loga_pl.{path}"
        self.model_class = specs.find_class(full, Algorithm)
        self.arguments = [f"--config={json.dumps(layer, default=str)}" for layer in plain]


class ConfigParser(LightningArgumentParser):
    """Errors name the cause in a line or two, without the page of usage."""

    def add_run_arguments(self, model_class: type[Algorithm]) -> None:
        self.add_lightning_class_args(Trainer, "trainer")
        self.set_defaults({f"trainer.{name}": value for name, value in TRAINER_DEFAULTS.items()})
        options: dict[str, Any] = {"fail_untyped": False, "instantiate": False}
        skip = {*base.LINKED, "network.init_args.hash_count"}
        self.add_class_arguments(model_class, "model", skip=skip, sub_configs=True, **options)
        skip = set(data_module.LINKED)
        self.add_class_arguments(GameData, "data", skip=skip, sub_configs=True, **options)
        self.add_subclass_arguments(Optimizer, "optimizer", skip={"params", "lr"}, **options)
        self.add_subclass_arguments(LRScheduler, "lr_scheduler", skip={"optimizer"}, **options)
        self.add_argument("--agent", type=str, default="log", help="Its name in reports.")
        self.add_argument("--recipe", type=str, default="default", help="Its name in reports.")
        self.add_argument(
            "--init_from",
            type=str | None,
            help="A checkpoint whose weights and settings a new run starts from.",
        )
        self.add_argument(
            "--save_every", type=float, default=120.0, help="Seconds between checkpoints."
        )

    def settings(self, config: Namespace, model_class: type[Algorithm]) -> dict[str, Any]:
        """As plain data. They name no folder, so they hold wherever the run moves."""
        settings: dict[str, Any] = yaml.safe_load(self.dump(config, skip_unset=False))
        settings.pop("ckpt_path", None)
        settings["trainer"]["default_root_dir"] = None
        named = {"class_path": specs.class_path(model_class)}
        settings["model"] = named | settings.get("model", {})
        return settings

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        if unknown := re.search(r"[Uu]nrecognized arguments: ([^\s=]+)", message):
            name, known = unknown[1], self._option_string_actions
            in_a_section = [flag for flag in known if flag.endswith(f".{name.lstrip('-')}")]
            hint = (
                f" Did you mean {in_a_section[0]}?" if in_a_section else did_you_mean(name, known)
            )
            message = f"Unknown flag '{name}'.{f' {AS_A_LIST}' if name in suite() else hint}"
        elif (key := re.search(r"[Oo]ption '([^']+)'", message)) and "Did you" not in message:
            known_keys = [*self._option_string_actions, *flatten(read_config("log"))]
            names = {name.rpartition(".")[2].lstrip("-") for name in known_keys}
            message += f".{did_you_mean(key[1], names)}"
        raise UserError(message)


def build_pair(
    settings: Mapping[str, Any], model_class: type[Algorithm], record: Sequence[str], starts: bool
) -> tuple[Algorithm, GameData]:
    """`record` names the settings outside both that the run's record should keep.

    Only a run that `starts` reads `init_from`. Later that file may be gone.
    """
    data = GameData.from_settings(settings, record={name: settings[name] for name in record})
    model = model_class.from_settings(settings, data.hash_count)
    data.require_fit_for(model)
    if starts and settings["init_from"]:
        load_weights(model, data, settings["init_from"])
    return model, data


def from_config(*configs: str | os.PathLike[str], **settings: Any) -> tuple[Any, GameData]:
    """The module and the data that `loga-pl fit` would train, given these configs.

    Each config is a shipped agent's or recipe's name, or a file. Keywords go on top, as in
    `from_config("drrn", "paper", data={"game": "pentari"}, seed_everything=1)`. Of the `trainer`
    section, the pair takes `gradient_clip_val`, and `val_check_interval` as its epoch. The rest,
    `max_steps` included, is for your own Trainer to set.
    """
    data = dict(settings.get("data", {}))
    if "updates_per_epoch" in data:
        settings |= {"trainer.val_check_interval": data.pop("updates_per_epoch"), "data": data}
    names, top = [os.fspath(name) for name in configs], specs.describe(settings)
    layers = Layers([*read_new_run(names, top.get("init_from")), top])
    parser = ConfigParser()
    parser.add_argument("--config", action="config")
    parser.add_argument("--seed_everything", type=int, default=default_seed())
    parser.add_run_arguments(layers.model_class)
    chosen = parser.settings(parser.parse_args(layers.arguments), layers.model_class)
    with seeded(chosen["seed_everything"]):
        return build_pair(chosen, layers.model_class, ("agent", "recipe"), starts=True)
