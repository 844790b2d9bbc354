"""What a story's parser knows: its templates and its dictionary. Jericho gives agents both."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from loga_pl.games.storyfile import StoryFile

_NOUN, _ADJECTIVE = 0x80, 0x20


class Vocabulary:
    """`words` are cut as the dictionary cuts them, and `nouns` are those that may name a thing."""

    def __init__(
        self, templates: Sequence[str], words: Sequence[str], nouns: Iterable[str], word_length: int
    ) -> None:
        self.templates, self.words, self.nouns = tuple(templates), tuple(words), frozenset(nouns)
        self.word_length = word_length
        self._numbers = {word: number for number, word in enumerate(words)}
        self._found: dict[str, int | None] = {}

    @classmethod
    def of(cls, file: StoryFile, templates: Sequence[str]) -> "Vocabulary":
        words = [word for word in file.dictionary if re.fullmatch(r"[a-z0-9][a-z0-9'-]*", word)]
        return cls(templates, words, naming_words(file).intersection(words), file.word_length)

    def number(self, word: str) -> int | None:
        """The place in `words` of what the parser would take this whole word for, if anything."""
        if word not in self._found:
            self._found[word] = self._numbers.get(cut(word, self.word_length))
        return self._found[word]

    def is_noun(self, word: str) -> bool:
        number = self.number(word)
        return number is not None and self.words[number] in self.nouns

    @cached_property
    def text(self) -> str:
        """As a field of an observation, which `read_vocabulary` reads."""
        return json.dumps([self.templates, self.words, sorted(self.nouns), self.word_length])


@lru_cache(maxsize=64)
def read_vocabulary(text: str) -> Vocabulary:
    return Vocabulary(*json.loads(text))


def naming_words(file: StoryFile) -> set[str]:
    """The dictionary's nouns and adjectives, or all of it if it marks none."""
    parts = _NOUN if file.made_by_inform else _NOUN | _ADJECTIVE
    return {word for word, flags in file.dictionary.items() if flags & parts} or {*file.dictionary}


def address_of(file: StoryFile, word: str) -> int:
    """Where the dictionary has `word`, or 0. The story's code knows a word by this."""
    return file.word_addresses.get(cut(word, file.word_length), 0)


def cut(word: str, length: int) -> str:
    """As much of a word as a dictionary keeps. It spends two letters on a digit or a hyphen."""
    for end, letter in enumerate(word):
        length -= 1 if letter.isalpha() else 2
        if length < 0:
            return word[:end]
    return word
