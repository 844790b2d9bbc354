"""Tell which of a run's settings make its agent, which its recipe, and which may stop it."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from loga_pl.config_files import flatten, shapes_results

_RECIPE_MODEL = {
    f"model.{name}"
    for name in (
        "learning_rate", "discount", "temperature", "curiosity", "novelty", "reward_exponent",
        "network.size",
    )
}  # fmt: skip
_AGENT = (
    "model.", "data.state_hash", "data.fields", "data.bonus", "data.explorer", "optimizer",
    "lr_scheduler",
)  # fmt: skip
# What a config that predates these settings means.
_IMPLIED = (
    ("model.class_path", "loga_pl.LoGModule"),
    ("data.state_hash.joint", False),
    ("data.replay.best_rule", "ties"),
    ("data.count_repeats", False),
    ("data.frontier.free_returns", False),
    ("data.frontier.closing_episodes", 0),
)


class Settings(NamedTuple):
    """By dotted name. One that is empty is dropped, to equal a config that predates it."""

    agent: dict[str, Any]
    recipe: dict[str, Any]
    stopping: dict[str, Any]


def split_settings(config: Mapping[str, Any]) -> Settings:
    flat = {
        name: value
        for name, value in flatten(config).items()
        if value not in (None, [], {}) and (name, value) not in _IMPLIED
    }
    agent = {k: v for k, v in flat.items() if k.startswith(_AGENT) and k not in _RECIPE_MODEL}
    recipe = {k: v for k, v in flat.items() if shapes_results(k) and k not in agent}
    return Settings(agent, recipe, _stopping(config.get("trainer") or {}))


def _stopping(trainer: Mapping[str, Any]) -> dict[str, Any]:
    rules = {"trainer.max_time": trainer["max_time"]} if trainer.get("max_time") else {}
    callbacks = trainer.get("callbacks") or []
    for callback in callbacks if isinstance(callbacks, list) else [callbacks]:
        path = callback.get("class_path") if isinstance(callback, Mapping) else callback
        name = str(path).rpartition(".")[2]
        if name.endswith(("EarlyStopping", "Timer")):
            rules[name] = callback.get("init_args") if isinstance(callback, Mapping) else None
    return rules


def differences(settings: Mapping[str, Any], others: Iterable[Mapping[str, Any]]) -> list[str]:
    """`name value` for each of these settings that any of the others has otherwise."""
    names = {n for other in others for n in (*settings, *other) if settings.get(n) != other.get(n)}
    return [f"{name} {settings.get(name, 'unset')}" for name in sorted(names)]
