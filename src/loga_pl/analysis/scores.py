"""An experiment's tables of scores. No column holds more than one metric."""

from collections.abc import Sequence

from loga_pl.analysis.cells import Cell, rows_of
from loga_pl.analysis.experiments import Experiment
from loga_pl.analysis.metrics import AVG, MAX, METRICS, Metric
from loga_pl.analysis.published import PAPER_AGENTS, PAPER_TABLES
from loga_pl.analysis.wording import (
    agent_notes,
    all_notes,
    game_notes,
    interval_text,
    noted,
    paper_text,
    score_notes,
    spread_text,
)
from loga_pl.tables import NOTES, Table


def _shown_games(experiment: Experiment) -> list[str | None]:
    """One game's normalised score says nothing new."""
    return [*experiment.games, *[None] * (len(experiment.games) > 1)]


def _rows(experiment: Experiment) -> list[list[Cell]]:
    games = _shown_games(experiment)
    return [row for row in rows_of(experiment, METRICS) if row[0].game in games]


def spreads(experiment: Experiment) -> Table:
    rows = [
        [row[0].name, row[0].agent, str(row[0].seeds), *map(spread_text, row), all_notes(row)]
        for row in _rows(experiment)
    ]
    header = ["Game", "Agent", "Seeds", *(metric.label for metric in METRICS), NOTES]
    return Table("Mean ± standard deviation over seeds", header, rows, labels=2)


def intervals(experiment: Experiment) -> Table:
    judged = experiment.judged_by
    rows = []
    for row in _rows(experiment):
        main = row[METRICS.index(judged)]
        figures = [*(interval_text(cell.mean, cell) for cell in row), interval_text(main.iqm, main)]
        rows.append([main.name, main.agent, *figures, all_notes(row)])
    labels = [*(metric.label for metric in METRICS), f"IQM of {judged.label}"]
    return Table("95% intervals", ["Game", "Agent", *labels, NOTES], rows, labels=2)


def _by_agent(experiment: Experiment, metric: Metric, title: str, agents: Sequence[str]) -> Table:
    games = _shown_games(experiment)
    cells = {a: [Cell(experiment, metric, a, game) for game in games] for a in agents}
    columns = [["Game", *(noted(cell.name, game_notes(cell)) for cell in cells[agents[0]])]]
    for agent, column in cells.items():
        notes = dict.fromkeys(note for cell in column for note in agent_notes(cell))
        ours = [noted(spread_text(c), score_notes(c)) if c.mean else "-" for c in column]
        columns.append([noted(agent, notes), *ours])
        if any(cell.paper is not None for cell in column):
            columns.append([f"{agent} (paper)", *(paper_text(cell.paper) for cell in column)])
    header, *rows = map(list, zip(*columns, strict=True))
    return Table(f"{title} ({metric.label})", header, rows)


def paper_tables(experiment: Experiment) -> list[Table]:
    """The paper's tables, cut down to the agents that were run, each in one metric."""
    others = [agent for agent in experiment.agents if agent not in PAPER_AGENTS]
    layouts: dict[str, list[str]] = {}
    for title, members in (PAPER_TABLES | {"Other agents": ("log", *others)}).items():
        agents = [agent for agent in members if agent in experiment.agents]
        if agents == ["log"] != experiment.agents:
            continue  # every table has it, so it is shown with its rivals
        if agents and not any(set(agents) <= set(shown) for shown in layouts.values()):
            layouts[title] = agents
    tables = [
        _by_agent(experiment, metric, title, agents)
        for title, agents in layouts.items()
        for metric in dict.fromkeys([experiment.judged_by, AVG, MAX])
    ]
    return [table for table in tables if len(table.header) > 2]  # those that compare something
