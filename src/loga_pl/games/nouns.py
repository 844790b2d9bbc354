"""Find the things that a player could name here, and one good name for each."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from loga_pl.games.bindings import is_understood
from loga_pl.games.emulator import Thing
from loga_pl.games.grammar import DIRECTIONS
from loga_pl.games.storyfile import StoryFile

_WORD = re.compile(r"[a-z0-9]+(?:[-'][a-z0-9]+)*")
_NOUN, _ADJECTIVE = 0x80, 0x20
_NEVER_NAMES = frozenset(
    """a an the and but or of to in on at is are all each every everything both other another any
    some it its them they him his her he she you your yourself me my myself self i this that these
    those then there here with from for not no except as by""".split()
)
# How many times the extended action set follows a description to the things that it mentions.
_REVEAL_DEPTH = 2


class Noun(NamedTuple):
    name: str
    things: tuple[Thing, ...]
    """The nearby objects that it may mean; none for scenery that the tree does not hold."""


class Nouns:
    def __init__(self, file: StoryFile, with_directions: bool) -> None:
        self._file = file
        made_by_inform = file.data[0x3C:0x3D] in (b"5", b"6") or file.data[0x12:0x13] != b"8"
        parts = _NOUN if made_by_inform else _NOUN | _ADJECTIVE
        self._known = {word for word, flags in file.dictionary.items() if flags & parts}
        self._known = self._known or set(file.dictionary)
        if not with_directions:
            self._known -= {word[: file.word_length] for word in (*DIRECTIONS, "above", "below")}
        self.words_in = lru_cache(maxsize=4096)(self._words_in)
        self._names = [_WORD.findall(name.lower()) for name in file.object_names]

    def _words_in(self, text: str) -> dict[str, bool]:
        """The words of `text` that may name a thing, each with whether it ever ends a phrase."""
        text, found = text.lower(), dict[str, bool]()
        matches = [match for match in _WORD.finditer(text) if self._may_name(match[0])]
        starts = {match.start() for match in matches}
        for match in matches:
            found[match[0]] = found.get(match[0], False) or match.end() + 1 not in starts
        for compound in _WORD.findall(text):
            for part in re.split("[-']", compound):
                if self._may_name(part):
                    found.setdefault(part, False)
        return found

    def _may_name(self, word: str) -> bool:
        # The dictionary spends two of its letters on a digit or a hyphen.
        room, cut = self._file.word_length, ""
        for letter in word:
            room -= 1 if letter.isalpha() else 2
            if room < 0:
                break
            cut += letter
        return cut in self._known and word not in _NEVER_NAMES

    def identify(
        self,
        texts: Iterable[str],
        things: list[Thing],
        examine: Callable[[str], str],
        reveal: bool,
    ) -> list[Noun]:
        """One noun for each distinct reply to `examine`. With `reveal`, replies give words too."""
        ends_phrase: dict[str, bool] = {}

        def read(text: str) -> None:
            for word, last in self.words_in(text).items():
                ends_phrase[word] = ends_phrase.get(word, False) or last

        for text in texts:
            read(text)
        owners: dict[str, list[Thing]] = {}
        heads = set()
        for thing in things:
            words = self._names[thing.number] if thing.number < len(self._names) else []
            usable = [word for word in words if self._may_name(word)]
            # "Pile of leaves" and "bottle of water" are both named by what comes before "of".
            head = [word for word in words[: (*words, "of").index("of")] if word in usable][-1:]
            heads.update(head)
            phrases = [" ".join(usable)] if len(usable) > 1 else []
            for name in dict.fromkeys(usable + phrases):
                owners.setdefault(name, []).append(thing)
                ends_phrase.setdefault(name, False)

        replies: dict[str, str] = {}
        for _ in range(1 + _REVEAL_DEPTH * reveal):
            fresh = {name: examine(name) for name in sorted(ends_phrase) if name not in replies}
            replies.update(fresh)
            for reply in fresh.values() if reveal else ():
                if is_understood(reply):
                    read(reply)

        groups: dict[str, list[str]] = {}
        for name, reply in replies.items():
            if reply and is_understood(reply):
                groups.setdefault(reply, []).append(name)

        def quality(name: str) -> tuple[bool, bool, bool, int, str]:
            whole = ends_phrase[name] or " " in name
            return name not in heads, not whole, " " in name, len(name), name

        nouns = []
        for names in groups.values():
            names.sort(key=quality)
            meant = {thing for name in names for thing in owners.get(name, ())}
            # Things can share a reply ("It is too dark") and still be different things.
            distinct = {tuple(owners[name]): name for name in reversed(names) if name in heads}
            if len(distinct) > 1:
                nouns += [Noun(name, owned) for owned, name in distinct.items()]
            else:
                nouns.append(Noun(names[0], tuple(sorted(meant))))
        return sorted(nouns)
