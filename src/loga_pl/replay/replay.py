"""The prioritized replay: by best episode, by TD error, or both."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, get_args

import numpy as np

from loga_pl.envs.experience import Step, Transition
from loga_pl.errors import UserError, require_within
from loga_pl.replay.batch import Sample, Segment
from loga_pl.replay.storage import Codec, Ring
from loga_pl.replay.sum_tree import SumTree

LARGEST_CAPACITY = 20_000_000  # about 2 GB with priorities, before the texts
NO_ID = -1  # of a transition from the best episodes, which have no priorities
LEAST_ERROR = 1e-3  # so that a transition that is fitted today can be drawn again
MEAN_DECAY = 0.95  # an episode's weight in `above_mean`'s mean falls by this with each later one

BestRule = Literal["ties", "above_mean"]


@dataclass
class ReplaySettings:
    """The replay's size and priorities.

    Args:
        capacity: Transitions kept on each device.
        best_fraction: The part of the replay, and of each batch, kept for the best episodes.
        best_rule: Which those are. `ties` keeps those that tie the best score, until it rises.
            `above_mean` keeps the latest whose rewards' signs add up to more than the recent mean.
        priority_exponent: Draw the rest by TD error to this power; 0 draws it uniformly.
        importance_exponent: How fully importance weights undo that bias, from 0 to 1.
        n_step: Rewards in a TD target before it bootstraps.
    """

    capacity: int = 20_000
    best_fraction: float = 0.4
    priority_exponent: float = 0.6
    importance_exponent: float = 0.4
    n_step: int = 3
    best_rule: BestRule = "ties"

    def __post_init__(self) -> None:
        require_within("data.replay.capacity", self.capacity, 1, LARGEST_CAPACITY)
        require_within("data.replay.best_fraction", self.best_fraction, 0, 0.99)
        require_within("data.replay.priority_exponent", self.priority_exponent, 0, 2)
        require_within("data.replay.importance_exponent", self.importance_exponent, 0, 1)
        require_within("data.replay.n_step", self.n_step, 1, 1000)
        if self.best_rule not in get_args(BestRule):
            raise UserError(f"data.replay.best_rule is ties or above_mean, not {self.best_rule!r}.")


def weighed(
    segments: Sequence[Segment], odds: np.ndarray, ids: np.ndarray, exponent: float
) -> Sample:
    """With importance weights: (N P(i))^-beta, over the largest in the batch."""
    weights = (np.fmin.reduce(odds, initial=np.inf) / odds) ** exponent
    return Sample(segments, np.where(np.isnan(odds), 1, weights), ids)


class Replay:
    def __init__(
        self, settings: ReplaySettings, hash_count: int, extra_fields: Sequence[str] = ()
    ) -> None:
        self.settings = settings
        self.codec = Codec(hash_count, extra_fields)
        self.best = Ring(int(settings.capacity * settings.best_fraction), self.codec.dtype)
        self.recent = Ring(settings.capacity - self.best.capacity, self.codec.dtype)
        self.best_score = -math.inf
        self._returns = (0.0, 0.0)  # the weighted sum of the episodes' so far, and of the weights
        self.priorities = SumTree(self.recent.capacity) if settings.priority_exponent else None
        self._top_priority = 1.0
        self._unfinished: defaultdict[int, list[Transition]] = defaultdict(list)
        self._behind: dict[int, int] = {}  # how far from the end each such game's last row lies
        self._drop_unused_texts()

    def _drop_unused_texts(self) -> None:
        self.codec.keep_only([self.recent.rows, self.best.rows])
        # A pass over every row is paid for by at least as many new texts.
        self._text_limit = len(self.codec.texts) + self.settings.capacity

    def add(self, steps: Sequence[Step]) -> None:
        """Take in one step of each game."""
        for game, step in enumerate(steps):
            if step.transition is None or step.abandoned:
                self._unfinished.pop(game, None)
                self._behind.pop(game, None)
            if step.transition is not None:
                self._unfinished[game].append(step.transition)
            if step.episode is not None:
                self._offer(self._unfinished.pop(game), step.episode.score)
        moved = {game: step.transition for game, step in enumerate(steps) if step.transition}
        ring = self.recent
        for i, game in enumerate(moved):
            if 0 < (behind := self._behind.get(game, 0)) <= ring.size:
                ring.rows["link"][(ring.cursor - behind) % ring.capacity] = behind + i
        self._behind = {g: len(moved) - i for i, g in enumerate(moved) if g in self._unfinished}
        slots = ring.extend(self.codec.encode(moved.values()))
        if self.priorities is not None:
            self.priorities[slots] = self._top_priority
        if len(self.codec.texts) > self._text_limit:
            self._drop_unused_texts()

    def _offer(self, episode: list[Transition], score: float) -> None:
        ties = self.settings.best_rule == "ties"
        if self._ties_the_best(score) if ties else self._beats_the_mean(episode):
            rows = self.codec.encode(episode)
            rows["link"][:-1] = 1
            self.best.extend(rows)

    def _ties_the_best(self, score: float) -> bool:
        if score > self.best_score:
            self.best_score = score
            self.best.clear()
        return score == self.best_score

    def _beats_the_mean(self, episode: list[Transition]) -> bool:
        """The mean of no episodes is 0."""
        own, (total, weight) = float(sum(np.sign(each.reward) for each in episode)), self._returns
        self._returns = (MEAN_DECAY * total + own, MEAN_DECAY * weight + 1)
        return own > total / max(weight, 1) + 1e-9  # the mean of equal returns is only rounded

    def sample(self, size: int, rng: np.random.Generator) -> Sample:
        """Up to `size` segments, the recent ones first."""
        drawn = self.draw(size, int(size * self.settings.best_fraction), rng)
        return weighed(*drawn, self.settings.importance_exponent)

    def draw(
        self, size: int, from_best: int, rng: np.random.Generator
    ) -> tuple[list[Segment], np.ndarray, np.ndarray]:
        """The segments; how many times likelier each was than in a uniform draw; and their ids."""
        from_best = min(from_best, self.best.size)
        from_recent = min(size - from_best, self.recent.size)
        odds = np.full(from_recent + from_best, np.nan)  # of those that have no priority
        if self.priorities is None:
            recent = rng.choice(self.recent.size, from_recent, replace=False)
        else:
            recent = self.priorities.find(rng.random(from_recent))
            odds[:from_recent] = self.priorities[recent] * self.recent.size / self.priorities.total
        best = rng.choice(self.best.size, from_best, replace=False)
        segments: list[Segment] = []
        for ring, slots in ((self.recent, recent), (self.best, best)):
            rows, lengths = ring.segments(slots, self.settings.n_step)
            transitions = iter(self.codec.decode(rows))
            segments += [tuple(islice(transitions, length)) for length in lengths.tolist()]
        ids = np.concatenate([self.recent.ids(recent), np.full(from_best, NO_ID)])
        return segments, odds, ids

    def update_priorities(self, ids: np.ndarray, td_errors: np.ndarray) -> None:
        """Set the priorities of the transitions with these ids. Any that have left are skipped."""
        held = self.recent.holds(ids)
        if self.priorities is None or not held.any():
            return
        errors = np.abs(td_errors[held], dtype=np.float64)
        priorities = (errors + LEAST_ERROR) ** self.settings.priority_exponent
        self.priorities[ids[held] % self.recent.capacity] = priorities
        self._top_priority = max(self._top_priority, float(priorities.max()))

    def state_dict(self) -> dict[str, Any]:
        self._drop_unused_texts()
        state: dict[str, Any] = {
            "texts": json.dumps(self.codec.texts).encode(),
            "best_score": self.best_score,
            "returns": self._returns,
            "top_priority": self._top_priority,
            "unfinished": {
                game: [transition.plain() for transition in episode]
                for game, episode in self._unfinished.items()
            },
            "behind": self._behind,
        }
        for name, ring in (("recent", self.recent), ("best", self.best)):
            rows = ring.rows[ring.oldest_first()]
            columns = {column: rows[column] for column in self.codec.dtype.names or ()}
            state[name] = {"columns": columns, "cursor": ring.cursor}
        state["priorities"] = (
            np.ones(self.recent.size)
            if self.priorities is None
            else self.priorities[self.recent.oldest_first()]
        )
        return state

    def load(self, states: Sequence[Mapping[str, Any]]) -> None:
        """Fill an empty replay from one saved replay, exactly, or from several, newest first."""
        ids = [np.array([*map(self.codec.intern, json.loads(s["texts"]))], int) for s in states]
        self.best_score = max(state["best_score"] for state in states)
        self._top_priority = max(state["top_priority"] for state in states)
        for game, episode in states[0]["unfinished"].items():
            self._unfinished[game] = [Transition.restore(fields) for fields in episode]
        self._behind, self._returns = dict(states[0]["behind"]), states[0]["returns"]
        best = [i for i, state in enumerate(states) if state["best_score"] == self.best_score]
        self._refill(self.best, [states[i]["best"] for i in best], [ids[i] for i in best])
        slots, kept = self._refill(self.recent, [state["recent"] for state in states], ids)
        if self.priorities is not None:
            self.priorities[slots] = np.concatenate([s["priorities"] for s in states])[kept]
        self._drop_unused_texts()

    def _refill(
        self, ring: Ring, saved: Sequence[Mapping[str, Any]], ids: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the slots filled, and which of the saved rows, end to end, went into them."""
        tables = []
        for part, renumbered in zip(saved, ids, strict=True):
            rows = np.zeros(len(part["columns"]["reward"]), self.codec.dtype)
            for name, column in part["columns"].items():
                rows[name] = renumbered[column] if name == "texts" else column
            tables.append(rows)
        # Each replay's newest rows, in equal shares as far as they go. They stay together, so
        # that their links hold, and the first replay comes last, where its games will go on.
        newness = np.concatenate([np.arange(-len(rows), 0) for rows in tables])
        kept = np.argsort(newness, kind="stable")[max(0, len(newness) - ring.capacity) :]
        source = np.repeat(np.arange(len(tables)), [len(rows) for rows in tables])
        kept = kept[np.argsort(-source[kept], kind="stable")]
        if 0 < ring.capacity == len(kept):  # back into the slots they had
            ring.next_id = saved[0]["cursor"] % ring.capacity
        return ring.extend(np.concatenate(tables)[kept]), kept
