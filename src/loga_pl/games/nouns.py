"""Find the things that a player could name here, and one good name for each."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from loga_pl.games.bindings import is_understood
from loga_pl.games.emulator import Scene, Thing
from loga_pl.games.grammar import DIRECTIONS
from loga_pl.games.storyfile import StoryFile
from loga_pl.games.vocabulary import cut, naming_words

WORD = re.compile(r"[a-z0-9]+(?:[-'][a-z0-9]+)*")
_FUNCTION_WORDS = """
    a an the and but or of to in on at is are all each every everything both other another any
    some it its them they him his her he she you your yourself me my myself i this that these
    those then there here with from for not no except as by
    one two three four five six seven eight nine ten"""
NEVER_NAMES = frozenset(_FUNCTION_WORDS.split())
_AMOUNTS = frozenset(["set", "pile", "piece", "pair", "bunch", "copy", "quantity", "lump", "heap"])
INFERENCE = re.compile(r"^\s*\(.*\)\n")
# How many times the extended action set follows a description to the things that it mentions.
_REVEAL_DEPTH = 2


class Noun(NamedTuple):
    name: str
    reply: str
    """The first line of the reply to `examine`."""
    number: int
    """If `things` is empty, the object that the parser took it for; 0 if that is unclear."""
    things: tuple[Thing, ...]
    """The nearby objects that it may mean; none for scenery that the tree does not hold."""


class Nouns:
    def __init__(self, file: StoryFile, with_directions: bool) -> None:
        self._file = file
        self._known = naming_words(file)
        if not with_directions:
            self._known -= {word[: file.word_length] for word in (*DIRECTIONS, "above", "below")}
        self.words_in = lru_cache(maxsize=4096)(self._words_in)
        self.vocabulary = lru_cache(maxsize=2**14)(self._vocabulary)
        self._may_name = lru_cache(maxsize=2**14)(self._is_noun)
        self._names = [WORD.findall(name.lower()) for name in file.object_names]
        self._named: dict[str, list[int]] = {}
        for number, words in enumerate(self._names):
            for word in words:
                self._named.setdefault(word, []).append(number)
        self._names_of = cache(self._find_names)

    def _words_in(self, text: str) -> dict[str, bool]:
        """The words of `text` that may name a thing, each with whether it ever ends a phrase."""
        text, found = text.lower(), dict[str, bool]()
        matches = [match for match in WORD.finditer(text) if self._may_name(match[0])]
        starts = {match.start() for match in matches}
        for match in matches:
            found[match[0]] = found.get(match[0], False) or match.end() + 1 not in starts
        for compound in WORD.findall(text):
            for part in re.split("[-']", compound):
                if len(part) > 1 and self._may_name(part):
                    found.setdefault(part, False)
        return found

    def _vocabulary(self, *texts: str) -> str:
        """The naming words of `texts`, in a fixed order."""
        return " ".join(sorted({word for text in texts for word in self.words_in(text)}))

    def _is_noun(self, word: str) -> bool:
        known = cut(word, self._file.word_length) in self._known
        return known and word not in NEVER_NAMES and not word.isdigit()

    def everything(self) -> list[str]:
        """Every word that may name a thing, as the dictionary spells it."""
        return sorted(word for word in self._known if word.isascii() and word.isalpha())

    def is_name(self, name: str) -> bool:
        """Whether `identify` could ever call something this."""
        if " " in name:
            owners = self._named.get(name.partition(" ")[0], ())
            return any(name in self._names_of(number)[1] for number in owners)
        return self._may_name(name)

    def _find_names(self, number: int) -> tuple[str, list[str]]:
        """The word that best names an object, and all the ways its short name gives to say it."""
        words = self._names[number] if number < len(self._names) else []
        usable = [word for word in words if self._may_name(word)]
        # A bottle of water is a bottle, but a set of keys is keys.
        heads = [word for word in words[: (*words, "of").index("of")] if word in usable]
        if not heads or heads[-1] in _AMOUNTS:
            heads = usable if "of" in words else heads
        # Jericho drops a capitalised word that stands alone, and its ceilings are the default's.
        as_written = self._file.object_names[number] if words else ""
        singles = [word for word in usable if word in as_written]
        phrases = [" ".join(usable)] if len(words) > 1 and usable else []
        return "".join(heads[-1:]), list(dict.fromkeys(singles + phrases))

    def _noun(self, name: str, examined: Scene, things: Iterable[Thing]) -> Noun:
        things, number = tuple(sorted(things)), 0
        if not things and name in self._named:
            # The parser leaves the object that it chose in a global variable.
            chosen = set(self._named[name]).intersection(examined.variables())
            number = min(chosen) if len(chosen) == 1 else 0
        return Noun(name, examined.text.strip().partition("\n")[0], number, things)

    def identify(
        self,
        texts: Iterable[str],
        things: list[Thing],
        examine: Callable[[str], Scene],
        reveal: bool,
    ) -> list[Noun]:
        """One noun for each distinct reply to `examine`, the best names first.

        With `reveal`, the replies are searched for more words.
        """
        ends_phrase: dict[str, bool] = {}

        def read(text: str) -> None:
            for word, last in self.words_in(text).items():
                ends_phrase[word] = ends_phrase.get(word, False) or last

        for text in texts:
            read(text)
        owners: dict[str, list[Thing]] = {}
        heads = set()
        for thing in things:
            head, names = self._names_of(thing.number)
            heads.add(head)
            for name in names if head in names or head not in ends_phrase else [head, *names]:
                owners.setdefault(name, []).append(thing)
                ends_phrase.setdefault(name, False)

        replies: dict[str, Scene] = {}
        for _ in range(1 + _REVEAL_DEPTH * reveal):
            fresh = {name: examine(name) for name in sorted(ends_phrase) if name not in replies}
            replies.update(fresh)
            for reply in fresh.values() if reveal else ():
                if is_understood(reply.text):
                    read(reply.text)

        groups: dict[str, list[str]] = {}
        for name, reply in replies.items():
            if reply.text and is_understood(reply.text):
                # Plurals all get one refusal, and "(the brass lamp)" only reports a guess.
                key = name if "multiple" in reply.text else INFERENCE.sub("", reply.text).strip()
                groups.setdefault(key, []).append(name)

        def quality(name: str) -> tuple[bool, bool, bool, int, str]:
            whole = ends_phrase[name] or " " in name
            return name not in heads, not whole, " " in name, len(name), name

        nouns = []
        for names in groups.values():
            names.sort(key=quality)
            meant = {thing for name in names for thing in owners.get(name, ())}
            # Things can share a reply ("It is too dark") and still be different things.
            distinct = {tuple(owners[n]): n for n in reversed(names) if n in heads and n in owners}
            if len(distinct) > 1:
                nouns += [
                    self._noun(name, replies[name], owned) for owned, name in distinct.items()
                ]
            else:
                nouns.append(self._noun(names[0], replies[names[0]], meant))
        return sorted(nouns, key=lambda noun: quality(noun.name))
