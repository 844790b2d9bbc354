"""Transitions as rows of numbers, with each distinct text kept once."""

from collections.abc import Iterable, Sequence

import numpy as np

from loga_pl.envs.actor import Observation, Transition


class Codec:
    """Turns transitions into rows and back, and holds the texts that the rows point to."""

    def __init__(self, hash_count: int) -> None:
        self.dtype = np.dtype(
            [
                # Three texts before, three after, the action, and the valid actions after.
                ("texts", np.int32, (8,)),
                ("hashes", np.int64, (2, hash_count)),
                ("reward", np.float32),
                ("terminated", np.bool_),
                ("bonus", np.float32),
                # How many rows later its episode's next transition lies; 0 if there is none.
                ("link", np.int32),
            ]
        )
        self.texts: list[str] = []
        self._ids: dict[str, int] = {}

    def intern(self, text: str) -> int:
        index = self._ids.setdefault(text, len(self.texts))
        if index == len(self.texts):
            self.texts.append(text)
        return index

    def encode(self, transitions: Iterable[Transition]) -> np.ndarray:
        rows = []
        for before, action, reward, after, terminated, bonus in transitions:
            texts = (*before[:3], *after[:3], action, "\n".join(after.actions))
            ids = [self.intern(text) for text in texts]
            rows.append((ids, (before.hashes, after.hashes), reward, terminated, bonus, 0))
        return np.array(rows, self.dtype)

    def decode(self, rows: np.ndarray) -> list[Transition]:
        """The transitions, less the valid actions of `before`, which no loss reads."""
        transitions = []
        columns = (rows[name].tolist() for name in self.dtype.names or ())
        for ids, hashes, reward, terminated, bonus, _ in zip(*columns, strict=True):
            o, i, look, next_o, next_i, next_look, action, menu = (self.texts[k] for k in ids)
            before = Observation(o, i, look, tuple(hashes[0]), ())
            actions = tuple(menu.splitlines())
            after = Observation(next_o, next_i, next_look, tuple(hashes[1]), actions)
            transitions.append(Transition(before, action, reward, after, terminated, bonus))
        return transitions

    def keep_only(self, tables: Sequence[np.ndarray]) -> None:
        """Forget the texts that no row of `tables` uses, and renumber those rows in place."""
        used = np.zeros(len(self.texts), bool)
        for rows in tables:
            used[rows["texts"]] = True
        renumbered = used.cumsum() - 1
        for rows in tables:
            rows["texts"] = renumbered[rows["texts"]]
        self.texts = [self.texts[i] for i in np.flatnonzero(used).tolist()]
        self._ids = {text: i for i, text in enumerate(self.texts)}


class Ring:
    """The latest `capacity` rows."""

    def __init__(self, capacity: int, dtype: np.dtype[np.void]) -> None:
        self.capacity = capacity
        self._rows = np.zeros(capacity, dtype)
        self.size = self.cursor = 0

    @property
    def rows(self) -> np.ndarray:
        return self._rows[: self.size]

    def clear(self) -> None:
        self.size = self.cursor = 0

    def extend(self, rows: np.ndarray) -> np.ndarray:
        """Add rows, and return the slots of the last `capacity` of them."""
        rows = rows[max(0, len(rows) - self.capacity) :]
        if not len(rows):
            return np.zeros(0, np.int64)
        slots = (self.cursor + np.arange(len(rows))) % self.capacity
        self._rows[slots] = rows
        self.cursor = (self.cursor + len(rows)) % self.capacity
        self.size = min(self.size + len(rows), self.capacity)
        return slots

    def stretches(self, slots: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
        """From each slot, up to `length` rows of its episode, end to end; and how many each has."""
        chain = [slots]
        for _ in range(length - 1):
            chain.append((chain[-1] + self._rows["link"][chain[-1]]) % max(1, self.capacity))
        table = np.stack(chain, 1)
        moved_on = np.diff(table, prepend=-1) != 0
        return self._rows[table[moved_on]], moved_on.sum(1)

    def oldest_first(self) -> np.ndarray:
        return np.roll(np.arange(self.size), -self.cursor)
