"""Moves, and the trajectories that they make. Those that begin alike share nodes."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from loga_pl.games.actions import marked, parse_action

NOTHING = frozenset[str]()


class Move(NamedTuple):
    """What a command did, as far as the texts and the score show."""

    origin: int  # the place where it was played
    command: str
    place: int  # where it led
    reward: int = 0
    gained: frozenset[str] = NOTHING  # things, by their phrases in the inventory
    lost: frozenset[str] = NOTHING
    cells: tuple[int, ...] = ()  # those that it reaches
    interaction: int | None = None  # its own cell; None if it only changes the place
    ends: bool = False
    wins: bool = False
    reply: int = 0  # a hash of it

    @property
    def is_travel(self) -> bool:
        """Any other way to its place would do."""
        return self.interaction is None and not self.ends

    @property
    def takes(self) -> bool:
        return len(self.gained) > len(self.lost)


class Node:
    """A move, and so the state that it led to. The start has no `before`."""

    __slots__ = ("before", "carried", "move", "peak", "place", "reached", "score", "steps", "worth")

    def __init__(self, before: "Node | None", move: Move, worth: float = 0.0) -> None:
        self.before, self.move, self.place, self.worth = before, move, move.place, worth
        self.score: int = move.reward + (before.score if before else 0)
        self.steps: int = before.steps + 1 if before else 0
        self.peak: int = max(self.score, before.peak) if before else self.score
        carried = before.carried if before else NOTHING
        if move.lost or move.gained:
            carried = carried - move.lost | move.gained
        self.carried: frozenset[str] = carried
        reached = before.reached if before else 0
        for cell in move.cells:
            if not reached >> cell & 1:
                reached |= 1 << cell
        self.reached: int = reached
        """A bit for each cell on the trajectory."""

    @property
    def origin(self) -> "Node":
        return self.before or self

    @property
    def rank(self) -> tuple[int, bool, int]:
        return self.score, self.move.wins, -self.steps

    def has(self, cell: int | None) -> bool:
        return cell is not None and bool(self.reached >> cell & 1)

    def trajectory(self) -> list["Node"]:
        """The nodes from the start, which is left out, to this one."""
        nodes, node = [], self
        while node.before:
            nodes.append(node)
            node = node.before
        return nodes[::-1]

    def commands(self) -> list[str]:
        return [node.move.command for node in self.trajectory()]


def plan_of(nodes: Iterable[Node]) -> list[Node]:
    """Those that are more than a way to get somewhere."""
    return [node for node in nodes if not node.move.is_travel or node.move.reward > 0]


class Table:
    """Moves and nodes as rows of plain data, which name each other by number."""

    def __init__(self) -> None:
        self._moves: dict[Move, int] = {}
        self._numbers: dict[Node | None, int] = {None: -1}
        self._nodes: list[tuple[int, int, float]] = []

    def move(self, move: Move) -> int:
        return self._moves.setdefault(move, len(self._moves))

    def node(self, node: Node | None) -> int:
        new, earlier = [], node
        while earlier and earlier not in self._numbers:
            new.append(earlier)
            earlier = earlier.before
        for each in reversed(new):
            self._numbers[each] = len(self._nodes)
            self._nodes.append((self._numbers[each.before], self.move(each.move), each.worth))
        return self._numbers[node]

    def rows(self) -> list[Any]:
        moves = [
            (
                m.origin,
                marked(m.command),
                m.place,
                m.reward,
                sorted(m.gained),
                sorted(m.lost),
                *m[6:],
            )
            for m in self._moves
        ]
        return [moves, self._nodes]

    @staticmethod
    def read(rows: Sequence[Any]) -> tuple[list[Move], list[Node]]:
        moves, nodes = [], list[Node]()
        for origin, command, place, reward, gained, lost, cells, *rest in rows[0]:
            changes = (frozenset(gained), frozenset(lost), tuple(cells))
            moves.append(Move(origin, parse_action(command), place, reward, *changes, *rest))
        for before, move, worth in rows[1]:
            nodes.append(Node(nodes[before] if before >= 0 else None, moves[move], worth))
        return moves, nodes
