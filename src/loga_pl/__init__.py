"""DRRN-LoG agents for Jericho text games."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from loga_pl.envs.text_game import TextGameEnv
    from loga_pl.training.agent import Agent

__all__ = ["Agent", "TextGameEnv"]

# Imported on first use, so that `--help` and actor processes do not pay for torch.
_HOMES = {"Agent": "loga_pl.training.agent", "TextGameEnv": "loga_pl.envs.text_game"}

if "gymnasium" in sys.modules:
    import_module("loga_pl.envs")  # Registers the environment, at no cost by now.


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
