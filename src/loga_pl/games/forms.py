"""Sort a story's templates by how a search can screen them."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loga_pl.games.actions import SLOT
from loga_pl.games.syntax import Kind, Line, Syntax


class Form(NamedTuple):
    """A template whose slots are all objects, as one line of the grammar reads it."""

    rank: int
    """The template's place in the order of preference."""
    action: int
    verb: int
    objects: int
    reverse: bool
    takes_first: bool
    """The parser first picks up the action's first object."""
    takes_second: bool
    many: bool
    """That object may be "all"."""


class Lines(NamedTuple):
    """Forms as a screen wants them. Those with the same action and verb make one line."""

    start: int
    """The number of the first, among all the story's lines."""
    actions: bytes
    verbs: bytes
    is_meta: bytes


class Forms:
    def __init__(self, templates: Sequence[str], syntax: Syntax) -> None:
        self.templates, self.syntax = templates, syntax
        self.unread: list[int] = []
        """The ranks of the templates without slots that no line of the grammar explains."""
        ranks = {template: rank for rank, template in enumerate(templates)}
        self.take, self.drop = (ranks.get(f"{verb} {SLOT}", -1) for verb in ("take", "drop"))
        self.plain: list[Form] = []
        for rank, template in enumerate(templates):
            lines = syntax.lines(template)
            self.unread += [] if lines or SLOT in template else [rank]
            for line in lines:
                self._add(rank, line)

        self._grouped: list[list[Form]] = []
        alone, single, pairs = ([f for f in self.plain if f.objects == n] for n in range(3))
        self.by_objects = tuple(map(self._lines, (alone, single, pairs)))
        self.straight = tuple([f for f in forms if not f.reverse] for forms in (single, pairs))
        self.taking_only = self._lines([form for form in single if form.takes_first])
        self.taking_first = self._lines([form for form in pairs if form.takes_first])
        self.taking_second = self._lines([form for form in pairs if form.takes_second])
        # The forms of every line in turn, each a column; and by line, their count and start.
        flat = [form for group in self._grouped for form in group]
        self.table = np.array(flat, np.int64).reshape(-1, len(Form._fields)).T.copy()
        self.counts = np.array([*map(len, self._grouped)], np.int64)
        self.starts = self.counts.cumsum() - self.counts

    def _add(self, rank: int, line: Line) -> None:
        if all(slot.kind is Kind.OBJECT for slot in line.slots):
            slots = line.slots[::-1] if line.reverse else line.slots
            first, second, *_ = *(slot.takes for slot in slots), False, False
            verb = self.syntax.address(self.templates[rank].split()[0])
            many = bool(slots) and slots[0].many
            form = Form(rank, line.action, verb, len(slots), line.reverse, first, second, many)
            self.plain += [] if form in self.plain[-8:] else [form]

    def _lines(self, forms: list[Form]) -> Lines:
        groups: dict[tuple[int, int], list[Form]] = {}
        for form in forms:
            groups.setdefault((form.action, form.verb), []).append(form)
        actions, verbs = (array("H", (key[i] for key in groups)).tobytes() for i in range(2))
        texts = (self.templates[group[0].rank] for group in groups.values())
        lines = Lines(len(self._grouped), actions, verbs, bytes(map(self.syntax.is_meta, texts)))
        self._grouped += groups.values()
        return lines
