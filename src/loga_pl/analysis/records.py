"""Read the small records that runs leave: summary.json, config.yaml and curve.csv."""

import csv
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from loga_pl.analysis.metrics import AVG, MAX, METRICS, Metric
from loga_pl.analysis.settings import Settings, split_settings
from loga_pl.config_files import read_yaml
from loga_pl.errors import UserError, did_you_mean
from loga_pl.training.run_files import CONFIG, CURVE, RECORD_FORMAT, SUMMARY

STOPS = {"early_stopping": "early stopping", "time_limit": "time limit"}
UNRECORDED = "unrecorded"
_PROTOCOL = (
    "env_steps", "step_limit", "action_set", "game_seed", "validation_episodes",
    "validation_greedy",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Run:
    folder: str
    game: str
    agent: str
    seed: int
    ended: str | None  # "budget", one of STOPS, or None while unfinished
    scores: Mapping[Metric, float]
    episodes: int | None
    game_max_score: float
    env_steps: int  # those played; the protocol has the budget
    seconds: float
    oracle: bool
    explores: bool  # training episodes are explorations, so their mean does not judge the agent
    protocol: Mapping[str, Any]  # with the recipe, the devices and any changes on a resume
    settings: Settings
    origin: Mapping[str, str]  # its code, accelerator and story
    libraries: Mapping[str, str]
    progress: Mapping[str, np.ndarray]  # env_steps and seconds at each point of the curves
    curves: Mapping[Metric, np.ndarray]
    other_games: Mapping[str, float]  # the Validation of those that it did not train on

    @property
    def counts(self) -> bool:
        return self.ended is not None and AVG in self.scores

    @property
    def stopped(self) -> bool:
        """Whether it was ended on purpose, short of its budget."""
        return self.ended in STOPS


class Unreadable(NamedTuple):
    folder: str
    cause: str


def _number(summary: Mapping[str, Any], name: str) -> float:
    value = summary[name]
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f"{name} is {json.dumps(value)}, not a number")
    return value


def folders(runs: Iterable[Run]) -> int:
    """How many runs they are to a user, since one on several games has a `Run` for each."""
    return len({run.folder for run in runs})


def _code(versions: Mapping[str, Any]) -> str:
    if versions.get("code"):
        return str(versions["code"])
    if versions.get("commit"):
        return f"commit {versions['commit'][:7]}"
    return f"{UNRECORDED} (version {versions['loga-pl']})" if "loga-pl" in versions else UNRECORDED


def _curve(file: Path, game: str | None) -> dict[str, np.ndarray]:
    """`game` names one of several."""
    try:
        with file.open(encoding="utf-8-sig", newline="") as text:
            rows = list(csv.DictReader(text))
        columns = {name: name for name in ("env_steps", "seconds")}
        columns |= {m.field: m.field if game is None else f"{m.field}/{game}" for m in (AVG, MAX)}
        return {name: np.array([float(row[at]) for row in rows]) for name, at in columns.items()}
    except (KeyError, ValueError, TypeError, csv.Error):
        raise UserError(f"{CURVE} is not a table of steps, seconds and scores") from None


def read_run(folder: Path, name: str) -> list[Run]:
    """A `Run` for each game that it trained on."""
    if missing := [file for file in (CONFIG, CURVE) if not (folder / file).is_file()]:
        raise UserError(f"it has a {SUMMARY} but no {' or '.join(missing)}")
    summary = json.loads((folder / SUMMARY).read_bytes())
    if summary["format"] > RECORD_FORMAT:
        raise UserError("it was written by a newer loga-pl. Upgrade this one")
    settings = split_settings(read_yaml(folder / CONFIG))
    if "init_from" in summary:
        summary["protocol"]["init_from"] = _source(summary["init_from"])
    if "games" not in summary:
        return [_run(name, summary, settings, _curve(folder / CURVE, None))]
    summary["protocol"]["games"] = sorted(summary["games"])
    whole = {"env_steps": summary["env_steps"]}  # The budget is the whole run's too.
    return [
        _run(name, summary | own | whole | {"game": game}, settings, _curve(folder / CURVE, game))
        for game, own in summary["games"].items()
    ]


def _source(origin: Mapping[str, Any]) -> str:
    """What runs must share to be pooled. The source's agent and seed may differ, as theirs do."""
    budget = f", {origin['max_steps']:,} updates" if origin["max_steps"] >= 0 else ""
    earlier = f", which began from {_source(origin['init_from'])}" if origin["init_from"] else ""
    return f"a run on {', '.join(origin['games'])} (recipe {origin['recipe']}{budget}){earlier}"


def _run(
    name: str, summary: Mapping[str, Any], settings: Settings, curve: Mapping[str, np.ndarray]
) -> Run:
    """Older records lack some fields, which are then worked out from the config."""
    ended = summary.get("ended") or ("budget" if summary["finished"] else None)
    if ended not in (None, "budget", *STOPS):
        raise ValueError(f"ended is {json.dumps(ended)}, which this loga-pl does not know")
    protocol = {key: summary["protocol"][key] for key in _PROTOCOL} | summary["protocol"]
    if protocol["env_steps"] is not None:
        _number(protocol, "env_steps")
    versions, hardware = summary.get("versions", {}), summary["hardware"]
    state_hash = str(settings.agent.get("data.state_hash.class_path")).rpartition(".")[2]
    averaged = "closing_episodes" if summary.get("closing_episodes") else "episodes"
    frontier = any(key.startswith("data.frontier.") for key in settings.recipe)
    return Run(
        folder=name,
        game=str(summary["game"]),
        agent=str(summary["agent"]),
        seed=summary["seed"],
        ended=ended,
        scores={m: _number(summary, m.field) for m in METRICS if summary[m.field] is not None},
        episodes=int(_number(summary, averaged)) if averaged in summary else None,
        game_max_score=_number(summary, "game_max_score"),
        env_steps=int(_number(summary, "env_steps")),
        seconds=_number(summary, "seconds"),
        oracle=bool(summary.get("oracle", state_hash in ("WorldState", "TrueRoomGraph"))),
        explores=bool(summary.get("exploring_episodes", frontier)),
        protocol={
            **protocol,
            "recipe": str(summary["recipe"]),
            "devices": hardware["devices"],
            "changes": [str(change) for change in summary["changes"]],
        },
        settings=settings,
        origin={
            "code": _code(versions),
            "accelerator": str(hardware.get("accelerator", UNRECORDED)),
            "story": str(summary.get("story") or UNRECORDED),
        },
        libraries={
            key: str(version)
            for key, version in versions.items()
            if key not in ("code", "commit", "loga-pl")
        },
        progress={key: curve[key] for key in ("env_steps", "seconds")},
        curves={metric: curve[metric.field] for metric in (AVG, MAX)},
        other_games={
            str(game): _number(own, "validation_score")
            for game, own in summary.get("other_games", {}).items()
        },
    )


def read_runs(root: Path) -> tuple[list[Run], list[Unreadable]]:
    """Every run under `root`. One spoilt record does not cost the report on the others."""
    if not root.is_dir():
        raise UserError(f"{root} is not a folder.")
    runs: list[Run] = []
    unreadable = []
    for folder in sorted(path.parent for path in root.rglob(SUMMARY)):
        name = str(folder.relative_to(root))
        try:
            runs += read_run(folder, name)
        except (UserError, OSError) as error:
            unreadable.append(Unreadable(name, str(error).rstrip(".")))
        except KeyError as error:
            unreadable.append(Unreadable(name, f"{SUMMARY} has no {error}"))
        except (ValueError, TypeError, AttributeError) as error:
            unreadable.append(Unreadable(name, f"{SUMMARY} is damaged: {error}"))
    if unreadable and not runs:
        name, cause = unreadable[0]
        raise UserError(f"Cannot read the run in {root / name}: {cause}.")
    if not runs:
        raise UserError(f"No runs in {root}: no folder there has a {SUMMARY}.")
    return runs, unreadable


def select(runs: Sequence[Run], games: Sequence[str], agents: Sequence[str]) -> Sequence[Run]:
    """The runs of these games and agents, in any letter case. No names means all."""
    for kind, names in (("game", games), ("agent", agents)):
        present = {getattr(run, kind).casefold() for run in runs}
        wanted = {name.casefold() for name in names} or present
        if missing := sorted(wanted - present):
            raise UserError(
                f"No run to report has the {kind} {missing[0]!r}."
                + did_you_mean(missing[0], present)
            )
        runs = [run for run in runs if getattr(run, kind).casefold() in wanted]
    return runs
