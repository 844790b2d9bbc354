"""Screen the commands that have a word or a number in a blank."""

import re
from array import array
from collections.abc import Iterator, Sequence

from loga_pl.games.actions import SLOT, spell
from loga_pl.games.blanks import ORDER, Blank, Blanks, Filler
from loga_pl.games.emulator import Scene
from loga_pl.games.grammar import DIRECTIONS
from loga_pl.games.meanings import Meanings
from loga_pl.games.screens import Filling, Screens
from loga_pl.games.trials import ANY_OBJECT, AS_TYPED, Candidate, Synonyms
from loga_pl.games.zmachine import SCRATCH_SUBJECTS

_UNKNOWN_WORD, _UNUSUAL_NUMBER = "xqzjv", 937
_SMALL_NUMBERS = range(11)
_NUMBER = re.compile(r"\b\d{1,4}\b")


class Words:
    """`names` begin with the nouns' and "all". Each word that a command needs is added to them."""

    def __init__(
        self, scene: Scene, blanks: Blanks, screens: Screens, meanings: Meanings, names: list[str]
    ) -> None:
        self._scene, self._blanks, self._screens = scene, blanks, screens
        self._meanings, self._names = meanings, names
        self._places = {name: i for i, name in enumerate(names)}
        self._player = screens.parse(scene, "examine me") if meanings.pairs else 0

    def synonyms(self, text: str) -> Iterator[Synonyms]:
        """`text` is where to look for numbers."""
        here = [*self._names]
        numbers = sorted({*_SMALL_NUMBERS, *map(int, _NUMBER.findall(text))})
        for blank in self._blanks.blanks:
            filling = self._filling(blank, here, numbers)
            found = self._fill(blank, *filling)
            # If the story only notes which word was used, that is now known to be scratch.
            is_suspect = len(found) >= SCRATCH_SUBJECTS and blank.filler is not Filler.NUMBERS
            if is_suspect and self._screens.measures_net:
                found = self._fill(blank, *filling)
            yield from found

    def _filling(
        self, blank: Blank, here: list[str], numbers: list[int]
    ) -> tuple[Sequence[str], str, Filling]:
        """The words, what to type in their place, and the same for a screen."""
        blanks = self._blanks
        if blank.filler is Filler.NUMBERS:
            filling = Filling(array("H", numbers).tobytes(), _UNUSUAL_NUMBER, are_words=False)
            return [*map(str, numbers)], str(_UNUSUAL_NUMBER), filling
        if blank.filler is Filler.WORDS:
            words: Sequence[str] = [*here[:-1], *blanks.words]
            values = blanks.addresses(here[:-1]) + blanks.word_addresses
        else:
            words = {Filler.VERBS: blanks.verbs, Filler.DIRECTIONS: DIRECTIONS}.get(
                blank.filler, here
            )
            values = blanks.addresses(words)
        typed = (blank.is_topic and blanks.idle_word) or _UNKNOWN_WORD
        return words, typed, Filling(values, blanks.address(typed), are_words=True)

    def _fill(
        self, blank: Blank, words: Sequence[str], typed: str, filling: Filling
    ) -> list[Synonyms]:
        """The player stands in for the other object, since nearly every line accepts "me"."""
        templates = self._blanks.blanks[blank]
        # With the blank last, the parser has dealt with the object before the words divide.
        rank, slot = max(templates, key=lambda each: each[1])
        template = self._blanks.forms.templates[rank]
        # By signature: each a word, and the place of the other object's name.
        found: dict[int | tuple[int, int], list[tuple[int, int]]] = {}

        def screen(other: str, places: Sequence[int], stand_in: int = 0) -> bool:
            filled = (other, typed) if slot else (typed, other)
            command = spell(template, filled)
            objects = self._meanings.packed if stand_in else b""
            is_sound = self._screens.words(self._scene, command, filling, stand_in, objects)
            for signature, _, line, word in self._screens.take_leads().tolist():
                found.setdefault(signature or (places[line], word), []).append((word, places[line]))
            return is_sound

        expected = ANY_OBJECT if filling.placeholder else AS_TYPED
        everyone = [place for place, _ in self._meanings.pairs]
        if template.count(SLOT) == 1:
            screen("", [-1])
        elif self._player and not blank.is_order and screen("me", everyone, self._player):
            expected = ANY_OBJECT
        else:
            for place, noun in enumerate(self._meanings.nouns):
                if noun.things if template == ORDER else noun.meanings:
                    screen(noun.name, [place])

        def commands(leads: list[tuple[int, int]]) -> Iterator[Candidate]:
            for rank, slot in templates:
                for word, other in sorted(leads):
                    if (place := self._place(words[word])) != other:
                        places = (other, place) if slot else (place, other)
                        yield rank, places if other >= 0 else (place,), expected

        return [(key if isinstance(key, int) else 0, commands(each)) for key, each in found.items()]

    def _place(self, word: str) -> int:
        if self._places.setdefault(word, len(self._names)) == len(self._names):
            self._names.append(word)
        return self._places[word]
