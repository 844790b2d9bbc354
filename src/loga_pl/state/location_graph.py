"""LoG: the paper's Algorithms 1 and 2, from text alone."""

import copy
import json
from collections.abc import Iterator, Mapping
from operator import index
from typing import Any, Self

from loga_pl.errors import UserError
from loga_pl.hashing import stable_hash
from loga_pl.state.base import Probe, StateHash, View
from loga_pl.state.rooms import heading, lines_of, room_name

# Algorithm 1 walks every path of `depth` moves, and holds a copy of the game for each command
# that it tries on the way. In Zork I each level takes four or five times as much as the last.
MAX_DEPTH = 5

Location = tuple[str, tuple[tuple[str, "str | Location"], ...]]
"""A room's name, and what lies in each direction that leads somewhere."""


def locate(here: Probe, directions: Mapping[str, str], depth: int) -> Location:
    """Algorithm 1. A move that ends the game leads to a room with no name."""
    if not here.playable:
        return "", ()
    nearby: list[tuple[str, str | Location]] = []
    for direction, there in _moves(here, directions):
        if there.ended:
            nearby.append((direction, ""))
        elif depth > 1:
            nearby.append((direction, locate(there, directions, depth - 1)))
        else:
            nearby.append((direction, room_name(there.after("look").text)))
    return room_name(here.after("look").text), tuple(nearby)


def _moves(here: Probe, directions: Mapping[str, str]) -> Iterator[tuple[str, Probe]]:
    """Line 7, "env changed", as a player would judge it."""
    name = room_name(here.after("look").text)
    if here.asking:
        return  # A direction would be taken for an answer.
    refusals = set()
    for direction, command in directions.items():
        there = here.after(command)
        if there.ended:
            yield direction, there
        elif there.playable and there.text not in refusals:
            look = there.after("look").text
            # Between rooms of one name, only the heading in the reply shows that we moved.
            if room_name(look) != name or heading(look) in lines_of(there.text):
                yield direction, there
            else:
                refusals.add(there.text)


class LocationGraph(StateHash):
    """h(po1), of the location, and h(po2), of the last look at every location (Eqs. 4 to 6).

    Args:
        depth: How many moves away Algorithm 1 looks to tell rooms of one name apart, 1 to 5.
        cur_room: Give the agent h(po1).
        last_look: Give the agent h(po2).
        joint: Give one hash of these together, as the authors' code does. With `last_look` it
            covers the inventory's text too.
    """

    max_depth: float = MAX_DEPTH

    def __init__(
        self, depth: int = 1, cur_room: bool = True, last_look: bool = True, joint: bool = False
    ) -> None:
        if type(depth) is not int or not 1 <= depth <= self.max_depth:
            raise UserError(
                f"The location graph's depth must be from 1 to {MAX_DEPTH}, not {depth!r}. "
                "Each level multiplies a step's time and memory by the number of exits."
            )
        if not (cur_room or last_look):
            raise UserError(
                "cur_room and last_look are both false, which leaves no hash. "
                "For an agent without hashes, set state_hash to null."
            )
        self.depth = depth
        self.cur_room = cur_room
        self.last_look = last_look
        self.joint = joint
        self.reset()

    @property
    def size(self) -> int:
        return 1 if self.joint else self.cur_room + self.last_look

    @property
    def label(self) -> str:
        settings = f"depth={self.depth}, cur_room={self.cur_room}, last_look={self.last_look}"
        return f"{super().label}({settings}{', joint=True' * self.joint})"

    def reset(self) -> None:
        self._last_looks: dict[int, int] = {}
        self.location: Location = ("", ())
        self.location_hash = self.map_hash = 0

    def update(self, view: View) -> tuple[int, ...]:
        """Algorithm 2."""
        self.location = self._locate(view)
        self.location_hash = stable_hash(json.dumps(self.location))
        self._last_looks[self.location_hash] = stable_hash(view.look)
        # Sorted, since the map is the same in whatever order its rooms were found.
        self.map_hash = stable_hash(repr(sorted(self._last_looks.items())))
        hashes = (self.location_hash,) * self.cur_room + (self.map_hash,) * self.last_look
        if self.joint:
            return (stable_hash(json.dumps([*hashes, view.inventory * self.last_look])),)
        return hashes

    def _locate(self, view: View) -> Location:
        return locate(view.probe, view.directions, self.depth)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Bookmarks copy a graph often, and these two hold only values that cannot change."""
        twin = memo[id(self)] = object.__new__(type(self))
        memo[id(self.location)] = self.location
        memo[id(self._last_looks)] = self._last_looks.copy()
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def state_dict(self) -> dict[str, Any]:
        return {"last_looks": list(self._last_looks.items())}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        try:
            self._last_looks = {index(place): index(look) for place, look in state["last_looks"]}
        except (KeyError, TypeError, ValueError) as error:
            raise UserError("The saved location graph is not a list of pairs of hashes.") from error


class UnlimitedLocationGraph(LocationGraph):
    """For a story with so few exits that it can afford any depth."""

    max_depth = float("inf")
