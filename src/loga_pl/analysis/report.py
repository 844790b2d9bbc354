"""Write a folder's report: Markdown, LaTeX, CSV and figures."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from loga_pl.analysis.account_pages import read_pages, write_pages
from loga_pl.analysis.captions import describe
from loga_pl.analysis.comparisons import leads, own_agents
from loga_pl.analysis.curves import X_AXES, draw_curves
from loga_pl.analysis.experiments import Experiment, group
from loga_pl.analysis.metrics import METRICS
from loga_pl.analysis.other_games import other_games_tables
from loga_pl.analysis.records import STOPS, read_runs, select
from loga_pl.analysis.scores import intervals, paper_tables, spreads
from loga_pl.analysis.spreadsheet import spreadsheet
from loga_pl.analysis.table_one import CAPTION, table_one
from loga_pl.files import write_atomically
from loga_pl.tables import Table, markdown_text

_METRIC_TERMS = "\n".join(f"| {m.label} | `{m.field}`, the {m.meaning}. |" for m in METRICS)
PREFACE = f"""\
# Report

| Term | Meaning |
| --- | --- |
{_METRIC_TERMS}
| normalised | Each score divided by its game's maximum, then averaged over the games. |
| IQM | The interquartile mean: the mean of the middle half of the runs. |
| 95% intervals | Percentile bootstraps over seeds within each game. With three seeds they are \
about the range of the runs, and too narrow. |
| in-sample | The game was used to choose the settings, so the score may flatter them. |
| oracle | The agent was given the game's hidden state. |
| (paper) | The same metric in *Revisiting the Roles of "Text" in Text Games*, Tables 1 to 3. |"""

_OUR_FIGURE = re.compile(rf"experiment-\d+-by-({'|'.join(X_AXES)})\.(png|pdf)")


def _short_runs(experiment: Experiment) -> list[Table]:
    """Runs that count though they stopped early, and those that do not count."""
    budget = experiment.protocol["env_steps"]
    of_budget = "" if budget is None else f" of {budget:,}"
    left_out = [
        (run, "no episode ended" if run.ended else "unfinished")
        for run in experiment.runs
        if not run.counts
    ]
    lists = {
        "Runs stopped early, and counted": [
            (run, STOPS[run.ended]) for run in experiment.counted if run.ended in STOPS
        ],
        "Runs left out": left_out + [(r, f"repeats seed {r.seed}") for r in experiment.repeats],
    }
    tables = []
    for title, runs in lists.items():
        # A folder has a `Run` for each of its games.
        rows = {run.folder: [run.folder, why, f"{run.env_steps:,}{of_budget}"] for run, why in runs}
        tables += [Table(title, ["Run", "Why", "Game steps"], [*rows.values()], 2)] * bool(rows)
    return tables


@dataclass
class Section:
    """One experiment's part of a report."""

    number: int
    experiment: Experiment
    caption: list[str]
    scores: list[Table]  # the first sums them up
    details: list[Table]

    @property
    def figures(self) -> dict[str, str]:
        """Each figure's path, less its suffix, by its x axis."""
        axes = X_AXES if self.experiment.counted else ()
        return {by: f"figures/experiment-{self.number}-by-{by}" for by in axes}

    def markdown(self) -> list[str]:
        label = self.experiment.drawn_by.label
        curves = [f"![{label} by {by}]({stem}.png)" for by, stem in self.figures.items()]
        return [
            f"## Experiment {self.number}",
            "\n".join(f"- {markdown_text(line)}" for line in self.caption),
            *(table.markdown() for table in (*self.scores, *self.details)),
            *(["### Learning curves", *curves] if curves else []),
        ]


class Report:
    """On the chosen runs under `root`. `pool` is as for `group`."""

    def __init__(
        self,
        root: Path,
        games: Sequence[str] = (),
        agents: Sequence[str] = (),
        pool: Collection[str] = (),
    ) -> None:
        runs, self.unreadable = read_runs(root)
        experiments = group(select(runs, games, agents), pool)
        self.pages, damaged = read_pages(root, [run for each in experiments for run in each.runs])
        self.unreadable += damaged
        self.table_one = table_one(experiments)
        self.sections = [
            Section(
                number,
                experiment,
                describe(experiment, experiments),
                [
                    *(spreads(experiment), *leads(experiment), *other_games_tables(experiment)),
                    *(*paper_tables(experiment), intervals(experiment)),
                ],
                [*own_agents(experiment), *_short_runs(experiment)],
            )
            for number, experiment in enumerate(experiments, 1)
        ]

    def markdown(self) -> str:
        parts = [PREFACE]
        if rows := [list(run) for run in self.unreadable]:
            parts.append(Table("Unreadable runs, left out", ["Run", "Why"], rows, 2).markdown())
        if self.table_one:
            parts += ["## Across experiments", CAPTION, *(t.markdown() for t in self.table_one)]
        parts += [part for section in self.sections for part in section.markdown()]
        if self.pages:
            parts += ["## What each run's episodes do", "\n".join(p.entry for p in self.pages)]
        return "\n\n".join(parts) + "\n"

    def latex(self) -> str:
        tables = [table.latex(CAPTION) for table in self.table_one]
        tables += [t.latex(" ".join(s.caption)) for s in self.sections for t in s.scores]
        return "\n\n".join(["% Needs \\usepackage{booktabs,adjustbox}", *tables]) + "\n"

    def csv(self) -> str:
        return spreadsheet([section.experiment for section in self.sections])

    def write(self, out: Path) -> None:
        (out / "figures").mkdir(parents=True, exist_ok=True)
        # An earlier report's figure would pass for that of whichever experiment has its number now.
        for file in (out / "figures").iterdir():
            if _OUR_FIGURE.fullmatch(file.name):
                file.unlink()
        for section in self.sections:
            for by, stem in section.figures.items():
                draw_curves(section.experiment, by, out / stem)
        write_pages(self.pages, out)
        write_atomically(out / "report.md", self.markdown())
        write_atomically(out / "report.tex", self.latex())
        write_atomically(out / "report.csv", self.csv())
