"""KG-A2C's graph of an episode so far, and all else that it reads beside the game's texts."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from loga_pl.games.bindings import is_understood
from loga_pl.games.grammar import DIRECTIONS
from loga_pl.games.nouns import INFERENCE, NEVER_NAMES, WORD
from loga_pl.games.vocabulary import Vocabulary
from loga_pl.hashing import stable_hash
from loga_pl.state.base import ObservationBuilder, View
from loga_pl.state.rooms import heading, room_name

Edge = tuple[str, str]
YOU, ALL, ARROW = "you", "all", " -> "
_SENTENCE_END = re.compile(r"[.!?]\s")


@lru_cache(maxsize=1 << 14)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(WORD.findall(text.lower()))


def node(name: str) -> str:
    """A name in lower case, with only its words."""
    return " ".join(words_of(name))


@lru_cache(maxsize=1 << 12)
def exits(look: str, feedback: str) -> tuple[str, ...]:
    """The directions that stand after the body's first sentence, even inside a word."""
    body = look.partition(heading(look))[2] if heading(look) else look
    *_, rest = _SENTENCE_END.split(f"{body.strip()} {feedback} ".lower(), maxsplit=1)
    return tuple(f"exit to {way}" for way in DIRECTIONS if way in rest)


@lru_cache(maxsize=1 << 12)
def items(inventory: str) -> tuple[str, ...]:
    """Each line after the colon, less its first word, which is usually an article."""
    lines = map(words_of, inventory.partition(":")[2].splitlines())
    return tuple(" ".join(words[1:] or words) for words in lines if words)


def read_edges(text: str) -> list[Edge]:
    return [line.partition(ARROW)[::2] for line in text.splitlines()]


class KnowledgeGraph(ObservationBuilder):
    """Adds the last `command`, the `score`, the `graph` as lines of "source -> target", the words
    that the graph allows as objects (`mask`), and the story's `vocabulary`.
    """

    names = ("command", "score", "graph", "mask", "vocabulary")
    shown = ("graph",)

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.edges: set[Edge] = set()
        self._room = ""
        self._scene = 0  # a hash of the look and the inventory that `_replies` belong to
        self._replies: dict[str, int | None] = {}  # to `examine`, hashed; None if not understood
        self._written: tuple[set[Edge], str, str] | None = None  # edges, with their graph and mask

    def update(self, view: View) -> dict[str, str]:
        room = node(room_name(view.look))
        edges = {edge for edge in self.edges if edge[0] != YOU}
        edges.update((room, way) for way in exits(view.look, view.feedback))
        edges.update((YOU, name) for name in (room, *items(view.inventory)))
        moves = {*view.directions, *view.directions.values()}
        if room != self._room and not moves.isdisjoint(words_of(view.command)):
            edges.add((self._room, room))
        edges.update((name, room) for name in self.interactive_objects(view))
        self.edges, self._room = set(filter(all, edges)), room  # a dark room has no name
        if self._written is None or self._written[0] != self.edges:
            graph = "\n".join(map(ARROW.join, sorted(self.edges)))
            self._written = (self.edges, graph, " ".join(mask(self.edges, view.vocabulary)))
        texts = (view.command or "look", str(view.score), *self._written[1:], view.vocabulary.text)
        return dict(zip(self.names, texts, strict=True))

    def interactive_objects(self, view: View) -> list[str]:
        """The texts' nouns and adjectives that `examine` recognises, one for each distinct reply.

        Most composed commands change nothing, so replies are kept while the look and the
        inventory stay the same.
        """
        if (scene := stable_hash(f"{view.look}\0{view.inventory}")) != self._scene:
            self._scene, self._replies = scene, {}
        found: dict[int | None, str] = {}
        for text in (view.look, view.inventory, view.feedback) if view.probe.playable else ():
            for word in _nouns(text, view.vocabulary):
                if word not in self._replies:
                    reply = view.probe.after(f"examine {word}").text
                    known = bool(reply.strip()) and is_understood(reply)
                    heard = stable_hash(INFERENCE.sub("", reply).strip())
                    self._replies[word] = heard if known else None
                found.setdefault(self._replies[word], word)
        return [word for reply, word in found.items() if reply is not None] + [ALL]

    def state_dict(self) -> dict[str, Any]:
        graph = {"edges": sorted(self.edges), "room": self._room}
        return graph | {"scene": self._scene, "replies": self._replies}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.edges, self._room = set(map(tuple, state["edges"])), state["room"]
        self._scene, self._replies = state["scene"], dict(state["replies"])


@lru_cache(maxsize=1 << 12)
def _nouns(text: str, vocabulary: Vocabulary) -> tuple[str, ...]:
    """From the last, so that a phrase's noun comes before its adjectives."""
    words = dict.fromkeys(reversed(words_of(text)))
    return tuple(word for word in words if word not in NEVER_NAMES and vocabulary.is_noun(word))


def mask(edges: Iterable[Edge], vocabulary: Vocabulary) -> list[str]:
    """A whole word for each of the dictionary's that is in the name of a node, and for `all`."""
    words = sorted({word for edge in edges for name in edge for word in name.split()} | {ALL})
    allowed = {vocabulary.number(word): word for word in reversed(words)}
    return sorted(word for number, word in allowed.items() if number is not None)
