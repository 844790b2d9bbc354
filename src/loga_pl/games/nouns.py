"""Find the things that a player could name here, and one good name for each."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import combinations, pairwise, product
from typing import NamedTuple

from loga_pl.games.bindings import is_understood
from loga_pl.games.emulator import Scene, Thing
from loga_pl.games.grammar import DIRECTIONS
from loga_pl.games.storyfile import StoryFile
from loga_pl.games.vocabulary import address_of, cut, naming_words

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
_WHICH = re.compile(r"[Ww]h(ich|o|at)\b.* do you mean|more specific", re.DOTALL)
_MOST_PHRASES = 12  # That are tried for one object.


class Reach(Enum):
    """How far to look for nouns."""

    IN_SIGHT = auto()
    """The words of `look` and `inventory`, and the nearby objects' names."""
    REVEALED = auto()
    """Also the words in the replies to `examine`."""
    EVERY_OBJECT = auto()
    """Also whatever adjective it takes to tell each object apart."""


class Noun(NamedTuple):
    name: str
    number: int
    """The object that the parser takes it for after `examine`, or 0."""
    meanings: tuple[int, ...]
    """That and its nearby namesakes, since another verb may prefer one of those."""
    is_plural: bool
    is_unclear: bool
    """After `examine` the parser asks which is meant."""
    effect: int
    """That of examining it, which in most Infocom stories depends on how long the parser looks."""
    things: tuple[Thing, ...]
    """The nearby objects with this in their short names; none for scenery outside the tree."""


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
        self._phrases = cache(self._find_phrases)
        self._addresses = lru_cache(maxsize=2**14)(self._find_addresses)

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

    def _noun(self, name: str, examined: Scene, named: Iterable[Thing], others: set[int]) -> Noun:
        """It may also mean any of `others` that the parser knows by its words."""
        words, own = self._addresses(name), self._file.object_words
        meanings = {examined.object, *(number for number in others if words <= own[number])} - {0}
        grammar = "multiple" in examined.text, bool(_WHICH.search(examined.text))
        numbers = examined.object, (*sorted(meanings),)
        return Noun(name, *numbers, *grammar, examined.effect, (*sorted(named),))

    def _find_addresses(self, name: str) -> set[int]:
        return {address_of(self._file, word) for word in name.split()}

    def identify(
        self,
        texts: Sequence[str],
        room: int,
        things: list[Thing],
        examine: Callable[[str], Scene],
        reach: Reach,
    ) -> list[Noun]:
        """One noun for each distinct reply to `examine`, or each object; the best names first."""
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
        reveal = reach is not Reach.IN_SIGHT
        for _ in range(1 + _REVEAL_DEPTH * reveal):
            fresh = {name: examine(name) for name in sorted(ends_phrase) if name not in replies}
            replies.update(fresh)
            for reply in fresh.values() if reveal else ():
                if is_understood(reply.text):
                    read(reply.text)

        def quality(name: str) -> tuple[bool, bool, bool, int, str]:
            whole = ends_phrase.get(name) or " " in name
            return name not in heads, not whole, " " in name, len(name), name

        by_object = reach is Reach.EVERY_OBJECT and any(each.object for each in replies.values())
        if by_object:
            self._tell_apart(texts, replies, examine)
            self._name_the_rest(room, things, replies, examine)
            self._tell_apart(texts, replies, examine)  # One of those names may be unclear too.
        ranked = {name: replies[name] for name in sorted(replies, key=quality)}
        if by_object:
            nouns = self._by_object(ranked, things)
        else:
            nouns = self._by_reply(ranked, things, owners, heads)
        return sorted(nouns, key=lambda noun: quality(noun.name))

    def _by_reply(
        self,
        replies: dict[str, Scene],
        things: list[Thing],
        owners: dict[str, list[Thing]],
        heads: set[str],
    ) -> Iterator[Noun]:
        groups: dict[str, list[str]] = {}
        for name, reply in replies.items():
            if reply.text and is_understood(reply.text):
                groups.setdefault(_gist(name, reply), []).append(name)
        nearby = {thing.number for thing in things}
        for names in groups.values():
            # Things can share a reply ("It is too dark") and still be different things.
            distinct = {tuple(owners[n]): n for n in reversed(names) if n in heads and n in owners}
            if len(distinct) <= 1:
                distinct = {tuple({t for name in names for t in owners.get(name, ())}): names[0]}
            for owned, name in distinct.items():
                yield self._noun(name, replies[name], owned, nearby)

    def _by_object(self, replies: dict[str, Scene], things: list[Thing]) -> Iterator[Noun]:
        """One object may stand for all the scenery, so away from `things` replies count too."""
        nearby = {thing.number: thing for thing in things}
        unnamed = nearby.keys() - {reply.object for reply in replies.values()}
        best: dict[object, str] = {}

        def is_foreign(name: str) -> bool:
            """A parser may take "anything" for an object, which is no name for it."""
            number = replies[name].object
            return number in nearby and not self._addresses(name) & self._file.object_words[number]

        for name in sorted(replies, key=is_foreign):
            reply = replies[name]
            if reply.object in nearby:
                best.setdefault(reply.object, name)
            elif is_understood(reply.text) and (reply.object or "multiple" in reply.text):
                best.setdefault((reply.object, _gist(name, reply)), name)
        for name in best.values():
            thing = nearby.get(replies[name].object)
            yield self._noun(name, replies[name], [thing] if thing else [], unnamed)

    def _tell_apart(
        self, texts: Sequence[str], replies: dict[str, Scene], examine: Callable[[str], Scene]
    ) -> None:
        """Tries an adjective on each word for which the parser had to ask or to guess."""
        said = " ".join([*texts, *(reply.text for reply in replies.values())]).lower()
        asked = {name for name, reply in replies.items() if _WHICH.search(reply.text)}
        unclear = asked | {name for name, reply in replies.items() if INFERENCE.match(reply.text)}
        pairs = {
            (a, b) for a, b in pairwise(WORD.findall(said)) if b in unclear and self._may_name(a)
        }
        for name in sorted(map(" ".join, pairs.union(product(DIRECTIONS[:4], asked)))):
            if name not in replies:
                replies[name] = examine(name)

    def _name_the_rest(
        self,
        room: int,
        things: list[Thing],
        replies: dict[str, Scene],
        examine: Callable[[str], Scene],
    ) -> None:
        """Tries their own words on the objects that no name has reached."""
        named = {reply.object for reply in replies.values()}
        wanted = [(thing.number, _MOST_PHRASES) for thing in things]
        wanted += [(number, 1) for number in self._file.mentioned_objects(room)]
        for number, most in wanted:
            for name in self._phrases(number)[:most] if number not in named else ():
                if name not in replies:
                    replies[name] = examine(name)
                if replies[name].object == number:
                    break

    def _find_phrases(self, number: int) -> list[str]:
        """From the words of its short name, and the others that the parser knows it by."""
        addresses = self._file.object_words[number]
        known = [word for word, at in self._file.word_addresses.items() if at in addresses]
        cuts = {cut(word, self._file.word_length) for word in self._names[number]}
        others = (word for word in known if word not in cuts)
        every = dict.fromkeys([self._names_of(number)[0], *self._names[number], *others])
        words = [word for word in every if WORD.fullmatch(word) and self._may_name(word)]
        return [*words, *(f"{b} {a}" for a, b in combinations(words, 2))][:_MOST_PHRASES]


def _gist(name: str, reply: Scene) -> str:
    """Plurals all get one refusal, and "(the brass lamp)" only reports a guess."""
    return name if "multiple" in reply.text else INFERENCE.sub("", reply.text).strip()
