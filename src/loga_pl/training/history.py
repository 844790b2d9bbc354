"""What a run has achieved so far, over all ranks. Every rank holds the same copy."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from loga_pl.training.collector import Statistics
from loga_pl.training.run_files import EPISODE_COLUMNS
from loga_pl.training.scores import WINDOW, TrainingScores

SCORE, PEAK, STEPS, ROOMS, END = map(
    EPISODE_COLUMNS.index, ("score", "max_score", "steps", "rooms", "end")
)


@dataclass
class History:
    updates: int = 0
    env_steps: int = 0
    seconds: float = 0.0
    peak_memory: int = 0  # the most of any learner's process, in MiB
    episodes: list[tuple[Any, ...]] = field(default_factory=list)  # the rows of episodes.csv
    curve: list[tuple[Any, ...]] = field(default_factory=list)  # those of curve.csv, unthinned
    transcript: list[tuple[str, str, int]] = field(default_factory=list)  # of the best episode
    transcript_shown: bool = True
    validations: dict[int, dict[str, float]] = field(default_factory=dict)  # by update
    counts: dict[str, int] = field(default_factory=dict)  # the finders' and the pools', to date
    # Each measure's sum and count since the last point of the curves.
    pending: dict[str, tuple[float, int]] = field(default_factory=dict)
    last_point: tuple[int, int, float] = (0, 0, 0.0)  # updates, env_steps, seconds

    def __post_init__(self) -> None:
        self._scores = TrainingScores()
        self._score(self.episodes)
        self._standing = [0]  # the scores of the games in progress

    def _score(self, rows: Sequence[tuple[Any, ...]]) -> None:
        if rows:
            self._scores.update([row[SCORE] for row in rows], [row[PEAK] for row in rows])

    def scores(self) -> dict[str, Any]:
        if not self.episodes:
            return {"final_score": None, "max_score": None}
        return {name: value.item() for name, value in self._scores.compute().items()}

    def score_figures(self) -> dict[str, float]:
        """Callbacks fail without them, so until an episode ends they are of those in progress."""
        if self.episodes:
            return {f"train/{name}": value for name, value in self.scores().items()}
        return {"train/final_score": fmean(self._standing), "train/max_score": max(self._standing)}

    def has_restarts(self) -> bool:
        return any(row[END] == "restart" for row in self.episodes)

    def measure(self, name: str, total: float, count: int) -> None:
        old_total, old_count = self.pending.get(name, (0.0, 0))
        self.pending[name] = (old_total + total, old_count + count)

    def diverged(self) -> bool:
        return not all(math.isfinite(total) for total, _ in self.pending.values())

    def add(self, ranks: Sequence[Statistics]) -> None:
        """Episodes go by update, rank and game, so not by how often statistics are gathered."""
        self._standing = [score for each in ranks for score in each.scores]
        if not ranks[0].steps:
            return
        totals: Counter[str] = Counter()
        ended = defaultdict(list)
        for rank, each in enumerate(ranks):
            for batch, game, episode in each.episodes:
                ended[batch].append((rank, game, episode))
            totals.update(each.counts)
            for name, total in each.sums.items():
                self.measure(f"train/{name}", total, each.transitions)
        self.counts, first = dict(totals), len(self.episodes)
        for batch, steps in enumerate(zip(*(each.steps for each in ranks), strict=True)):
            self.updates += 1
            self.env_steps += sum(steps)
            for rank, game, episode in ended[batch]:
                when = (len(self.episodes) + 1, self.updates, self.env_steps)
                self.episodes.append((*when, rank, game, *episode[:-1]))
                if not self.transcript or episode.score > self.transcript[-1][2]:
                    self.transcript, self.transcript_shown = episode.transcript, False
        self._score(self.episodes[first:])

    def curve_so_far(self) -> list[tuple[Any, ...]]:
        """The rows of curve.csv, with one for the present once an episode has ended."""
        if not self.episodes or (self.curve and self.curve[-1][0] == self.updates):
            return self.curve
        now = (self.updates, self.env_steps, round(self.seconds, 1), *self.scores().values())
        return [*self.curve, now]

    def figures(self) -> dict[str, float]:
        """The present, with means since the last point, by the names that loggers show."""
        figures = {name: total / count for name, (total, count) in self.pending.items() if count}
        updates, env_steps, seconds = self.last_point
        figures["train/env_steps"] = self.env_steps
        if self.counts and self.updates > updates:
            elapsed = self.seconds - seconds
            figures |= {
                "speed/env_steps_per_second": (self.env_steps - env_steps) / elapsed,
                "speed/updates_per_second": (self.updates - updates) / elapsed,
                "finder/hit_rate": self.counts["hits"] / max(1, self.counts["calls"]),
                "faults/emulator": self.counts["faults"],
                "faults/actors_replaced": self.counts["replaced"],
            }
        if recent := self.episodes[-WINDOW:]:
            figures |= self.score_figures()
            figures["train/rooms"] = fmean(row[ROOMS] for row in recent)
            figures["train/episode_steps"] = fmean(row[STEPS] for row in recent)
        return figures

    def point(self) -> dict[str, float]:
        """Close a point of the curves, and return its figures."""
        figures, self.curve = self.figures(), self.curve_so_far()
        self.pending, self.last_point = {}, (self.updates, self.env_steps, self.seconds)
        return figures
