"""A way from the start of the game, as a chain of nodes. Those that begin alike share nodes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from loga_pl.exploration.frontier.reading import families

WON = "(won)"  # in place of a room's name, after the step that wins the game


def arrival_at(place: int) -> tuple[str, str]:
    """The aim of being paid for entering `place`."""
    return str(place), ""


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Node:
    """A command that was played, and so the state it led to. The start has no `before`."""

    before: "Node | None"
    place: int  # where it led
    room: str  # that place's name
    score: int
    peak: int  # the highest score on the trajectory so far
    steps: int = 0
    command: str = ""
    sight: int = 0  # a hash of all that the network was given when the command was chosen
    gain: int = 0  # in things carried
    change: int = 0  # see `reading.change`
    travel: bool = False  # it changed only the place, so any other way there would do

    @property
    def origin(self) -> "Node":
        return self.before or self

    @property
    def paid(self) -> bool:
        return self.score > self.origin.score

    @property
    def interaction(self) -> tuple[str, str]:
        """What was done, and in which room."""
        return self.origin.room, self.command

    @property
    def arrives(self) -> bool:
        """It was paid for entering a place."""
        return self.paid and " " not in self.command and self.place != self.origin.place

    @property
    def aim(self) -> tuple[str, str]:
        """What tells it from other steps. A place pays from any side, and a thing in any room."""
        if self.arrives:
            return arrival_at(self.place)
        if self.paid and self.gain > 0:
            return str(self.change), "take"
        if self.paid and self.gain < 0:  # one depot, whatever is brought
            return self.origin.room, families(self.command)[1]
        return self.interaction

    @property
    def rank(self) -> tuple[int, bool, int]:
        return self.score, self.room == WON, -self.steps

    def trajectory(self) -> list["Node"]:
        """The nodes from the start to this one."""
        nodes, node = [], self
        while node.before:
            nodes.append(node)
            node = node.before
        return nodes[::-1]

    def commands(self) -> tuple[str, ...]:
        return tuple(node.command for node in self.trajectory())


class NodeTable:
    """Nodes as rows of plain data, in which each names the one before it by its row."""

    _COLUMNS = tuple(field.name for field in fields(Node))[1:]

    def __init__(self) -> None:
        self.rows: list[list[Any]] = []
        self._numbers: dict[Node | None, int] = {None: -1}

    def add(self, node: Node) -> int:
        new: list[Node] = []
        earlier: Node | None = node
        while earlier and earlier not in self._numbers:
            new.append(earlier)
            earlier = earlier.before
        for each in reversed(new):
            self._numbers[each] = len(self.rows)
            values = (getattr(each, name) for name in self._COLUMNS)
            self.rows.append([self._numbers[each.before], *values])
        return self._numbers[node]

    @staticmethod
    def read(rows: Iterable[Sequence[Any]]) -> list[Node]:
        nodes: list[Node] = []
        for before, *values in rows:
            nodes.append(Node(nodes[before] if before >= 0 else None, *values))
        return nodes
