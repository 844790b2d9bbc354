"""From LoG's locations to rooms, and from their exits to a place for each on the page."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np

from loga_pl.envs.experience import Places
from loga_pl.games.grammar import SHORT_DIRECTIONS

COMPASS = {
    "n": (0, 1), "ne": (1, 1), "e": (1, 0), "se": (1, -1),
    "s": (0, -1), "sw": (-1, -1), "w": (-1, 0), "nw": (-1, 1),
}  # fmt: skip
_SLOPES = {"u": (0.5, 1), "d": (-0.5, -1)}  # Drawn only roughly so.
_WEAK = 0.2
_AROUND = np.array([*product(range(-3, 4), repeat=2)])
_SWEEPS = 4

Link = tuple[int, int, str]
"""Two rooms, and the command that led from the first to the second."""


def direction_of(command: str) -> str | None:
    """In its short form."""
    word = command.lower().removeprefix("go ")
    return SHORT_DIRECTIONS.get(word) or (word if word in SHORT_DIRECTIONS.values() else None)


def merge_locations(places: Places, moves: Iterable[tuple[int, int, str]]) -> dict[int, int]:
    """Each location's room, numbered in order. LoG takes a room whose exits change for another.

    Locations with one name are one room if a command other than a direction led from one to the
    other, or if their exits agree and lead somewhere with another name. So a maze stays a maze.
    """
    leader = {location: location for location in places}

    def find(location: int) -> int:
        while leader[location] != location:
            leader[location] = location = leader[leader[location]]
        return location

    for before, after, command in moves:
        if places[before][0] == places[after][0] and not direction_of(command):
            leader[find(after)] = find(before)
    seen: dict[str, list[tuple[int, dict[str, str]]]] = {}
    for location, (name, exits) in places.items():
        own = {direction: there for direction, there in exits if there}  # Darkness has no name.
        for other, theirs in seen.setdefault(name, []):
            shared = own.keys() & theirs.keys()
            is_alike = all(own[way] == theirs[way] for way in shared)
            if is_alike and (any(own[way] != name for way in shared) or not (own and theirs)):
                leader[find(location)] = find(other)
                break
        else:
            seen[name].append((location, own))
    numbers: dict[int, int] = {}
    return {location: numbers.setdefault(find(location), len(numbers)) for location in places}


def lay_out(rooms: int, links: Sequence[Link]) -> list[tuple[int, int]]:
    """A cell of its own for each room, with x to the east and y to the north.

    Games do not keep to geometry, so this is the grid that bends their directions least.
    """
    ends = np.array([link[:2] for link in links], int).reshape(-1, 2)
    ways = [direction_of(command) or "" for *_, command in links]
    offsets = np.array([(COMPASS | _SLOPES).get(way, (0, 0)) for way in ways], float).reshape(-1, 2)
    weights = np.array([1 if way in COMPASS else _WEAK for way in ways])
    steps = np.zeros((len(links), rooms))
    np.put_along_axis(steps, ends, np.array([[-1, 1]]), 1)
    pulls = steps.T * weights
    guess = np.linalg.solve(pulls @ steps + 1e-6 * np.eye(rooms), pulls @ offsets)
    guess = 2 * (guess - guess[0])  # With a spare cell between neighbours.

    taken: dict[tuple[int, int], int] = {}
    for room, point in enumerate(guess):
        taken[_nearest_free(point, taken)] = room
    cells = np.array([*taken])
    for _, room in product(range(_SWEEPS), range(rooms)):
        own = (ends == room).any(1)
        sign = np.where(ends[own, 0] == room, 1, -1)[:, None]
        others = cells[ends[own].sum(1) - room]
        del taken[tuple(cells[room].tolist())]
        options = np.array([c for c in (cells[room] + _AROUND).tolist() if tuple(c) not in taken])
        costs = _bends(sign * (others - options[:, None]), offsets[own]) @ weights[own]
        cells[room] = options[(costs + 1e-3 * abs(options - cells[room]).sum(1)).argmin()]
        taken[tuple(cells[room].tolist())] = room
    # Empty rows and columns go.
    x, y = (np.unique(axis, return_inverse=True)[1].tolist() for axis in cells.T)
    return [*zip(x, y, strict=True)]


def _nearest_free(point: np.ndarray, taken: Mapping[tuple[int, int], int]) -> tuple[int, int]:
    (x, y), reach = point.round().astype(int).tolist(), 0
    while True:
        span = range(-reach, reach + 1)
        if free := [(x + i, y + j) for i in span for j in span if (x + i, y + j) not in taken]:
            return min(free, key=lambda cell: float(np.hypot(*(point - cell))))
        reach += 1


def _bends(drawn: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The cost of each link as drawn, [options, links]: its bearing counts most, then its length."""
    length, unit = np.linalg.norm(drawn, axis=-1), np.linalg.norm(wanted, axis=-1)
    agreement = (drawn * wanted).sum(-1) / (length * np.maximum(unit, 1e-9))
    is_astray = (np.sign(drawn) != np.sign(wanted)).any(-1)
    costs: np.ndarray = (6 * (1 - agreement) + 4 * is_astray) * (unit > 0) + 0.4 * length
    return costs
