"""A run's settings as plain data, laid out as in `config.yaml`, and the names that they earn."""

import copy
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import (
    BaseFinetuning,
    EarlyStopping,
    ModelPruning,
    StochasticWeightAveraging,
    Timer,
    WeightAveraging,
)

from loga_pl.algorithms.base import LINKED, Algorithm
from loga_pl.config_files import MODIFIED, flatten, read_yaml, recipes_of, shipped
from loga_pl.errors import UserError
from loga_pl.specs import class_path
from loga_pl.training import lightning

# A run may change these and keep its agent's and its recipe's name.
FREE = (
    "agent", "recipe", "trainer.max_steps", "trainer.val_check_interval", "data.validation.greedy",
    "data.validation.episodes", "data.step_limit", "data.action_set",
)  # fmt: skip
# What a shipped agent has, unless its file says otherwise.
NO_PLUG_INS = {
    "model.class_path": "loga_pl.LoGModule",
    **dict.fromkeys(("model.td_target", "model.extra_losses", "optimizer", "lr_scheduler")),
    **dict.fromkeys(("data.fields", "data.explorer", "data.bonus")),
}
# And a shipped recipe.
USUAL = {
    "data.replay.best_rule": "ties",
    "data.rollout_steps": None,
    "data.invalid_limit": None,
    "data.count_repeats": False,
}


def honest_label(
    label: str, known: Mapping[str, Path], implied: Mapping[str, Any], settings: Mapping[str, Any]
) -> str:
    """A shipped agent's or recipe's name, marked if the run departs from what it sets."""
    if not re.fullmatch(r"\w[\w.+-]*", label):
        raise UserError(f"'{label}' cannot name a folder. Use letters, digits and . _ + -")
    if label not in known:
        return label
    defined = flatten(read_yaml(known[label]))
    defined = {k: v for k, v in implied.items() if f"{k}.class_path" not in defined} | defined
    now = {name: None if value == [] else value for name, value in flatten(settings).items()}
    same = all(now.get(name) == value for name, value in defined.items() if name not in FREE)
    filled_in = any(name.startswith(f"{empty}.") for empty in defined for name in now)
    return label if same and not filled_in else label + MODIFIED


def callbacks_change_weights(trainer: Trainer) -> bool:
    """Of Lightning's own. What a user's callback does is unknown."""
    kinds = (BaseFinetuning, ModelPruning, StochasticWeightAveraging, WeightAveraging)
    return any(isinstance(each, kinds) for each in lightning.callbacks(trainer))


def _stopping_rules(trainer: Trainer) -> dict[str, Any]:
    """A report keeps runs that such a rule ended apart from those that had none."""
    rules: dict[str, Any] = {"max_time": None, "callbacks": None}
    timer = lightning.find_callback(trainer, Timer)
    if timer and (left := timer.time_remaining()) is not None:
        rules["max_time"] = {"seconds": round(left + timer.time_elapsed())}
    if stop := lightning.find_callback(trainer, EarlyStopping):
        names = ("monitor", "mode", "patience", "stopping_threshold", "divergence_threshold")
        given = {name: getattr(stop, name) for name in names} | {"min_delta": abs(stop.min_delta)}
        rules["callbacks"] = [{"class_path": class_path(EarlyStopping), "init_args": given}]
    return rules


def trainer_settings(trainer: Trainer, model: Algorithm, epoch_length: int) -> dict[str, Any]:
    """Those that decide a result, of a Trainer that was built in Python."""
    clip, algorithm = trainer.gradient_clip_val, trainer.gradient_clip_algorithm
    interval = lightning.validation_interval(trainer)
    return {
        "devices": trainer.num_devices,
        "num_nodes": trainer.num_nodes,
        **_stopping_rules(trainer),
        "precision": None if trainer.precision == "32-true" else trainer.precision,
        "val_check_interval": interval if isinstance(interval, int) else epoch_length,
        "gradient_clip_val": model.gradient_clip_val if clip is None else clip,
        "gradient_clip_algorithm": algorithm and algorithm.value,
    }


def run_settings(
    model: Algorithm,
    data: Mapping[str, Any],
    rest: Mapping[str, Any],
    changes_weights: bool = False,
) -> dict[str, Any]:
    """From the model's and the data's hyperparameters. `rest` has `trainer`, and any labels."""
    model_settings, data_settings = copy.deepcopy((dict(model.hparams), dict(data)))
    linked = {name: model_settings.pop(name, None) for name in LINKED}
    if isinstance(network := model_settings.get("network"), dict):
        network.get("init_args", {}).pop("hash_count", None)
    del linked["gradient_clip_val"], data_settings["updates_per_epoch"]  # the trainer's settings
    settings = {
        "seed_everything": data_settings.pop("seed"),
        "trainer": None,
        "model": {"class_path": class_path(type(model)), **model_settings},
        "data": data_settings,
        **linked,
        "agent": "log",
        "recipe": "default",
        **copy.deepcopy(rest),
    }
    recipes = recipes_of(settings["agent"].removesuffix(MODIFIED))
    settings["agent"] = honest_label(settings["agent"], shipped("agents"), NO_PLUG_INS, settings)
    if changes_weights and settings["agent"] in shipped("agents"):
        settings["agent"] += MODIFIED
    settings["recipe"] = honest_label(settings["recipe"], recipes, USUAL, settings)
    return settings
