"""Transitions as rows of numbers, with each distinct text kept once."""

from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from loga_pl.envs.experience import TEXT_FIELDS, Observation, Transition
from loga_pl.games.actions import join_actions, marked, parse_action, split_actions


class Codec:
    """Turns transitions into rows and back, and holds the texts that the rows point to."""

    def __init__(self, hash_count: int, extra_fields: Sequence[str] = ()) -> None:
        self._extra_fields, self._width = extra_fields, len(TEXT_FIELDS) + len(extra_fields)
        self.dtype = np.dtype(
            [
                # The texts before, those after, the action, and the valid actions after.
                ("texts", np.int32, (2 * self._width + 2,)),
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
            texts = (*before.texts, *after.texts, marked(action), join_actions(after.actions))
            ids = [self.intern(text) for text in texts]
            rows.append((ids, (before.hashes, after.hashes), reward, terminated, bonus, 0))
        return np.array(rows, self.dtype)

    def decode(self, rows: np.ndarray) -> list[Transition]:
        """The transitions, less the valid actions of `before`, which no loss reads."""
        texts = [[*map(self.texts.__getitem__, ids)] for ids in rows["texts"].T.tolist()]
        *sides, commands, actions = texts
        before = self._observations(sides[: self._width], rows["hashes"][:, 0], repeat(()))
        after = self._observations(
            sides[self._width :], rows["hashes"][:, 1], map(split_actions, actions)
        )
        reward, terminated, bonus = (
            rows[name].tolist() for name in ("reward", "terminated", "bonus")
        )
        return [
            *map(Transition, before, map(parse_action, commands), reward, after, terminated, bonus)
        ]

    def _observations(
        self, fields: list[list[str]], hashes: np.ndarray, actions: Iterable[tuple[str, ...]]
    ) -> Iterable[Observation]:
        feedback, inventory, look, *more = fields
        named = [
            zip(repeat(name), each) for name, each in zip(self._extra_fields, more, strict=True)
        ]
        extras = zip(*named, strict=True) if named else repeat(())
        return map(
            Observation, feedback, inventory, look, map(tuple, hashes.tolist()), actions, extras
        )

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
    """The latest `capacity` rows. A row's id is the number of rows that came before it."""

    def __init__(self, capacity: int, dtype: np.dtype[np.void]) -> None:
        self.capacity = capacity
        self._rows = np.zeros(capacity, dtype)
        self.size = self.next_id = 0

    @property
    def cursor(self) -> int:
        """The slot that the next row takes."""
        return self.next_id % max(1, self.capacity)

    @property
    def rows(self) -> np.ndarray:
        return self._rows[: self.size]

    def clear(self) -> None:
        self.size = self.next_id = 0

    def extend(self, rows: np.ndarray) -> np.ndarray:
        """Add rows, and return the slots of the last `capacity` of them."""
        rows = rows[max(0, len(rows) - self.capacity) :]
        if not len(rows):
            return np.zeros(0, np.int64)
        slots = (self.cursor + np.arange(len(rows))) % self.capacity
        self._rows[slots] = rows
        self.next_id += len(rows)
        self.size = min(self.size + len(rows), self.capacity)
        return slots

    def segments(self, slots: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
        """From each slot, up to `length` rows of its episode, end to end; and how many each has."""
        chain = [slots]
        for _ in range(length - 1):
            chain.append((chain[-1] + self._rows["link"][chain[-1]]) % max(1, self.capacity))
        table = np.stack(chain, 1)
        moved_on = np.diff(table, prepend=-1) != 0
        return self._rows[table[moved_on]], moved_on.sum(1)

    def ids(self, slots: np.ndarray) -> np.ndarray:
        ids: np.ndarray = self.next_id - 1 - (self.cursor - 1 - slots) % self.capacity
        return ids

    def holds(self, ids: np.ndarray) -> np.ndarray:
        return ids >= self.next_id - self.size

    def oldest_first(self) -> np.ndarray:
        return np.roll(np.arange(self.size), -self.cursor)
