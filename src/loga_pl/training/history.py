"""What a run has achieved so far, over all ranks. Every rank holds the same copy."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from loga_pl.training.run_folder import EPISODE_COLUMNS
from loga_pl.training.scores import WINDOW, TrainingScores
from loga_pl.training.stream import News

SCORE, PEAK, STEPS, ROOMS = map(EPISODE_COLUMNS.index, ("score", "max_score", "steps", "rooms"))


@dataclass
class History:
    updates: int = 0
    env_steps: int = 0
    seconds: float = 0.0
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

    def _score(self, rows: Sequence[tuple[Any, ...]]) -> None:
        if rows:
            self._scores.update([row[SCORE] for row in rows], [row[PEAK] for row in rows])

    def scores(self) -> dict[str, Any]:
        if not self.episodes:
            return {"final_score": None, "max_score": None}
        return {name: value.item() for name, value in self._scores.compute().items()}

    def measure(self, name: str, total: float, count: int) -> None:
        old_total, old_count = self.pending.get(name, (0.0, 0))
        self.pending[name] = (old_total + total, old_count + count)

    def diverged(self) -> bool:
        return not all(math.isfinite(total) for total, _ in self.pending.values())

    def add(self, ranks: Sequence[News]) -> list[tuple[Any, ...]]:
        """Take in each rank's news, and return the new rows of episodes.csv.

        Rows go by update, rank and game, so they do not depend on how often news is gathered.
        """
        ended = defaultdict(list)
        for rank, news in enumerate(ranks):
            for batch, game, episode in news.episodes:
                ended[batch].append((rank, game, episode))
            for name, total in news.sums.items():
                self.measure(f"train/{name}", total, news.transitions)
        first = len(self.episodes)
        for batch, steps in enumerate(zip(*(news.steps for news in ranks), strict=True)):
            self.updates += 1
            self.env_steps += sum(steps)
            for rank, game, episode in ended[batch]:
                when = (len(self.episodes) + 1, self.updates, self.env_steps)
                self.episodes.append((*when, rank, game, *episode[:-1]))
                if not self.transcript or episode.score > self.transcript[-1][2]:
                    self.transcript, self.transcript_shown = episode.transcript, False
        rows = self.episodes[first:]
        self._score(rows)
        return rows

    def curve_row(self) -> list[tuple[Any, ...]]:
        """The present as a row of curve.csv, if an episode has ended and it has no row yet."""
        if not self.episodes or (self.curve and self.curve[-1][0] == self.updates):
            return []
        return [(self.updates, self.env_steps, round(self.seconds, 1), *self.scores().values())]

    def point(self) -> Mapping[str, float]:
        """Close a point of the curves, and return its figures by their names in TensorBoard."""
        figures = {name: total / count for name, (total, count) in self.pending.items() if count}
        updates, env_steps, seconds = self.last_point
        elapsed = self.seconds - seconds
        figures |= {
            "train/env_steps": self.env_steps,
            "speed/env_steps_per_second": (self.env_steps - env_steps) / elapsed,
            "speed/updates_per_second": (self.updates - updates) / elapsed,
            "finder/hit_rate": self.counts["hits"] / max(1, self.counts["calls"]),
            "faults/emulator": self.counts["faults"],
            "faults/actors_replaced": self.counts["replaced"],
        }
        if recent := self.episodes[-WINDOW:]:
            figures |= {f"train/{name}": value for name, value in self.scores().items()}
            figures["train/rooms"] = fmean(row[ROOMS] for row in recent)
            figures["train/episode_steps"] = fmean(row[STEPS] for row in recent)
        self.curve += self.curve_row()
        self.pending, self.last_point = {}, (self.updates, self.env_steps, self.seconds)
        return figures
