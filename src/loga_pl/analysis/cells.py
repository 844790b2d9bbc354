"""One agent's scores in one metric, with the published figure that may stand beside them.

Tables, curves and leads get their numbers only from a `Cell`, and the paper's from the same one. So
a score cannot be set against another metric, or against the paper's under another protocol.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from loga_pl.analysis.experiments import Experiment
from loga_pl.analysis.metrics import AVG, WINDOW, Metric
from loga_pl.analysis.published import (
    BASELINES,
    NORMALISED,
    PAPER_MAXIMA,
    PAPER_STEPS,
    departures,
    published,
    row_of,
)
from loga_pl.analysis.records import Run, folders
from loga_pl.analysis.statistics import Estimate, difference, estimate, interquartile_mean

CURVE_POINTS = 200


class Lead(NamedTuple):
    ours: Estimate
    paper: float | None
    rival: "Cell"


@dataclass(frozen=True)
class Cell:
    experiment: Experiment
    metric: Metric
    agent: str
    game: str | None  # None for the normalised score over all the experiment's games

    @property
    def name(self) -> str:
        return NORMALISED if self.game is None else self.game

    @cached_property
    def games(self) -> list[str]:
        return self.experiment.games if self.game is None else [self.game]

    @cached_property
    def started(self) -> list[Run]:
        return [r for r in self.experiment.runs if r.agent == self.agent and r.game in self.games]

    @cached_property
    def runs(self) -> list[Run]:
        return [run for run in self.started if run.counts and self.metric in run.scores]

    @cached_property
    def _scores(self) -> list[dict[int, float]]:
        """[games]{seed: score}, or nothing unless every game has a score."""
        games: dict[str, dict[int, float]] = {game: {} for game in self.games}
        for run in self.runs:
            if (scale := run.game_max_score if self.game is None else 1) > 0:
                games[run.game][run.seed] = run.scores[self.metric] / scale
        return list(games.values()) if all(games.values()) else []

    @property
    def _samples(self) -> list[list[float]]:
        return [list(seeds.values()) for seeds in self._scores]

    @property
    def seeds(self) -> int:
        """Over several games, the fewest in any."""
        return min(map(len, self._scores), default=0)

    @property
    def left_out(self) -> int:
        return folders(run for run in self.started if run not in self.runs)

    @property
    def stopped(self) -> list[Run]:
        return [run for run in self.runs if run.stopped]

    @property
    def episodes(self) -> int | None:
        """The fewest episodes behind any run's Avg."""
        counts = [min(run.episodes, WINDOW) for run in self.runs if run.episodes is not None]
        return min(counts, default=None) if self.metric == AVG else None

    @property
    def oracle(self) -> bool:
        return any(run.oracle for run in self.started)

    @property
    def in_sample(self) -> list[str]:
        return [game for game in self.games if self.experiment.in_sample(game)]

    @cached_property
    def mean(self) -> Estimate | None:
        return estimate(self._samples) if self._scores else None

    @cached_property
    def iqm(self) -> Estimate | None:
        return estimate(self._samples, interquartile_mean) if self._scores else None

    @property
    def std(self) -> float | None:
        """The sample standard deviation of each seed's mean over games, if all have those seeds."""
        if self.seeds < 2 or any(s.keys() != self._scores[0].keys() for s in self._scores):
            return None
        return stdev(fmean(game[seed] for game in self._scores) for seed in self._scores[0])

    @property
    def paper(self) -> float | None:
        """The published figure, if we have a score too, and on the paper's task."""
        if not self._scores or departures(self.experiment.protocol, self.agent):
            return None
        if any(run.game_max_score != PAPER_MAXIMA.get(run.game) for run in self.runs):
            return None  # a story of the user's may share a name with one of the paper's
        if self.game is not None or set(self.games) == set(PAPER_MAXIMA):
            return published(self.metric, self.name, self.agent)
        found = {game: published(self.metric, game, self.agent) for game in self.games}
        shares = [value / PAPER_MAXIMA[game] for game, value in found.items() if value is not None]
        return fmean(shares) if len(shares) == len(found) else None

    @property
    def paper_steps(self) -> int | None:
        """The budget behind that figure, where the paper states it."""
        return None if self.paper is None or self.agent in BASELINES else PAPER_STEPS

    def lead_over(self, agent: str) -> Lead | None:
        """In one game. None unless both agents have a score."""
        rival = replace(self, agent=agent)
        if not (self._samples and rival._samples):
            return None
        (ours,), (theirs,) = self._samples, rival._samples
        paper = None
        if (
            self.paper is not None
            and rival.paper is not None
            and row_of(agent) != row_of(self.agent)
        ):
            paper = self.paper - rival.paper
        return Lead(difference(ours, theirs), paper, rival)

    def curves(self, column: str) -> tuple[np.ndarray, np.ndarray] | None:
        """x [points] and each run's score there, [runs, points], over the span that all cover."""
        runs = [run for run in self.runs if run.progress[column].size]
        if not runs:
            return None
        start = max(run.progress[column][0] for run in runs)
        end = max(start, min(run.progress[column][-1] for run in runs))
        x = np.linspace(start, end, CURVE_POINTS)
        return x, np.array([np.interp(x, r.progress[column], r.curves[self.metric]) for r in runs])


def rows_of(experiment: Experiment, metrics: Sequence[Metric]) -> list[list[Cell]]:
    """A cell in each metric for each game and agent that was run, then for normalised scores."""
    rows = [
        [Cell(experiment, metric, agent, game) for metric in metrics]
        for game in (*experiment.games, None)
        for agent in experiment.agents
    ]
    return [row for row in rows if {run.game for run in row[0].started} == set(row[0].games)]
