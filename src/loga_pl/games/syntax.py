"""Read a story's grammar table, to learn which of its actions each template asks for.

Infocom's compiler and Inform each have two formats. All list the verbs' lines at the start of
static memory. The Inform Technical Manual, section 8.6, describes Inform's.
"""

import re
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

from loga_pl.games.actions import SLOT
from loga_pl.games.bindings import verb_counts
from loga_pl.games.storyfile import StoryFile
from loga_pl.games.vocabulary import address_of


class Kind(Enum):
    OBJECT = auto()
    TEXT = auto()
    """Words that the story's own code reads, such as a topic."""
    NUMBER = auto()


class Slot(NamedTuple):
    kind: Kind = Kind.OBJECT
    takes: bool = False
    """The parser first picks the object up."""
    many: bool = False
    """It may be "all"."""
    routine: int = 0
    """Differs between slots that the parser reads differently, if the rest does not."""


class Line(NamedTuple):
    """One way to use a verb. Each of `parts` is a slot, or the prepositions that may go there."""

    action: int
    parts: tuple[Slot | frozenset[int], ...]
    reverse: bool = False
    """The action gets its two objects in the other order."""

    @property
    def slots(self) -> list[Slot]:
        return [part for part in self.parts if isinstance(part, Slot)]


_Reader = Callable[[StoryFile, int], tuple[Line, int]]  # An address -> a line, and the next's.
TOPIC = Slot(Kind.TEXT)
"""Any words at all, which the parser leaves to the action."""
_MANY, _CREATURE = Slot(many=True), Slot(routine=6)
REQUEST = Slot(Kind.TEXT, routine=-1)
"""What one asks somebody for."""
# noun, held, multi, multiheld, multiexcept, multiinside, creature, special, number, topic
_INFORM_SLOTS = (Slot(), Slot(takes=True), *[_MANY] * 4, _CREATURE, TOPIC, Slot(Kind.NUMBER), TOPIC)
_REPORTS = re.compile("^(diagnose|superbrief|brief|verbose|time$)|inventory")
_INFORM_VERB, _INFORM_META = 0x01, 0x02
_INFOCOM_VERB, _PREPOSITION = 0x40, 0x08


class Syntax:
    """It knows no lines if the story has a parser of its own."""

    def __init__(self, file: StoryFile) -> None:
        self._file = file
        self.address = lru_cache(maxsize=2**14)(partial(address_of, file))
        self.lines = cache(self._lines)
        self._verbs: dict[int, list[Line]] = {}
        self._by_address, self._end = False, 0
        start, first = file.memory_bytes, file.word(file.memory_bytes)
        addresses = [file.word(at) for at in range(start, min(first, start + 512), 2)]
        readers = (_inform_2, _inform_1) if file.made_by_inform else (_infocom_1, _infocom_2)
        for reader in readers:
            tables = [_read_verb(file, address, reader) for address in addresses]
            # In the right format each verb's lines end where the next one's begin, or a byte short.
            spans = sorted(zip(addresses, (end for _, end in tables), strict=True))
            fitting = sum(0 <= after - end <= 1 for (_, end), (after, _) in pairwise(spans))
            if fitting > 0.8 * len(addresses):
                self._verbs = {255 - i: lines for i, (lines, _) in enumerate(tables)}
                self._by_address, self._end = reader is _inform_2, spans[-1][1]
                break

    def is_meta(self, template: str) -> bool:
        """Whether its verb only reports on the game, as "pronouns" does."""
        flags = self._entry(template.split()[0])[0]
        is_flagged = self._file.made_by_inform and flags & _INFORM_META
        return bool(is_flagged or _REPORTS.search(template))

    def _lines(self, template: str) -> list[Line]:
        """Those that the parser may take `template` for."""
        verb, *words = template.split()
        return [
            _with_request(line)
            for line in self._verbs.get(self._verb(verb), ())
            if len(line.parts) == len(words) and all(map(self._fits, line.parts, words))
        ]

    def missing_templates(self, templates: Iterable[str]) -> list[str]:
        """One for each action that takes words or a number, if none of `templates` asks for it."""
        counts = verb_counts()
        words = [word for word in self._file.dictionary if word.isascii() and word.isalpha()]
        words.sort(
            key=lambda word: (len(word) > 1, counts.get(word, 0))
        )  # So that the commonest wins.
        verbs = {self._verb(word): word for word in words if not self.is_meta(word)}
        prepositions = {self._preposition(word): word for word in words}
        listed = {line.action for template in templates for line in self.lines(template)}
        missing: dict[int, str] = {}
        for number in sorted(verbs.keys() & self._verbs.keys()):
            for line in self._verbs[number]:
                parts = [
                    SLOT if isinstance(p, Slot) else prepositions.get(min(p)) for p in line.parts
                ]
                is_worded = any(slot.kind is not Kind.OBJECT for slot in line.slots)
                if is_worded and line.action not in listed and all(parts) and len(line.slots) <= 2:
                    missing.setdefault(line.action, " ".join([verbs[number], *map(str, parts)]))
        return list(missing.values())

    def _fits(self, part: Slot | frozenset[int], word: str) -> bool:
        if isinstance(part, Slot) or word == SLOT:
            return isinstance(part, Slot) and word == SLOT
        return self._preposition(word) in part

    def _entry(self, word: str) -> bytes:
        """A word's parts of speech, and the two bytes that give its number in each."""
        if not (at := self.address(word)):
            return bytes(3)
        at += 2 * (self._file.word_length // 3)
        return self._file.data[at : at + 3].ljust(3, b"\0")

    def _verb(self, word: str) -> int:
        flags, first, second = self._entry(word)
        if self._file.made_by_inform:
            return first if flags & _INFORM_VERB else 0
        # Infocom's two lowest bits say which part of speech has the first number.
        return 0 if not flags & _INFOCOM_VERB else first if flags & 3 == 1 else second

    def _preposition(self, word: str) -> int:
        flags, first, second = self._entry(word)
        if self._file.made_by_inform:
            return self.address(word) if self._by_address else second
        if self._file.word_entry_bytes == 2 * (self._file.word_length // 3) + 2:
            return self._listed_preposition(self.address(word))
        return 0 if not flags & _PREPOSITION else first if flags & 3 == 0 else second

    def _listed_preposition(self, address: int) -> int:
        """Infocom's last stories number prepositions in a table: a word's address, then a byte."""
        file = self._file
        entry = re.compile(re.escape(address.to_bytes(2)) + rb"[\xc0-\xff]")
        found = entry.search(file.data, self._end, file.word(0x08))
        return found[0][2] if found else 0


def _with_request(line: Line) -> Line:
    """Inform turns `ask X for Y` into an order, which only its words lead to."""
    if line.slots != [_CREATURE, Slot()]:
        return line
    return line._replace(parts=tuple(REQUEST if part == Slot() else part for part in line.parts))


def _read_verb(file: StoryFile, address: int, reader: _Reader) -> tuple[list[Line], int]:
    lines, at = [], address + 1
    for _ in range(file.byte(address)):
        line, at = reader(file, at)
        lines.append(line)
    return lines, at


def _inform_1(file: StoryFile, at: int) -> tuple[Line, int]:
    """How many slots, six tokens, and the action."""
    slots = file.byte(at)
    parts: list[Slot | frozenset[int]] = []
    for token in map(file.byte, range(at + 1, at + 7)):
        if token >= 180:
            parts.append(frozenset([token]))
        elif (slots := slots - 1) < 0:
            break
        elif token < len(_INFORM_SLOTS):
            parts.append(_INFORM_SLOTS[token])
        else:
            parts.append(Slot(Kind.TEXT, routine=token) if 48 <= token < 128 else Slot())
    return Line(file.byte(at + 7), tuple(parts)), at + 8


def _inform_2(file: StoryFile, at: int) -> tuple[Line, int]:
    """The action, then tokens of three bytes up to a 15."""
    action = file.word(at)
    parts: list[Slot | frozenset[int]] = []
    at += 2
    while (token := file.byte(at)) != 15 and len(parts) < 32 and at < len(file.data):
        kind, value = token & 15, file.word(at + 1)
        if kind == 2:
            is_alternative = token & 0x10 and parts and isinstance(parts[-1], frozenset)
            parts.append(frozenset([value, *(parts.pop() if is_alternative else ())]))
        elif kind == 1 and value < len(_INFORM_SLOTS):
            parts.append(_INFORM_SLOTS[value])
        else:
            parts.append(Slot() if kind in (3, 4) else Slot(Kind.TEXT, routine=value))
        at += 3
    return Line(action & 0x3FF, tuple(parts), bool(action & 0x400)), at + 1


def _infocom_1(file: StoryFile, at: int) -> tuple[Line, int]:
    """How many slots; for each a preposition, a hint and flags; and the action."""
    slots, first, second, _, _, flags_1, flags_2, action = map(file.byte, range(at, at + 8))
    return _infocom_line(action, [(first, flags_1), (second, flags_2)][:slots]), at + 8


def _infocom_2(file: StoryFile, at: int) -> tuple[Line, int]:
    """The same, without the bytes of the slots that the line lacks."""
    head, action, _, flags_1, second, _, flags_2 = map(file.byte, range(at, at + 7))
    first, second = (each & 63 and each | 192 for each in (head, second))
    slots = min(head >> 6, 2)
    line = _infocom_line(action, [(first, flags_1), (second, flags_2)][:slots])
    return line, at + (2, 4, 7)[slots]


def _infocom_line(action: int, slots: list[tuple[int, int]]) -> Line:
    parts: list[Slot | frozenset[int]] = []
    for preposition, flags in slots:
        parts += [frozenset([preposition])] * bool(preposition)
        parts.append(Slot(takes=bool(flags & 8), many=bool(flags & 4)))
    return Line(action, tuple(parts))
