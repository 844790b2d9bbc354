"""Learning curves in one metric: a panel for each game or rival, a line for each agent."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec
from matplotlib.lines import Line2D

from loga_pl.analysis.captions import pooled, protocol_text
from loga_pl.analysis.cells import Cell, rows_of
from loga_pl.analysis.experiments import Experiment
from loga_pl.analysis.metrics import WINDOW
from loga_pl.analysis.published import PAPER_AGENTS, PAPER_GAMES, PAPER_STEPS, in_order
from loga_pl.analysis.wording import agent_notes, game_notes, noted
from loga_pl.tables import printable

# The column of curve.csv, its divisor and its label.
X_AXES = {
    "steps": ("env_steps", 1000, "Game steps (thousands)"),
    "minutes": ("seconds", 60, "Minutes"),
}
_STYLE: Any = {
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", "-.")
_LETTERS_AN_INCH = 13


def _draw(axes: Axes, cell: Cell, by: str, style: Mapping[str, Any]) -> None:
    """Our curve and the paper's level come from one cell, so they are in one metric."""
    column, divisor, _ = X_AXES[by]
    if (curves := cell.curves(column)) is None:
        return
    x, scores = curves
    axes.plot(x / divisor, scores.mean(0), marker="o" if x[0] == x[-1] else "", **style)
    axes.fill_between(x / divisor, scores.min(0), scores.max(0), fc=style["color"], alpha=0.15)
    if cell.paper is not None:
        axes.axhline(cell.paper, color=style["color"], linestyle=":")
    axes.set_ylabel(cell.metric.label)


def panels(games: Sequence[str], agents: Sequence[str]) -> list[tuple[str, Sequence[str]]]:
    """Each panel's game and agents. A crowd in one game is drawn as pairs with its first."""
    if len(games) == 1 and len(agents) > len(_COLOURS):
        return [(games[0], (agents[0], other)) for other in agents[1:]]
    return [(game, agents) for game in games]


def _heading(experiment: Experiment) -> list[str]:
    """A figure is often shown without its report, so it says what it measures."""
    metric, runs = experiment.drawn_by, experiment.counted
    lines = [
        f"{metric.label}, the {metric.meaning}: mean and range of the seeds.",
        protocol_text(experiment),
    ]
    fewest = min(cell.episodes or WINDOW for (cell,) in rows_of(experiment, [metric]))
    if fewest < WINDOW:
        lines.append(f"Some runs finished fewer episodes than that: as few as {fewest}.")
    if any(run.stopped for run in runs):
        lines.append("Some runs stopped early, and a line ends with its shortest run.")
    if unlike := pooled(experiment):
        lines.append(f"Pools runs that differ in {' and '.join(unlike)}.")
    return lines


def _label(cell: Cell) -> str:
    return printable(noted(cell.agent, agent_notes(cell)))


def _page(
    width: float, rows: int, columns: int, heading: list[str], title_lines: int, legend_lines: int
) -> tuple[Figure, GridSpec]:
    """In inches. With many games, matplotlib's own layout took most of a report's time."""
    panel, left, below, line = 2.1, 0.7, 0.55, 0.2
    above, gap = 0.1 + line * title_lines, 0.1
    top, bottom = 0.2 + line * len(heading), 0.15 + line * legend_lines
    height = top + rows * (above + panel + below) + bottom
    figure = Figure((width, height))
    figure.suptitle("\n".join(heading), fontsize="medium", y=1 - gap / height)
    across = (width - gap) / columns - left - gap
    edges = {"left": left / width, "right": 1 - 2 * gap / width}
    edges |= {"top": 1 - (top + above) / height, "bottom": (bottom + below) / height}
    spaces = {"wspace": (left + gap) / across, "hspace": (above + below) / panel}
    return figure, figure.add_gridspec(rows, columns, **edges, **spaces)


def draw_curves(experiment: Experiment, by: str, stem: Path) -> None:
    """Write `stem`.png and .pdf."""
    metric = experiment.drawn_by
    games = in_order({run.game for run in experiment.counted}, PAPER_GAMES)
    agents = in_order({run.agent for run in experiment.counted}, ("log", *PAPER_AGENTS))
    layout = [
        [Cell(experiment, metric, agent, game) for agent in drawn]
        for game, drawn in panels(games, agents)
    ]
    paired = len(layout) > len(games)
    styles: dict[str, dict[str, Any]] = {
        agent: {"color": _COLOURS[min(i, 1)]}
        if paired
        else {"color": _COLOURS[i % 7], "linestyle": _DASHES[i // 7 % 3]}
        for i, agent in enumerate(agents)
    }
    keys = {_label(Cell(experiment, metric, a, None)): Line2D([], [], **styles[a]) for a in agents}
    if paired:
        first, (_, other), *_ = keys.items()
        keys = dict([first, ("the agent in the title", other)])
    if compared := [cell for cells in layout for cell in cells if cell.paper is not None]:
        known = all(cell.paper_steps for cell in compared)
        label = f"the paper's {metric.label}" + f", after {PAPER_STEPS:,} steps" * known
        keys[label] = Line2D([], [], color=_COLOURS[0] if len(agents) == 1 else "grey", ls=":")
    columns = min(3, len(layout))
    rows, width = math.ceil(len(layout) / columns), max(7, 3.6 * columns)
    heading = [
        part
        for line in _heading(experiment)
        for part in textwrap.wrap(printable(line), int(width * _LETTERS_AN_INCH))
    ]
    with matplotlib.rc_context(_STYLE):
        legend_lines = math.ceil(len(keys) / (1 + columns))
        figure, grid = _page(width, rows, columns, heading, 1 + paired, legend_lines)
        for i, cells in enumerate(layout):
            title = printable(noted(cells[0].name, game_notes(cells[0])))
            axes = figure.add_subplot(grid[i], sharey=figure.axes[0] if paired and i else None)
            for cell in cells:
                _draw(axes, cell, by, styles[cell.agent])
            axes.update_datalim([(0, 0)])  # an axis that starts higher would swell small gaps
            axes.autoscale_view()
            axes.set_title(f"{title}\n{_label(cells[1])}" if paired else title)
            axes.set(xlabel=X_AXES[by][2], xlim=(0, None))
            axes.grid(alpha=0.2)
        figure.legend(keys.values(), keys, loc="lower center", ncols=1 + columns, frameon=False)
        figure.savefig(stem.with_suffix(".png"), dpi=150)
        figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
