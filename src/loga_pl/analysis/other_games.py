"""Validation on games that the runs did not train on."""

from statistics import fmean, stdev
from typing import Any

from loga_pl.analysis.experiments import Experiment
from loga_pl.analysis.statistics import estimate
from loga_pl.tables import NOTES, Table


def _scores(experiment: Experiment) -> list[tuple[str, str, str, list[float]]]:
    """The game, the games of training, the agent, and a score for each seed."""
    found: dict[tuple[str, str, str], dict[int, float]] = {}
    for run in experiment.counted:
        trained = "; ".join(experiment.protocol.get("games", [run.game]))
        for game, score in run.other_games.items():
            found.setdefault((game, trained, run.agent), {})[run.seed] = score
    return [(*row, [seeds[s] for s in sorted(seeds)]) for row, seeds in sorted(found.items())]


def other_games_tables(experiment: Experiment) -> list[Table]:
    rows = [
        [
            *(game, trained, agent, str(len(scores))),
            f"{fmean(scores):.2f}" + (f" ± {stdev(scores):.2f}" if scores[1:] else ""),
            "in-sample" * experiment.in_sample(game),
        ]
        for game, trained, agent, scores in _scores(experiment)
    ]
    header = ["Game", "Trained on", "Agent", "Seeds", "Validation", NOTES]
    return [Table("Games that the runs did not train on", header, rows, labels=3)] * bool(rows)


def other_games_rows(experiment: Experiment) -> list[dict[str, Any]]:
    """By the columns of report.csv."""
    ends = ("validation", "validation_low", "validation_high")
    return [
        {
            **experiment.protocol,
            **{"game": game, "trained_on": trained, "agent": agent, "seeds": len(scores)},
            **dict(zip(ends, estimate([scores]), strict=True)),
            "validation_std": stdev(scores) if scores[1:] else None,
            "in_sample": experiment.in_sample(game),
        }
        for game, trained, agent, scores in _scores(experiment)
    ]
