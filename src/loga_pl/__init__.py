"""DRRN-LoG agents for Jericho text games."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from loga_pl.algorithms.q_learning import LoGModule
    from loga_pl.envs.frotz.env import FrotzEnv
    from loga_pl.envs.text_game import TextGameEnv
    from loga_pl.training.agent import Agent
    from loga_pl.training.config import from_config
    from loga_pl.training.data import GameData
    from loga_pl.training.run_folder import RunFolder
    from loga_pl.training.save_episodes import SaveEpisodes
    from loga_pl.training.signals import StopOnSignal

__all__ = [
    "Agent",
    "FrotzEnv",
    "GameData",
    "LoGModule",
    "RunFolder",
    "SaveEpisodes",
    "StopOnSignal",
    "TextGameEnv",
    "from_config",
]

# Imported on first use, so that `--help` and actor processes do not pay for torch.
_HOMES = {
    "Agent": "training.agent",
    "FrotzEnv": "envs.frotz.env",
    "GameData": "training.data",
    "LoGModule": "algorithms.q_learning",
    "RunFolder": "training.run_folder",
    "SaveEpisodes": "training.save_episodes",
    "StopOnSignal": "training.signals",
    "TextGameEnv": "envs.text_game",
    "from_config": "training.config",
}

if "gymnasium" in sys.modules:
    import_module("loga_pl.envs")  # Registers the environment, at no cost by now.


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
