"""Bring a checkpoint of an earlier format up to date, in memory."""

from collections.abc import Callable
from typing import Any

import yaml

Checkpoint = dict[str, Any]


def _add_frontier(checkpoint: Checkpoint, stamp: dict[str, Any]) -> None:
    config = yaml.safe_load(stamp["config"])
    config["data"]["frontier"] = None
    stamp["config"] = yaml.safe_dump(config, sort_keys=False)
    for rank in checkpoint.get("GameData", {}).get("ranks", []):
        rank["frontier"] = None
        for game in rank["pool"]["games"]:
            game["last"] = (*game["last"], 0, 0, None)  # only the frontier reads these


# From each format to the next.
MIGRATIONS: dict[int, Callable[[Checkpoint, dict[str, Any]], None]] = {1: _add_frontier}
