"""From LoG's locations to rooms, and from their exits to a place for each on the page."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from loga_pl.envs.experience import Places
from loga_pl.games.grammar import SHORT_DIRECTIONS

COMPASS = {
    "n": (0, 1), "ne": (1, 1), "e": (1, 0), "se": (1, -1),
    "s": (0, -1), "sw": (-1, -1), "w": (-1, 0), "nw": (-1, 1),
}  # fmt: skip
_SLOPES = {"u": (1, 1), "d": (-1, -1)}  # Drawn so only where there is room.
_WEAK = 0.2
_AROUND = np.array([*product(range(-3, 4), repeat=2)])
_SWEEPS = 4
_CROSSING = 3  # The cost of a line through a box, beside those of `_bends`.

Link = tuple[int, int, str]
"""Two rooms, and the command that led from the first to the second."""


def direction_of(command: str) -> str | None:
    """In its short form."""
    word = command.lower().removeprefix("go ")
    return SHORT_DIRECTIONS.get(word) or (word if word in SHORT_DIRECTIONS.values() else None)


def merge_locations(places: Places, moves: Iterable[tuple[int, int, str]]) -> dict[int, int]:
    """Each location's room, numbered in order. LoG takes a room whose exits change for another.

    Locations with one name are one room if one has all the other's exits, and these lead somewhere
    with another name, so that a maze stays a maze. Half of the exits will do if a command other
    than a direction led from one to the other.
    """
    rooms = DisjointSet(places)
    exits = {  # Darkness has no name.
        location: {(way, there) for way, there in ways if name and there}
        for location, (name, ways) in places.items()
    }
    for before, after, command in moves:
        fewer, more = sorted((exits[before], exits[after]), key=len)
        is_alike = places[before][0] == places[after][0] and 2 * len(fewer & more) >= len(fewer)
        if is_alike and not direction_of(command):
            rooms.merge(before, after)
    seen: dict[str, list[int]] = {}
    for location, (name, _) in places.items():
        for other in seen.setdefault(name, []):
            fewer, more = sorted((exits[location], exits[other]), key=len)
            if fewer <= more and {there for _, there in fewer} != {name}:
                rooms.merge(location, other)
                break
        else:
            seen[name].append(location)
    numbers: dict[int, int] = {}
    return {location: numbers.setdefault(rooms[location], len(numbers)) for location in places}


def lay_out(rooms: int, links: Sequence[Link]) -> list[tuple[int, int]]:
    """A cell of its own for each room, with x to the east and y to the north.

    Games do not keep to geometry, so this is the grid that bends their directions least.
    """
    ends, offsets, weights = _bearings(links)
    steps = np.zeros((len(ends), rooms))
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
        rest = np.delete(cells, room, 0)
        costs += _CROSSING * _crossings(options[:, None, None], others[:, None], rest).sum((1, 2))
        first, second = cells[ends[~own].T]
        costs += _CROSSING * _crossings(first, second, options[:, None]).sum(1)
        cells[room] = options[(costs + 1e-3 * abs(options - cells[room]).sum(1)).argmin()]
        taken[tuple(cells[room].tolist())] = room
    # Empty rows and columns go.
    x, y = (np.unique(axis, return_inverse=True)[1].tolist() for axis in cells.T)
    return [*zip(x, y, strict=True)]


def _bearings(links: Sequence[Link]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of linked rooms, where the second should lie, and how much that matters.

    If north leads there and west leads back, it lies to the northeast.
    """
    pairs: defaultdict[tuple[int, int], np.ndarray] = defaultdict(lambda: np.zeros((2, 2)))
    for first, second, command in links:
        way, sign = direction_of(command) or "", np.sign(second - first)
        both = [COMPASS.get(way, (0, 0)), _SLOPES.get(way, (0, 0))]
        pairs[min(first, second), max(first, second)] += sign * np.array(both)
    level, sloping = np.sign([*pairs.values()]).reshape(-1, 2, 2).transpose(1, 0, 2)
    is_level = np.abs(level).sum(1) > 0
    offsets = np.where(is_level[:, None], level, sloping)
    return np.array([*pairs], int).reshape(-1, 2), offsets, np.where(is_level, 1, _WEAK)


def _crossings(start: np.ndarray, end: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Whether each line passes through each box that lies between its ends."""
    line, to_box = end - start, box - start
    along, square = (line * to_box).sum(-1), (line * line).sum(-1)
    across = line[..., 0] * to_box[..., 1] - line[..., 1] * to_box[..., 0]
    return np.asarray((along > 0) & (along < square) & (across**2 < 0.16 * square))


def _nearest_free(point: np.ndarray, taken: Mapping[tuple[int, int], int]) -> tuple[int, int]:
    (x, y), reach = point.round().astype(int).tolist(), 0
    while True:
        span = range(-reach, reach + 1)
        if free := [(x + i, y + j) for i in span for j in span if (x + i, y + j) not in taken]:
            return min(free, key=lambda cell: float(np.hypot(*(point - cell))))
        reach += 1


def _bends(drawn: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Each link's cost as drawn, [options, links]: its bearing counts most, then its length."""
    length, unit = np.linalg.norm(drawn, axis=-1), np.linalg.norm(wanted, axis=-1)
    agreement = (drawn * wanted).sum(-1) / (length * np.maximum(unit, 1e-9))
    is_astray = (np.sign(drawn) != np.sign(wanted)).any(-1)
    costs: np.ndarray = (6 * (1 - agreement) + 4 * is_astray) * (unit > 0) + 0.4 * length
    return costs
