"""What a run has achieved so far, over all ranks. Every rank holds the same copy."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, field, fields
from statistics import fmean
from typing import Any

from loga_pl.accounts.account import Account, account_of
from loga_pl.accounts.ledger import Ledger
from loga_pl.envs.experience import Episode
from loga_pl.games.catalog import Story
from loga_pl.training.collector import Statistics
from loga_pl.training.run_files import CURVE_COLUMNS, EPISODE_COLUMNS
from loga_pl.training.scores import WINDOW, TrainingScores, overall

SCORE, PEAK, STEPS, ROOMS, END, STORY = map(
    EPISODE_COLUMNS.index, ("score", "max_score", "steps", "rooms", "end", "game")
)
ENV_STEPS = EPISODE_COLUMNS.index("env_steps")
SCORES = ("final_score", "max_score")


@dataclass
class History:
    """A story is known by its place in `stories`."""

    played: InitVar[Sequence[Story]]
    limit: InitVar[int]  # of an episode's steps
    updates: int = 0
    env_steps: int = 0
    story_steps: dict[int, int] = field(default_factory=dict)
    seconds: float = 0.0
    peak_memory: int = 0  # the most of any learner's process, in MiB
    episodes: list[tuple[Any, ...]] = field(default_factory=list)  # the rows of episodes.csv
    # Further rows, of the episodes that closed the run. It forgets them if it goes on.
    closing: list[tuple[Any, ...]] = field(default_factory=list)
    curve: list[tuple[Any, ...]] = field(default_factory=list)  # those of curve.csv, unthinned
    # Of each story's best episode.
    transcripts: dict[int, list[tuple[str, str, int]]] = field(default_factory=dict)
    unshown: list[int] = field(default_factory=list)  # those of them that no logger has had
    ledgers: dict[int, Ledger] = field(default_factory=dict)
    validations: dict[int, dict[str, float]] = field(default_factory=dict)  # by update
    counts: dict[str, int] = field(default_factory=dict)  # the finders' and the pools', to date
    # Each measure's sum and count since the last point of the curves.
    pending: dict[str, tuple[float, int]] = field(default_factory=dict)
    last_point: tuple[int, int, float] = (0, 0, 0.0)  # updates, env_steps, seconds

    def __post_init__(self, played: Sequence[Story], limit: int) -> None:
        self.stories, self._step_limit = played, limit
        self._scores: dict[int, TrainingScores] = {}
        self._score(self.episodes)
        self._standing: dict[int, list[int]] = {}  # the scores of the games in progress

    def state_dict(self) -> dict[str, Any]:
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        return state | {"ledgers": {story: vars(each) for story, each in self.ledgers.items()}}

    def restored(self, state: Mapping[str, Any]) -> "History":
        """Another, of the same stories."""
        ledgers = {story: Ledger(**each) for story, each in state["ledgers"].items()}
        return History(self.stories, self._step_limit, **{**state, "ledgers": ledgers})

    def _score(self, rows: Sequence[tuple[Any, ...]]) -> None:
        for story in {row[STORY] for row in rows}:
            if story not in self._scores:
                self._scores[story] = TrainingScores()
            own = [row for row in rows if row[STORY] == story]
            self._scores[story].update([row[SCORE] for row in own], [row[PEAK] for row in own])

    def scores_of(self, story: int) -> dict[str, Any]:
        scores = dict.fromkeys(SCORES)
        if story in self._scores:
            scores = {name: value.item() for name, value in self._scores[story].compute().items()}
        if self.closing:  # only a run on one story has any
            peaks = [scores["max_score"], *(row[PEAK] for row in self.closing)]
            scores["max_score"] = max(peak for peak in peaks if peak is not None)
            scores["final_score"] = fmean(row[SCORE] for row in self.closing[-WINDOW:])
        return scores

    def close(self, episodes: Sequence[Episode], steps_before: int) -> None:
        steps, self.closing = self.env_steps + steps_before, []
        for number, episode in enumerate(episodes, len(self.episodes) + 1):
            steps += episode.steps
            self.closing.append((number, self.updates, steps, 0, 0, *episode[:5], 0))

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        return self.episodes + self.closing

    @property
    def is_scored(self) -> bool:
        """Whether an episode of each story has ended."""
        return len(self._scores) == len(self.stories) or bool(self.closing)

    def scores(self) -> dict[str, Any]:
        """Of the one story, or normalised over several."""
        if not self.is_scored:
            return dict.fromkeys(SCORES)
        return self._overall([*map(self.scores_of, range(len(self.stories)))])

    def _overall(self, each: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        return {name: overall([own[name] for own in each], self.stories) for name in SCORES}

    def _by_story(self, each: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        named = zip(self.stories, each, strict=True) if len(each) > 1 else ()
        return {f"{name}/{story.name}": own[name] for story, own in named for name in SCORES}

    def score_figures(self) -> dict[str, float]:
        """Callbacks fail without them, so until an episode ends they are of those in progress."""
        each = []
        for story in range(len(self.stories)):
            standing = self._standing.get(story, [0])
            so_far = dict(zip(SCORES, (fmean(standing), max(standing)), strict=True))
            each.append(self.scores_of(story) if story in self._scores or self.closing else so_far)
        figures = self._overall(each) | self._by_story(each)
        return {f"train/{name}": value for name, value in figures.items()}

    def has_restarts(self) -> bool:
        return any(row[END] == "restart" for row in self.episodes)

    def accounts(self) -> dict[str, Account]:
        """By each story's name, once an episode of it has ended."""
        return {self.stories[i].name: account_of(self.ledgers[i]) for i in sorted(self.ledgers)}

    def measure(self, name: str, total: float, count: int) -> None:
        old_total, old_count = self.pending.get(name, (0.0, 0))
        self.pending[name] = (old_total + total, old_count + count)

    def diverged(self) -> bool:
        return not all(math.isfinite(total) for total, _ in self.pending.values())

    def add(self, ranks: Sequence[Statistics]) -> None:
        """Episodes go by update, rank and game, so not by how often statistics are gathered."""
        self._standing = {}
        for each in ranks:
            for story, score in zip(each.stories, each.scores, strict=True):
                self._standing.setdefault(story, []).append(score)
        if not ranks[0].steps:
            return
        totals, steps_by_story = Counter[str](), Counter(self.story_steps)
        ended = defaultdict(list)
        for rank, each in enumerate(ranks):
            for batch, game, episode in each.episodes:
                ended[batch].append((rank, game, each.stories[game], episode))
            totals.update(each.counts)
            steps_by_story.update(each.story_steps)
            for name, total in each.sums.items():
                self.measure(f"train/{name}", total, each.transitions)
        self.counts, self.story_steps = dict(totals), dict(steps_by_story)
        first = len(self.episodes)
        for batch, steps in enumerate(zip(*(each.steps for each in ranks), strict=True)):
            self.updates += 1
            self.env_steps += sum(steps)
            for ending in ended[batch]:
                self._add_episode(*ending)
        self._score(self.episodes[first:])

    def _add_episode(self, rank: int, game: int, story: int, episode: Episode) -> None:
        when = (len(self.episodes) + 1, self.updates, self.env_steps)
        self.episodes.append((*when, rank, game, *episode[:5], story))
        if episode.places.keys() >= {*episode.locations}:  # Or else it began before format 5.
            self.ledgers.setdefault(story, Ledger(self._step_limit)).add(episode, self.env_steps)
        if story not in self.transcripts or episode.score > self.transcripts[story][-1][2]:
            self.transcripts[story] = episode.transcript
            self.unshown = sorted({*self.unshown, story})

    def take_new_transcripts(self) -> dict[str, list[tuple[str, str, int]]]:
        """By each story's name."""
        new, self.unshown = self.unshown, []
        return {self.stories[story].name: self.transcripts[story] for story in new}

    def curve_so_far(self) -> list[tuple[Any, ...]]:
        """The rows of curve.csv, with one for the present once the run has its scores."""
        has_present = bool(self.curve and self.curve[-1][0] == self.updates)
        if not self.is_scored or (has_present and not self.closing):
            return self.curve
        steps = self.closing[-1][ENV_STEPS] if self.closing else self.env_steps
        now = (self.updates, steps, round(self.seconds, 1))
        return [*self.curve[: -1 if has_present else None], (*now, *self.score_figures().values())]

    def curve_columns(self) -> list[str]:
        return [*CURVE_COLUMNS, *self._by_story([dict.fromkeys(SCORES)] * len(self.stories))]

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
        if self.is_scored:
            recent = (self.closing or self.episodes)[-WINDOW:]
            figures |= self.score_figures()
            figures["train/rooms"] = fmean(row[ROOMS] for row in recent)
            figures["train/episode_steps"] = fmean(row[STEPS] for row in recent)
        return figures

    def point(self) -> dict[str, float]:
        """Close a point of the curves, and return its figures."""
        figures, self.curve = self.figures(), self.curve_so_far()
        self.pending, self.last_point = {}, (self.updates, self.env_steps, self.seconds)
        return figures
