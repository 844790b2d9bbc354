"""The finder's memory: whole answers, each good for as long as its condition holds."""

import struct
from collections.abc import Iterator
from typing import Any

from loga_pl.games import saved
from loga_pl.games.emulator import Scene
from loga_pl.games.zmachine import lib

MAX_BYTES = 256 * 2**20
CLAUSE_BYTES = 6
_END = bytes(CLAUSE_BYTES)  # Of a condition.
_MAX_ANSWERS = 256  # Under one key.
_ENTRY_BYTES = 300  # What Python spends on a key, besides its contents.
_HEAD = struct.Struct("<QIII")  # A key, its uses, its answers and its clauses.


class _Entry:
    """The answers under one key, and their conditions end to end. The newest come first."""

    __slots__ = ("answers", "conditions", "uses")

    def __init__(
        self, uses: int = 0, answers: tuple[int, ...] = (), conditions: bytes = b""
    ) -> None:
        self.uses, self.answers, self.conditions = uses, answers, conditions


class Memory:
    """It is emptied when it holds `MAX_BYTES`, which is what bounds it."""

    def __init__(self) -> None:
        self._empty()

    def _empty(self) -> None:
        self._entries: dict[int, _Entry] = {}
        self.texts: list[str] = []
        self._numbers: dict[str, int] = {}
        self.size = 0

    def recall(self, key: int, scene: Scene) -> str | None:
        if not (entry := self._entries.get(key)):
            return None
        entry.uses += 1
        # A condition leaves out whatever idle commands read too, so start afresh now and then.
        if entry.uses == 256 or entry.uses % 4096 == 0:
            self._clear(entry)
        clauses = len(entry.conditions) // CLAUSE_BYTES
        at = lib.search_recall(scene.emulator.machine, scene.state, entry.conditions, clauses)
        return self.texts[entry.answers[at]] if 0 <= at < len(entry.answers) else None

    def store(self, key: int, condition: bytes, text: str) -> None:
        if self.size > MAX_BYTES:
            self._empty()
        entry = self._entries.get(key) or self._add(key, _Entry())
        if len(entry.answers) >= _MAX_ANSWERS:
            self._clear(entry)
        entry.answers = (self._number(text), *entry.answers)
        entry.conditions = condition + _END + entry.conditions
        self.size += len(condition) + len(_END)

    def _add(self, key: int, entry: _Entry) -> _Entry:
        self.size += _ENTRY_BYTES + len(entry.conditions)
        return self._entries.setdefault(key, entry)

    def _clear(self, entry: _Entry) -> None:
        self.size -= len(entry.conditions)
        entry.answers, entry.conditions = (), b""

    def _number(self, text: str) -> int:
        if self._numbers.setdefault(text, len(self.texts)) == len(self.texts):
            self.texts.append(text)
            self.size += _ENTRY_BYTES + len(text)
        return self._numbers[text]

    def pieces(self) -> Iterator[bytes]:
        """With `texts`, all that `read` needs."""
        for key, entry in self._entries.items():
            answers, clauses = len(entry.answers), len(entry.conditions) // CLAUSE_BYTES
            yield _HEAD.pack(key, entry.uses, answers, clauses)
            yield struct.pack(f"<{answers}I", *entry.answers)
            yield entry.conditions

    @classmethod
    def read(cls, texts: list[Any], data: memoryview) -> "Memory":
        """Raises `UserError` if they are damaged. Any clause is safe to check, so none is."""
        memory, at = cls(), 0
        if [*map(memory._number, texts)] != [*range(len(texts))]:
            raise saved.damaged("finder", "an answer is there twice")
        try:
            while at < len(data):
                key, uses, count, clauses = _HEAD.unpack_from(data, at)
                answers = struct.unpack_from(f"<{count}I", data, at := at + _HEAD.size)
                (conditions,) = struct.unpack_from(
                    f"{CLAUSE_BYTES * clauses}s", data, at + 4 * count
                )
                at += 4 * count + len(conditions)
                if max(answers, default=-1) >= len(texts):
                    raise saved.damaged("finder", "an entry's answer does not exist")
                memory._add(key, _Entry(uses % 2**31, answers, conditions))
        except struct.error as error:
            raise saved.damaged("finder", "its last entry is cut short") from error
        return memory
