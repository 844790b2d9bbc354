"""report.csv: a row for each game and agent, with every figure unrounded."""

from collections.abc import Sequence
from typing import Any

from loga_pl.analysis.captions import origins, pooled
from loga_pl.analysis.cells import Cell, rows_of
from loga_pl.analysis.experiments import Experiment
from loga_pl.analysis.metrics import AVG, METRICS
from loga_pl.analysis.other_games import other_games_rows
from loga_pl.analysis.records import folders
from loga_pl.analysis.statistics import Estimate
from loga_pl.tables import csv_text

# New columns go last, for readers that count them.
COLUMNS = (
    "experiment", "recipe", "env_steps", "step_limit", "action_set", "game_seed", "game", "agent",
    "seeds", "left_out", "avg", "avg_low", "avg_high", "iqm", "iqm_low", "iqm_high", "max",
    "validation", "validation_low", "validation_high", "paper_avg", "paper_max", "paper_env_steps",
    "max_low", "max_high", "avg_std", "max_std", "validation_std", "avg_episodes", "judged_by",
    "validation_greedy", "stopped_early", "played_min", "played_max", "in_sample", "oracle", "code",
    "accelerator", "story", "pooled", "invalid_limit", "trained_on", "init_from",
)  # fmt: skip


def _estimate(name: str, figure: Estimate | None) -> dict[str, Any]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), figure or (), strict=False))


def _row(cells: Sequence[Cell]) -> dict[str, Any]:
    avg = cells[METRICS.index(AVG)]
    experiment, played = avg.experiment, [run.env_steps for run in avg.runs]
    row = {
        **experiment.protocol,
        **_estimate("iqm", avg.iqm),
        "game": avg.name,
        "agent": avg.agent,
        "trained_on": "; ".join(experiment.protocol.get("games", ())),
        "seeds": avg.seeds,
        "left_out": avg.left_out,
        "paper_env_steps": avg.paper_steps,
        "avg_episodes": avg.episodes,
        "judged_by": experiment.judged_by.column,
        "stopped_early": folders(avg.stopped),
        "played_min": min(played, default=None),
        "played_max": max(played, default=None),
        "in_sample": bool(avg.in_sample),
        "oracle": avg.oracle,
        "code": "; ".join(sorted({run.origin["code"] for run in avg.runs})),
        "accelerator": "; ".join(sorted({run.origin["accelerator"] for run in avg.runs})),
        "story": avg.game and "; ".join(sorted(origins(experiment, "story", avg.game))),
    }
    for cell in cells:
        name = cell.metric.column
        row |= _estimate(name, cell.mean) | {f"{name}_std": cell.std, f"paper_{name}": cell.paper}
    return row


def spreadsheet(experiments: Sequence[Experiment]) -> str:
    rows: list[dict[str, Any]] = []
    for number, experiment in enumerate(experiments, 1):
        shared = {"experiment": number, "pooled": "; ".join(pooled(experiment))}
        own = [*map(_row, rows_of(experiment, METRICS)), *other_games_rows(experiment)]
        rows += [row | shared for row in own]
    return csv_text([COLUMNS, *([row.get(name) for name in COLUMNS] for row in rows)])
