"""The paper's games, agents, protocol and scores."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib import resources
from typing import Any

from loga_pl.analysis.metrics import Metric

NORMALISED = "normalised"
PAPER_STEPS = 800_000
PAPER_MAXIMA = {
    "zork1": 350, "zork3": 7, "pentari": 70, "detective": 360, "ludicorp": 150, "inhumane": 90,
}  # fmt: skip
PAPER_GAMES = tuple(PAPER_MAXIMA)
# Those that shaped the `open` recipe and the `full` actions.
DEVELOPMENT_GAMES = (
    *PAPER_GAMES, "905", "advent", "balances", "deephome", "dragon", "enchanter", "library",
    "omniquest", "temple", "zenon", "ztuu",
)  # fmt: skip
BASELINES = ("mprc-dqn", "kg-a2c")  # other papers' agents, with budgets and settings of their own
# Figures are filed under the agent that the authors' code ran, which has one joint hash. `log` has
# the two of the paper's equations, and stands beside the same row. Without text they are not alike.
SAME_ROW = {"log": "log-joint"}
TABLE_1 = ("drrn", "obs-hash", "inv-dy", "log", "log-joint", *BASELINES)
_TABLE_2 = ("log", "log-joint", "log-no-text", "log-joint-no-text", "gt-state", "gt-state-no-text")
_FIGURE_2 = ("log", "log-no-att", "log-no-invdy", "log-no-cur-room", "log-no-last-look")
PAPER_TABLES = {
    "Table 1: DRRN and its variants": TABLE_1,
    "Table 2: the true state, and no text encoder": _TABLE_2,
    "Table 3: the true room": (*_TABLE_2, "gt-room"),
    "Figure 2: ablations": _FIGURE_2,
}
PAPER_AGENTS = tuple(dict.fromkeys(agent for table in PAPER_TABLES.values() for agent in table))


@cache
def _rows() -> dict[tuple[str, str], dict[str, str]]:
    text = resources.files(__package__).joinpath("published.csv").read_text()
    return {(row["game"], row["agent"]): row for row in csv.DictReader(text.splitlines())}


def row_of(agent: str) -> str:
    return SAME_ROW.get(agent, agent)


def published(metric: Metric, game: str, agent: str) -> float | None:
    """The paper's figure in this metric, if it has one."""
    row = _rows().get((game, row_of(agent)))
    text = row[metric.published_as] if row and metric.published_as else ""
    return float(text) if text else None


def departures(protocol: Mapping[str, Any], agent: str = "log") -> list[str]:
    """What makes this another task than the paper's, so that their scores cannot be compared.

    Another budget is the same task, and so is any one fixed game seed: the authors' runs each
    play a different one.
    """
    limit = protocol.get("invalid_limit")
    found = {
        f"{protocol['step_limit']}-step episodes": protocol["step_limit"] != 100,
        f"{protocol['action_set']} actions": protocol["action_set"] != "default",
        "random game seeds": protocol["game_seed"] == "random",
        "free returns": "free_returns" in protocol,
        "several games in one run": "games" in protocol,
        "weights from another run": "init_from" in protocol,
        f"an invalid_limit of {limit or 'null'}": limit != (11 if agent == "kg-a2c" else None),
    }
    return [words for words, departs in found.items() if departs]


def in_order(names: Iterable[str], known: Sequence[str]) -> list[str]:
    """The paper's names in the paper's order, then the others."""
    return sorted(
        names, key=lambda name: (known.index(name) if name in known else len(known), name)
    )
