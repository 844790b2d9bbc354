"""An experiment's scores, laid out as the paper's tables beside the published values."""

import csv
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources
from statistics import fmean
from typing import NamedTuple

from loga_pl.analysis.records import Experiment, Run
from loga_pl.analysis.statistics import Estimate, estimate, interquartile_mean
from loga_pl.analysis.tables import Table

NORMALISED = "normalised"
PAPER_GAMES = ("zork1", "zork3", "pentari", "detective", "ludicorp", "inhumane")
_TABLE_2 = ("log", "log-no-text", "gt-state", "gt-state-no-text")
_FIGURE_2 = ("log", "log-no-att", "log-no-invdy", "log-no-cur-room", "log-no-last-look")
PAPER_TABLES = {
    "Table 1: DRRN and its variants": ("drrn", "obs-hash", "inv-dy", "log", "mprc-dqn", "kg-a2c"),
    "Table 2: the true state, and no text encoder": _TABLE_2,
    "Table 3: the true room": (*_TABLE_2, "gt-room"),
    "Figure 2: ablations": _FIGURE_2,
}
PAPER_AGENTS = tuple(dict.fromkeys(agent for table in PAPER_TABLES.values() for agent in table))

Published = tuple[float | None, float | None]  # Avg and Max


@cache
def published() -> dict[tuple[str, str], Published]:
    text = resources.files(__package__).joinpath("published.csv").read_text()
    return {
        (row["game"], row["agent"]): (float(row["avg"]), float(row["max"]) if row["max"] else None)
        for row in csv.DictReader(text.splitlines())
    }


def in_order(names: Iterable[str], known: Sequence[str]) -> list[str]:
    """The paper's names in the paper's order, then the others."""
    return sorted(
        names, key=lambda name: (known.index(name) if name in known else len(known), name)
    )


class Score(NamedTuple):
    """One agent on one game, or over all of an experiment's games."""

    seeds: int  # that count; over games, the fewest in any
    left_out: int
    avg: Estimate | None
    iqm: Estimate | None
    max: float | None
    validation: Estimate | None
    paper: Published


def _paper_score(maxima: dict[str, float], agent: str) -> Published:
    if set(maxima) == set(PAPER_GAMES):
        return published().get((NORMALISED, agent), (None, None))

    def mean(column: int) -> float | None:
        values = [published().get((game, agent), (None, None))[column] for game in maxima]
        shares = [v / top for v, top in zip(values, maxima.values(), strict=True) if v is not None]
        return fmean(shares) if len(shares) == len(maxima) else None

    return mean(0), mean(1)


def score(experiment: Experiment, game: str, agent: str) -> Score:
    games = experiment.games if game == NORMALISED else [game]
    cells = [experiment.counted(name, agent) for name in games]
    left_out = sum(len(experiment.cell(name, agent)) for name in games) - sum(map(len, cells))
    paper = published().get((game, agent), (None, None))
    if game == NORMALISED:
        paper = _paper_score({run.game: run.game_max_score for run in experiment.runs}, agent)

    def values(name: str) -> list[list[float]] | None:
        def value(run: Run) -> float:
            return float(getattr(run, name)) / (run.game_max_score if game == NORMALISED else 1)

        found = [[value(run) for run in cell if getattr(run, name) is not None] for cell in cells]
        return found if all(found) else None

    final, peak, validation = map(values, ("final_score", "max_score", "validation_score"))
    return Score(
        min(map(len, cells)),
        left_out,
        estimate(final) if final else None,
        estimate(final, interquartile_mean) if final else None,
        fmean(map(fmean, peak)) if peak else None,
        estimate(validation) if validation else None,
        paper,
    )


def _number(value: float | None, game: str) -> str:
    if value is None:
        return "-"
    return f"{value:.{2 if game == NORMALISED or abs(value) < 10 else 1}f}"


def interval_text(figure: Estimate | None, game: str) -> str:
    if figure is None:
        return "-"
    value, low, high = (_number(part, game) for part in figure)
    return value if figure.low is None else f"{value} [{low}, {high}]"


class Scores:
    def __init__(self, experiment: Experiment) -> None:
        self.games = [*in_order(experiment.games, PAPER_GAMES), NORMALISED]
        self.agents = in_order(experiment.agents, PAPER_AGENTS)
        everyone = dict.fromkeys([*self.agents, *PAPER_AGENTS])
        self.cells = {(g, a): score(experiment, g, a) for g in self.games for a in everyone}

    def ours(self) -> list[tuple[str, str, Score]]:
        cells = ((g, a, self.cells[g, a]) for g in self.games for a in self.agents)
        return [(game, agent, cell) for game, agent, cell in cells if cell.seeds or cell.left_out]

    def _wide(self, title: str, agents: Sequence[str]) -> Table:
        columns = {"Game": list(self.games)}
        for agent in agents:
            cells = [(game, self.cells[game, agent]) for game in self.games]
            if agent in self.agents:
                columns[agent] = [
                    f"{_number(cell.avg.value if cell.avg else None, game)} / "
                    f"{_number(cell.max, game)}{' †' * bool(cell.left_out)}"
                    for game, cell in cells
                ]
            if any(cell.paper[0] is not None for _, cell in cells):
                columns[f"{agent} (paper)"] = [
                    " / ".join("-" if v is None else f"{round(v, 2):g}" for v in cell.paper)
                    for _, cell in cells
                ]
        rows = [list(row) for row in zip(*columns.values(), strict=True)]
        return Table(f"{title} (Avg / Max)", list(columns), rows)

    def tables(self) -> list[Table]:
        """The paper's tables that have a column to show, then every figure with its interval."""
        wide = [self._wide(title, agents) for title, agents in PAPER_TABLES.items()]
        if others := [agent for agent in self.agents if agent not in PAPER_AGENTS]:
            wide.append(self._wide("Other agents", ["log", *others]))
        tables: list[Table] = []
        for table in wide:
            if not any(set(table.header) <= set(shown.header) for shown in tables):
                tables.append(table)
        rows = [
            [
                *(game, agent, f"{cell.seeds}{' †' * bool(cell.left_out)}"),
                *(
                    interval_text(cell.avg, game),
                    interval_text(cell.iqm, game),
                    _number(cell.max, game),
                ),
                interval_text(cell.validation, game),
            ]
            for game, agent, cell in self.ours()
        ]
        header = ["Game", "Agent", "Seeds", "Avg", "IQM", "Max", "Validation"]
        shown = [table for table in tables if len(table.header) > 1]
        return [*shown, Table("Seeds and 95% intervals", header, rows, labels=2)]
