"""Bring a checkpoint of an earlier format up to date, in memory."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import yaml

from loga_pl.games.catalog import suite
from loga_pl.replay.replay import LARGEST_CAPACITY
from loga_pl.state.location_graph import MAX_DEPTH

Checkpoint = dict[str, Any]


def _ranks(checkpoint: Checkpoint) -> list[dict[str, Any]]:
    return list(checkpoint.get("GameData", {}).get("ranks", []))


def _add_frontier(checkpoint: Checkpoint, stamp: dict[str, Any]) -> None:
    config = yaml.safe_load(stamp["config"])
    config["data"]["frontier"] = None
    stamp["config"] = yaml.safe_dump(config, sort_keys=False)
    for rank in _ranks(checkpoint):
        rank["frontier"] = None
        for game in rank["pool"]["games"]:
            game["last"] = (*game["last"], 0, 0, None)  # only the frontier reads these


def _rename(state: dict[str, Any], **new_names: str) -> None:
    for old, new in new_names.items():
        state[new] = state.pop(old)


def _frontier_as_explorer(packed: dict[str, Any]) -> tuple[dict[str, Any], list[int]]:
    """Its state, and the cost of each game's order under way."""
    state = json.loads(packed["__bytes__"].numpy().tobytes())
    _rename(state, atlas="graph", scouts="rollouts", rehearsals="demonstrators", moves="nodes")
    _rename(state, lessons="demonstrations")
    _rename(state["demonstrations"], taught="examples")
    state["sees_location"] = bool(state["opening"][3])  # as any agent with a hash did
    for _, rollout in state["rollouts"]:
        _rename(rollout, errands="subgoals")
    data = torch.frombuffer(bytearray(json.dumps(state).encode()), dtype=torch.uint8)
    return {"json": {"__bytes__": data}}, state["costs"]


def _update_location_graph(spec: dict[str, Any]) -> None:
    spec["init_args"]["joint"] = False
    if spec["init_args"]["depth"] > MAX_DEPTH:
        spec["class_path"] = "loga_pl.state.location_graph.UnlimitedLocationGraph"


def _add_plug_ins(checkpoint: Checkpoint, stamp: dict[str, Any]) -> None:
    config = yaml.safe_load(stamp["config"])
    parts = {"td_target": None, "extra_losses": None}
    config["model"] = {"class_path": "loga_pl.LoGModule", **config["model"], **parts}
    config["data"] |= dict.fromkeys(("fields", "explorer", "bonus"))
    config |= dict.fromkeys(("optimizer", "lr_scheduler"))
    state_hash = config["data"]["state_hash"]
    if state_hash and state_hash["class_path"] == "loga_pl.state.LocationGraph":
        _update_location_graph(state_hash)
    replay = config["data"]["replay"]
    replay["capacity"] = min(replay["capacity"], LARGEST_CAPACITY)
    stamp.update(config=yaml.safe_dump(config, sort_keys=False), code=["format2"])
    gpu = config["trainer"]["accelerator"] in ("gpu", "cuda")
    stamp["accelerator"] = "cuda" if gpu else "cpu"  # `auto` does not say
    if callbacks := checkpoint.get("callbacks"):
        _rename(callbacks, RunKeeper="RunFolder")
        # A run that had played its budget keeps the weights that its record describes.
        finished = checkpoint["global_step"] == config["trainer"]["max_steps"]
        callbacks["FinalImitation"] = {"env_steps": 0 if finished else None, "weights_before": None}
    for rank in _ranks(checkpoint):
        rank["bonuses"] = {"novelty": rank.pop("novelty")}
        frontier = rank.pop("frontier")
        rank["explorer"], costs = _frontier_as_explorer(frontier) if frontier else ({}, [])
        for i, game in enumerate(rank["pool"]["games"]):
            cost = 0 if game["last"][0] is None else costs[i] if i < len(costs) else 1
            game["last"] = (*game["last"], cost, False)  # only a plug-in bonus reads the last


def _add_rollouts(checkpoint: Checkpoint, stamp: dict[str, Any]) -> None:
    config = yaml.safe_load(stamp["config"])
    config["data"] |= dict.fromkeys(("rollout_steps", "invalid_limit"))
    config["data"]["replay"]["best_rule"] = "ties"
    stamp["config"] = yaml.safe_dump(config, sort_keys=False)
    for rank in _ranks(checkpoint):
        rank["replay"]["returns"] = (0.0, 0.0)


def _add_stories(checkpoint: Checkpoint, stamp: dict[str, Any]) -> None:
    config = yaml.safe_load(stamp["config"])
    config["data"]["validation"]["games"] = config["init_from"] = None
    story = {"checksum": stamp.pop("story"), "fingerprint": stamp.pop("fingerprint", None)}
    names = {game.checksum: name for name, game in suite().items()}
    story["name"] = names.get(story["checksum"], Path(config["data"]["game"]).stem)
    stamp.update(config=yaml.safe_dump(config, sort_keys=False), stories=[story], origin=None)
    for rank in _ranks(checkpoint):
        parts = rank.keys() & {"pool", "bonuses", "explorer", "replay", "memories"}
        rank["shares"] = [{"story": 0, **{name: rank.pop(name) for name in parts}}]
    if history := checkpoint.get("callbacks", {}).get("Recorder"):
        best, is_shown = history.pop("transcript"), history.pop("transcript_shown")
        history["episodes"] = [(*row, 0) for row in history["episodes"]]
        history["story_steps"], history["ledgers"] = {0: history["env_steps"]}, {}
        history["transcripts"], history["unshown"] = {0: best} if best else {}, [0] * (not is_shown)


def _add_closing_episodes(checkpoint: Checkpoint, stamp: dict[str, Any]) -> None:
    config = yaml.safe_load(stamp["config"])
    config["data"]["count_repeats"] = False
    if frontier := config["data"]["frontier"]:
        frontier |= {"free_returns": False, "closing_episodes": 0}
    stamp["config"] = yaml.safe_dump(config, sort_keys=False)


# From each format to the next.
MIGRATIONS: dict[int, Callable[[Checkpoint, dict[str, Any]], None]] = {
    1: _add_frontier,
    2: _add_plug_ins,
    3: _add_rollouts,
    4: _add_stories,
    5: _add_closing_episodes,
}
