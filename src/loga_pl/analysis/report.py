"""Write a folder's report: Markdown, LaTeX, CSV and figures."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from loga_pl.analysis.comparisons import comparisons
from loga_pl.analysis.curves import X_AXES, draw_curves
from loga_pl.analysis.records import Experiment, group, read_runs, select
from loga_pl.analysis.scores import Scores
from loga_pl.analysis.tables import Table, csv_text, markdown_text
from loga_pl.files import write_atomically

PREFACE = """\
# Report

Avg is `final_score`, the mean of a run's last 100 training episodes; Max is `max_score`, the
highest score seen in training; Validation is `validation_score`, the last weights playing alone.
Each is averaged over seeds. Normalised scores are divided by the game's maximum and averaged over
the games. IQM is the interquartile mean of Avg. Intervals are percentile bootstraps over seeds
within each game; with three seeds they are about the range of the runs, and too narrow. Curves show
the mean and the range of the seeds. † marks a figure that leaves out an unfinished run.

Columns marked (paper) are from *Revisiting the Roles of "Text" in Text Games*, Tables 1 to 3:
800,000 game steps, 100-step episodes, Jericho's valid actions and three runs."""

CSV_HEADER = (
    "experiment,recipe,env_steps,step_limit,action_set,game_seed,game,agent,seeds,left_out,"
    "avg,avg_low,avg_high,iqm,iqm_low,iqm_high,max,validation,validation_low,validation_high,"
    "paper_avg,paper_max"
)


def describe(experiment: Experiment, others: Sequence[Experiment]) -> str:
    """The protocol, and any setting that tells this experiment from others of its recipe."""
    protocol, runs = experiment.protocol, [run for run in experiment.runs if run.counts]
    seed = "standard" if protocol["game_seed"] is None else protocol["game_seed"]
    text = (
        f"Recipe {protocol['recipe']}, {protocol['env_steps']:,} game steps on "
        f"{protocol['devices']} device(s), {protocol['step_limit']}-step episodes, "
        f"{protocol['action_set']} actions, game seed {seed}. Validation plays "
        f"{protocol['validation_episodes']} episodes with "
        f"{'greedy' if protocol['validation_greedy'] else 'sampled'} actions."
    )
    if experiment.explores:
        text += " Its score is Validation, since Avg is a mean of explorations."
    if protocol["changes"]:
        text += f" Changed on a resume: {'; '.join(protocol['changes'])}."
    if runs:
        text += (
            f" {len(runs)} runs, of {fmean(r.seconds for r in runs) / 60:.1f} minutes on average."
        )
    alike = [other.method for other in others if other.protocol == protocol]
    own = [f"{k} {v}" for k, v in experiment.method.items() if any(m.get(k) != v for m in alike)]
    return f"{text} With {', '.join(own)}." if own else text


def _left_out(experiment: Experiment) -> list[Table]:
    budget = experiment.protocol["env_steps"]
    rows = [
        [
            run.folder,
            "no episode ended" if run.finished else "unfinished",
            f"{run.env_steps:,} of {budget:,}",
        ]
        for run in experiment.runs
        if not run.counts
    ]
    rows += [
        [run.folder, f"repeats seed {run.seed}", f"{run.env_steps:,}"] for run in experiment.repeats
    ]
    return [Table("Runs left out", ["Run", "Why", "Game steps"], rows, labels=2)] if rows else []


def _csv_rows(number: int, experiment: Experiment, scores: Scores) -> list[list[Any]]:
    names = ("recipe", "env_steps", "step_limit", "action_set", "game_seed")
    protocol, blank = [experiment.protocol[name] for name in names], (None, None, None)
    return [
        [
            *(number, *protocol, game, agent, cell.seeds, cell.left_out),
            *(*(cell.avg or blank), *(cell.iqm or blank), cell.max, *(cell.validation or blank)),
            *cell.paper,
        ]
        for game, agent, cell in scores.ours()
    ]


def write_report(
    root: Path, out: Path, games: Sequence[str] = (), agents: Sequence[str] = ()
) -> list[Table]:
    """Report on the chosen runs under `root`. Returns each experiment's table of intervals."""
    experiments = group(select(read_runs(root), games, agents))
    (out / "figures").mkdir(parents=True, exist_ok=True)
    markdown, latex = [PREFACE], ["% Needs \\usepackage{booktabs,adjustbox}"]
    rows: list[list[Any]] = [CSV_HEADER.split(",")]
    summaries = []
    for number, experiment in enumerate(experiments, 1):
        scores, caption = Scores(experiment), describe(experiment, experiments)
        *wide, intervals = scores.tables()
        tables = [*wide, intervals, *comparisons(experiment)]
        markdown += [f"## Experiment {number}", markdown_text(caption)]
        markdown += [table.markdown() for table in (*tables, *_left_out(experiment))]
        latex += [table.latex(caption) for table in tables]
        rows += _csv_rows(number, experiment, scores)
        summaries.append(Table(caption, intervals.header, intervals.rows, intervals.labels))
        if any(run.counts for run in experiment.runs):
            markdown.append("### Learning curves")
            for by in X_AXES:
                stem = f"figures/experiment-{number}-by-{by}"
                draw_curves(experiment, by, out / stem)
                markdown.append(f"![Scores by {by}]({stem}.png)")
    write_atomically(out / "report.md", "\n\n".join(markdown) + "\n")
    write_atomically(out / "report.tex", "\n\n".join(latex) + "\n")
    write_atomically(out / "report.csv", csv_text(rows))
    return summaries
