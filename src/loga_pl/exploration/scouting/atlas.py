"""The places of a game, and the ways between them."""

import math
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import Any

from loga_pl.exploration.scouting.trajectory import Move, Node, Table
from loga_pl.games.actions import marked, parse_action
from loga_pl.games.grammar import DIRECTIONS
from loga_pl.state.location_graph import Location

Way = tuple[int, str, int]  # from a place, by a command, to a place
Routes = dict[int, tuple[float, Way | None]]  # by place: its distance, and the last way to it

DARK_STEP = 4  # places in the dark look alike, so they offer short cuts that are not there
MISHAP = 30  # steps that one is worth
MOST_OPENERS = 4
NAMED_BY = 10  # places; a game may well begin in the dark


@dataclass(slots=True)
class Passage:
    """What is known of a way."""

    steps: int  # the fewest of a trajectory that ends with it
    openers: tuple[str, ...]  # what that one did in the same place just before
    crossings: int = 0
    mishaps: int = 0  # tries that led elsewhere, or cost things or the game


@dataclass(slots=True)
class Place:
    name: str  # empty in the dark
    outline: str  # of its first description
    exits: dict[str, Any]  # each direction's room, as LoG first saw them
    searches: int = 0  # for its valid actions
    # By situation: a bit for each thing and interaction that those searches began with.
    covered: dict[int, int] = field(default_factory=dict)
    local: int = 0  # a bit for each interaction with what stands here
    offers: dict[str, Move] = field(default_factory=dict)  # what each action did when last offered
    ways: dict[tuple[str, int], Passage] = field(default_factory=dict)  # by command and end

    def likeness(self, outline: str, exits: Mapping[str, Any]) -> float:
        """0 if a room of this name with those exits must be another.

        Doors open and lights go out, so exits may come and go. But in a maze they are all we have.
        Where there are none, as in a vehicle, the description is.
        """
        if self.name and not (exits and self.exits):
            return 0.5 * (outline == self.outline)
        if exits == self.exits:
            return len(DIRECTIONS) + 1
        twins = {way for way in exits if exits[way] == self.name}
        shared = exits.keys() & self.exits.keys()
        if not self.name or twins != {way for way in self.exits if self.exits[way] == self.name}:
            return 0
        if any(exits[way] != self.exits[way] for way in shared if exits[way] and self.exits[way]):
            return 0
        if twins and len(exits.keys() ^ self.exits.keys()) > (len(twins) == 1):
            return 0
        return len(shared)

    def plain(self, table: Table) -> list[Any]:
        masks = [hex(self.local), [[*map(hex, pair)] for pair in self.covered.items()]]
        ways = [
            (marked(command), end, p.steps, [*map(marked, p.openers)], p.crossings, p.mishaps)
            for (command, end), p in self.ways.items()
        ]
        offers = [*map(table.move, self.offers.values())]
        return [self.name, self.outline, self.exits, self.searches, *masks, offers, ways]

    @classmethod
    def restore(cls, fields: Sequence[Any], moves: Sequence[Move]) -> "Place":
        name, outline, exits, searches, local, covered, offers, ways = fields
        place = cls(name, outline, exits, searches, local=int(local, 16))
        place.covered = {int(situation, 16): int(mask, 16) for situation, mask in covered}
        place.offers = {moves[number].command: moves[number] for number in offers}
        for command, end, steps, openers, *counts in ways:
            passage = Passage(steps, (*map(parse_action, openers),), *counts)
            place.ways[parse_action(command), end] = passage
        return place


class Atlas:
    def __init__(self) -> None:
        self.places: list[Place] = []
        self._arrivals: dict[tuple[int, str, str], int] = {}
        self._lengths: dict[int, list[tuple[float, int, Way]]] = {}  # `_exits`, until they change

    def is_dark(self, place: int) -> bool:
        """It has no name, in a game whose rooms have them."""
        return not self.places[place].name and any(each.name for each in self.places[:NAMED_BY])

    def identify(self, location: Location, outline: str) -> int:
        name, exits = location[0], dict(location[1])
        alike = [
            (p.likeness(outline, exits), -i) for i, p in enumerate(self.places) if p.name == name
        ]
        if alike and max(alike)[0]:
            return -max(alike)[1]
        self.places.append(Place(name, outline, exits))
        return len(self.places) - 1

    def arrival(self, origin: int, way: str, outline: str, locate: Callable[[], Location]) -> int:
        """LoG's probes cost twenty commands, so each way's end is located once."""
        if (origin, way, outline) not in self._arrivals:
            self._arrivals[origin, way, outline] = self.identify(locate(), outline)
        return self._arrivals[origin, way, outline]

    def add_way(self, node: Node) -> None:
        move, earlier = node.move, node.origin
        is_step = move.is_travel and " " not in move.command and move.command != "wait"
        if not is_step and (self.is_dark(move.origin) or self.is_dark(move.place)):
            return  # a lamp that goes out leads nowhere
        ways, openers = self.places[move.origin].ways, list[str]()
        passage = ways.setdefault((move.command, move.place), Passage(node.steps + 1, ()))
        if node.steps < passage.steps:
            self._lengths.pop(move.origin, None)
            while earlier.before and earlier.move.origin == move.origin:
                openers.append(earlier.move.command)
                earlier = earlier.before
            last = dict.fromkeys(reversed(openers[:MOST_OPENERS]))
            passage.steps, passage.openers = node.steps, tuple(last)

    def _exits(self, place: int) -> list[tuple[float, int, Way]]:
        """Its ways, each with its length in steps and its end."""
        exits = []
        for (command, end), passage in self.places[place].ways.items():
            risk = passage.mishaps / (passage.mishaps + passage.crossings + 1)
            steps = (1 if self.places[end].name else DARK_STEP) + 0.3 * (" " in command)
            exits.append((steps + MISHAP * risk, end, (place, command, end)))
        return exits

    def note(self, way: Way, is_mishap: bool) -> None:
        passage = self.places[way[0]].ways[way[1:]]
        passage.mishaps += is_mishap
        passage.crossings += not is_mishap
        if passage.mishaps:
            self._lengths.pop(way[0], None)

    def routes(self, start: int, shut: Container[Way], goal: int | None = None) -> Routes:
        """The shortest way to each place in reach, or to all that are nearer than `goal`."""
        routes: Routes = {}
        nearest, lengths = [math.inf] * len(self.places), self._lengths
        queue: list[tuple[float, int, Way | None]] = [(0.0, start, None)]
        nearest[start] = 0.0
        while queue and goal not in routes:
            distance, place, last = heappop(queue)
            if place in routes:
                continue
            routes[place] = distance, last
            if place not in lengths:
                lengths[place] = self._exits(place)
            for length, end, way in lengths[place]:
                if distance + length < nearest[end] and way not in shut:
                    nearest[end] = distance + length
                    heappush(queue, (distance + length, end, way))
        return routes

    def state_dict(self, table: Table) -> dict[str, Any]:
        places = [place.plain(table) for place in self.places]
        return {"places": places, "arrivals": [*self._arrivals.items()]}

    def load_state_dict(self, state: Mapping[str, Any], moves: Sequence[Move]) -> None:
        self._arrivals = {tuple(key): place for key, place in state["arrivals"]}
        self._lengths = {}
        self.places = [Place.restore(fields, moves) for fields in state["places"]]
