"""Learning curves: a panel for each game or rival, a line for each agent."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from loga_pl.analysis.records import Experiment, Run
from loga_pl.analysis.scores import PAPER_AGENTS, PAPER_GAMES, in_order, published

# The column of curve.csv, its divisor and its label.
X_AXES = {
    "steps": ("env_steps", 1000, "Game steps (thousands)"),
    "minutes": ("seconds", 60, "Minutes"),
}
_STYLE: Any = {"text.parse_math": False, "pdf.fonttype": 42, "axes.spines.top": False}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", "-.")


def seed_curves(
    runs: Sequence[Run], column: str, figure: str = "final_score"
) -> tuple[np.ndarray, np.ndarray]:
    """x [points] and each run's score there, [runs, points], over the span that all runs cover."""
    start = max(run.curve[column][0] for run in runs)
    x = np.linspace(start, max(start, min(run.curve[column][-1] for run in runs)), 200)
    return x, np.array([np.interp(x, run.curve[column], run.curve[figure]) for run in runs])


def _panel(axes: Axes, experiment: Experiment, game: str, keys: Sequence[Line2D], by: str) -> None:
    column, divisor, label = X_AXES[by]
    for key in keys:
        agent, colour = str(key.get_label()), key.get_color()
        if runs := experiment.counted(game, agent):
            x, scores = seed_curves(
                runs, column, "max_score" if experiment.explores else "final_score"
            )
            marker = "o" if x[0] == x[-1] else ""
            axes.plot(x / divisor, scores.mean(0), c=colour, ls=key.get_linestyle(), marker=marker)
            axes.fill_between(x / divisor, scores.min(0), scores.max(0), fc=colour, alpha=0.15)
    if (paper := published().get((game, "log"))) and paper[0] is not None:
        axes.axhline(paper[0], color="grey", linestyle=":")
    axes.set(xlabel=label, xlim=(0, None))
    axes.spines["right"].set_visible(False)
    axes.grid(alpha=0.2)


def panels(games: Sequence[str], agents: Sequence[str]) -> list[tuple[str, str, Sequence[str]]]:
    """Each panel's title, game and agents. A crowd in one game is drawn as pairs with its first."""
    if len(games) == 1 and len(agents) > len(_COLOURS):
        return [(f"{games[0]}: {other}", games[0], (agents[0], other)) for other in agents[1:]]
    return [(game, game, agents) for game in games]


def draw_curves(experiment: Experiment, by: str, stem: Path) -> None:
    """Write `stem`.png and .pdf. Lines are means over seeds, and bands their range."""
    games = in_order({run.game for run in experiment.runs if run.counts}, PAPER_GAMES)
    agents = in_order(experiment.agents, ("log", *PAPER_AGENTS))
    layout = panels(games, agents)
    paired = len(layout) > len(games)
    styles = {
        agent: (_COLOURS[min(i, 1)], "-") if paired else (_COLOURS[i % 7], _DASHES[i // 7 % 3])
        for i, agent in enumerate(agents)
    }
    keys = {name: Line2D([], [], label=name, c=c, ls=ls) for name, (c, ls) in styles.items()}
    legend = list(keys.values())
    if paired:
        legend[1:] = [Line2D([], [], label="the agent in the title", c=_COLOURS[1])]
    if set(games) & set(PAPER_GAMES):
        legend.append(Line2D([], [], label="log (paper), at its end", color="grey", linestyle=":"))
    columns = min(3, len(layout))
    rows = math.ceil(len(layout) / columns)
    with matplotlib.rc_context(_STYLE):
        figure = Figure((max(6, 3.6 * columns), 2.8 * rows + 0.9), layout="constrained")
        for i, (title, game, drawn) in enumerate(layout):
            scale = figure.axes[0] if paired and i else None
            axes = figure.add_subplot(rows, columns, i + 1, title=title, sharey=scale)
            _panel(axes, experiment, game, [keys[agent] for agent in drawn], by)
            if i % columns == 0:
                axes.set_ylabel(
                    "Highest score so far" if experiment.explores else "Score, last 100 episodes"
                )
        figure.legend(handles=legend, loc="outside lower center", ncols=2 + columns, frameon=False)
        figure.savefig(stem.with_suffix(".png"), dpi=150)
        figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
