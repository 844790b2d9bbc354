"""Start a new run from the weights of another: `init_from`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from loga_pl.algorithms import Algorithm
from loga_pl.checkpoint import KEY, read_checkpoint, stored_config
from loga_pl.config_files import MODIFIED, read_configs
from loga_pl.specs import as_user_error
from loga_pl.training.data import GameData
from loga_pl.training.run import FIXED_BY_WEIGHTS, require_same
from loga_pl.training.settings import run_settings

_OF_THE_RECIPE = ("gradient_clip_val", "gradient_clip_algorithm", "val_check_interval")


def read_new_run(configs: Sequence[str], init_from: str | Path | None) -> list[Any]:
    """The layers of settings: those of any `init_from`, which a config may name, then the configs.

    The seed, the budget and the machine are not inherited.
    """
    layers = read_configs(configs)
    named = (layer["init_from"] for layer in reversed(layers) if "init_from" in layer)
    if not (path := init_from or next(named, None)):
        return layers
    stored = stored_config(read_checkpoint(str(path)))
    settings = {name: stored[name] for name in ("model", "data", "optimizer", "lr_scheduler")}
    settings["data"] |= {"workers": None, "threads": None}
    settings["data"]["validation"]["games"] = None
    settings["trainer"] = {k: v for k, v in stored["trainer"].items() if k in _OF_THE_RECIPE}
    settings |= {name: stored[name].removesuffix(MODIFIED) for name in ("agent", "recipe")}
    return read_configs(configs, settings | {"init_from": str(path)})


def load_weights(model: Algorithm, data: GameData, path: str) -> None:
    """The network must be the same. A loss or a target that the checkpoint lacks starts afresh."""
    checkpoint = read_checkpoint(path)
    settings = run_settings(model, data.hparams, data.record)
    require_same(settings, stored_config(checkpoint), FIXED_BY_WEIGHTS, path)
    with as_user_error(RuntimeError):
        model.load_state_dict(checkpoint["state_dict"], strict=False)
    model.note_origin(checkpoint[KEY], checkpoint["global_step"], path)
