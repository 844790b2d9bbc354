"""Find a story's blanks: the slots that take a word or a number, and not an object's name."""

import re
from array import array
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from loga_pl.games.actions import SLOT
from loga_pl.games.forms import Forms
from loga_pl.games.grammar import DIRECTIONS
from loga_pl.games.nouns import NEVER_NAMES
from loga_pl.games.storyfile import StoryFile
from loga_pl.games.syntax import REQUEST, TOPIC, Kind, Line
from loga_pl.games.vocabulary import naming_words

ORDER = f"{SLOT}, {SLOT}"
"""The template of `robot, north`."""


class Filler(Enum):
    """What goes into a blank."""

    NAMES = auto()
    WORDS = auto()
    VERBS = auto()
    DIRECTIONS = auto()
    NUMBERS = auto()


# Infocom's grammars call every slot an object, so what else may go there is told by the verb.
_BY_VERB = {
    Filler.WORDS: re.compile(r"ask OBJ about OBJ|(say|answer|type) OBJ"),
    Filler.DIRECTIONS: re.compile(r"(push|move|point) OBJ (to )?OBJ"),
    Filler.NUMBERS: re.compile(r"(push|press|type|dial|enter) OBJ|(set|turn) OBJ to OBJ"),
}


class Blank(NamedTuple):
    filler: Filler
    is_order: bool
    """The parser itself must know who is spoken to."""
    is_topic: bool
    """The parser takes no notice of the word."""
    purpose: object
    """Equal for templates that do the same."""


class Blanks:
    def __init__(self, file: StoryFile, forms: Forms, is_full: bool, cheats: str) -> None:
        self.forms, self._is_full = forms, is_full
        self.blanks: dict[Blank, list[tuple[int, int]]] = {}
        """For each, its templates' ranks, with which slot is the blank."""
        for rank, template in enumerate(forms.templates):
            for blank, slot in self._of_template(template):
                self.blanks.setdefault(blank, []).append((rank, slot))

        known = naming_words(file) if file.made_by_inform else file.dictionary.keys()
        usable = known - NEVER_NAMES - {*cheats.split()}
        words = [word for word in usable if word.isascii() and word.isalpha()]
        # Whole words come first. The dictionary cuts long ones short.
        words.sort(key=lambda word: (len(word) in (1, file.word_length), -len(word), word))
        self.words, self.word_addresses = words, self.addresses(words)
        verbs = (each for each in forms.templates if each.isalpha() and each.islower())
        self.verbs = [*DIRECTIONS, *(each for each in verbs if not forms.syntax.is_meta(each))]
        names = set[int]().union(*file.object_words)
        topics = (w for w in words if file.dictionary[w] == 0x80 and self.address(w) not in names)
        self.idle_word = next(topics, None)
        """One that is in the dictionary, and that no parser takes for a verb or an object."""

    def address(self, name: str) -> int:
        """Of its last word, in the dictionary."""
        return self.forms.syntax.address(name.rpartition(" ")[2])

    def addresses(self, names: Iterable[str]) -> bytes:
        return array("H", map(self.address, names)).tobytes()

    def _of_template(self, template: str) -> Iterator[tuple[Blank, int]]:
        last, lines = template.count(SLOT) - 1, self.forms.syntax.lines(template)
        if template == ORDER:
            yield Blank(Filler.VERBS, True, False, template), last
        elif last >= 0 and not lines:
            yield Blank(Filler.NAMES, False, False, template), last
        for line in lines:
            for filler, slot in self._of_line(template, line).items():
                is_topic = filler is not Filler.NUMBERS and line.slots[slot] == TOPIC
                purpose = (line.action, len(line.slots), line.slots[slot])
                yield Blank(filler, REQUEST in line.slots, is_topic, purpose), slot

    def _of_line(self, template: str, line: Line) -> dict[Filler, int]:
        kinds, slots = [slot.kind for slot in line.slots], {}
        is_open = self._is_full and REQUEST not in line.slots
        if Kind.TEXT in kinds:
            slots[Filler.WORDS if is_open else Filler.NAMES] = kinds.index(Kind.TEXT)
        if is_open and Kind.NUMBER in kinds:
            slots[Filler.NUMBERS] = kinds.index(Kind.NUMBER)
        for filler, pattern in _BY_VERB.items():
            if is_open and pattern.fullmatch(template):
                slots.setdefault(filler, len(kinds) - 1)
        return slots
