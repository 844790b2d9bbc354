"""The paper's Table 1 across experiments, since MPRC-DQN and KG-A2C have recipes of their own."""

from collections.abc import Sequence
from statistics import fmean

from loga_pl.analysis.cells import Cell
from loga_pl.analysis.experiments import Experiment
from loga_pl.analysis.metrics import AVG, MAX, Metric
from loga_pl.analysis.published import BASELINES, NORMALISED, PAPER_GAMES, TABLE_1, departures
from loga_pl.analysis.wording import game_notes, noted, paper_text, score_notes, spread_text
from loga_pl.tables import Table

CAPTION = (
    "Each column is one agent in one experiment, whose section gives the protocol. As in the "
    "paper, the columns differ in budget and settings. A normalised score needs all six games."
)


def _columns(number: int, experiment: Experiment, agent: str, metric: Metric) -> list[list[str]]:
    """Ours, and the paper's."""
    cells = [Cell(experiment, metric, agent, game) for game in (*PAPER_GAMES, None)]
    shown = [cell.mean is not None for cell in cells]
    shown[-1] &= experiment.games == list(PAPER_GAMES)
    ours, theirs = [], []
    for cell, show in zip(cells, shown, strict=True):
        notes = [*game_notes(cell), *score_notes(cell)]
        ours.append(noted(spread_text(cell), notes) if show else "-")
        theirs.append(paper_text(cell.paper if show else None))
    runs, budget = (
        [run for cell in cells[:-1] for run in cell.runs],
        experiment.protocol["env_steps"],
    )
    about = [
        "no limit" if budget is None else f"{budget:,}",
        f"{fmean(run.seconds for run in runs) / 60:.1f}",
        str(number),
    ]
    return [[agent, *ours, *about], [f"{agent} (paper)", *theirs, *["-"] * len(about)]]


def table_one(experiments: Sequence[Experiment]) -> list[Table]:
    """For each recipe's name under which either of those two stands beside another agent."""
    tables = []
    for recipe in dict.fromkeys(each.protocol["recipe"] for each in experiments):
        found = [
            (number, experiment, agent)
            for agent in TABLE_1
            for number, experiment in enumerate(experiments, 1)
            if experiment.protocol["recipe"] == recipe
            and not (experiment.explores or departures(experiment.protocol, agent))
            and any(run.agent == agent and run.game in PAPER_GAMES for run in experiment.counted)
        ]
        agents = {agent for *_, agent in found}
        for metric in (AVG, MAX) if len(agents) > 1 and agents & set(BASELINES) else ():
            labels = ["Game", *PAPER_GAMES, NORMALISED, "Game steps", "Minutes a run", "Experiment"]
            columns = [column for each in found for column in _columns(*each, metric)]
            header, *rows = map(list, zip(labels, *columns, strict=True))
            tables.append(Table(f"Table 1, recipe {recipe} ({metric.label})", header, rows))
    return tables
