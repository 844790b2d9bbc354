"""Read the small records of runs, and sort them into experiments that may be pooled."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from loga_pl.config_files import flatten, read_yaml, shapes_results
from loga_pl.errors import UserError, did_you_mean
from loga_pl.training.run_files import CONFIG, CURVE, CURVE_COLUMNS, RECORD_FORMAT, SUMMARY

AGENT_SETTING = re.compile(r"model\.network(?!\.size$)|data\.state_hash")  # size is a recipe's


@dataclass(frozen=True)
class Run:
    folder: str
    game: str
    agent: str
    seed: int
    finished: bool
    final_score: float | None
    max_score: float | None
    validation_score: float | None
    game_max_score: float
    env_steps: int
    seconds: float
    protocol: Mapping[str, Any]  # with the recipe, the devices and any changes on a resume
    settings: Mapping[str, Any]
    curve: Mapping[str, np.ndarray]

    @property
    def counts(self) -> bool:
        return self.finished and self.final_score is not None


def read_run(folder: Path, name: str) -> Run:
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        if summary["format"] > RECORD_FORMAT:
            raise UserError(f"{folder} was written by a newer loga-pl. Upgrade this one.")
        with (folder / CURVE).open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        settings = flatten(read_yaml(folder / CONFIG))
        settings.pop("data.frontier", None)  # null, or absent in a run of format 1
        own = ("folder", "protocol", "settings", "curve")
        return Run(
            name,
            **{key: summary[key] for key in Run.__dataclass_fields__ if key not in own},
            protocol={
                "recipe": summary["recipe"],
                **summary["protocol"],
                "devices": summary["hardware"]["devices"],
                "changes": summary["changes"],
            },
            settings={key: value for key, value in settings.items() if shapes_results(key)},
            curve={key: np.array([float(row[key]) for row in rows]) for key in CURVE_COLUMNS},
        )
    except UserError:
        raise
    except (KeyError, ValueError, TypeError, OSError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise UserError(f"Cannot read the run in {folder}: {cause}") from None


def read_runs(root: Path) -> list[Run]:
    if not root.is_dir():
        raise UserError(f"{root} is not a folder.")
    folders = sorted(path.parent for path in root.rglob(SUMMARY))
    if not folders:
        raise UserError(f"No runs in {root}: no folder there has a {SUMMARY}.")
    return [read_run(folder, str(folder.relative_to(root))) for folder in folders]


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


@dataclass
class Experiment:
    """Runs that differ only in game, agent and seed."""

    protocol: Mapping[str, Any]
    method: Mapping[str, Any]
    runs: list[Run] = field(default_factory=list)
    repeats: list[Run] = field(default_factory=list)  # of a seed that is already in `runs`

    @property
    def games(self) -> list[str]:
        return list(dict.fromkeys(run.game for run in self.runs))

    @property
    def agents(self) -> list[str]:
        return list(dict.fromkeys(run.agent for run in self.runs))

    @property
    def explores(self) -> bool:
        """With a frontier, training episodes are explorations, and their mean says little."""
        return any(name.startswith("data.frontier.") for name in self.method)

    def cell(self, game: str, agent: str) -> list[Run]:
        return [run for run in self.runs if (run.game, run.agent) == (game, agent)]

    def counted(self, game: str, agent: str) -> list[Run]:
        return [run for run in self.cell(game, agent) if run.counts]


def group(runs: Iterable[Run]) -> list[Experiment]:
    experiments: dict[str, Experiment] = {}
    variants: defaultdict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: not run.counts):
        agent = {k: v for k, v in run.settings.items() if AGENT_SETTING.match(k)}
        method = {k: v for k, v in run.settings.items() if k not in agent}
        key = json.dumps([run.protocol, method], sort_keys=True)
        experiment = experiments.setdefault(key, Experiment(run.protocol, method))
        if agent not in (known := variants[key, run.agent]):
            known.append(agent)
        if number := known.index(agent):  # one name, used for two agents
            run = replace(run, agent=f"{run.agent} ({number + 1})")
        repeated = any(other.seed == run.seed for other in experiment.cell(run.game, run.agent))
        (experiment.repeats if repeated else experiment.runs).append(run)
    return list(experiments.values())
