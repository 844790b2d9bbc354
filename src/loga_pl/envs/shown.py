"""The part of a step's result that the game's state alone would not give again."""

from itertools import chain
from typing import Any, NamedTuple

from loga_pl.games.actions import Action, join_actions, split_actions
from loga_pl.state import LocationGraph


class Place(NamedTuple):
    """By the names that `info` gives them."""

    location_hash: int
    map_hash: int
    room: str
    exits: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, graph: LocationGraph) -> "Place":
        room, nearby = graph.location
        exits = tuple((way, to if isinstance(to, str) else to[0]) for way, to in nearby)
        return cls(graph.location_hash, graph.map_hash, room, exits)


class Shown(NamedTuple):
    """Plug-ins and the finder answer from their memories, which asking again would change."""

    hashes: tuple[int, ...]
    fields: dict[str, str]
    actions: tuple[Action, ...]
    fault: bool
    place: Place

    def plain(self) -> list[Any]:
        return [self.hashes, self.fields, join_actions(self.actions), self.fault, self.place]

    @classmethod
    def restore(cls, plain: Any) -> "Shown":
        """Raises `TypeError` or `ValueError` unless `plain` is as `plain()` and JSON leave it."""
        hashes, fields, actions, fault, (location, whole_map, room, exits) = plain
        place = Place(location, whole_map, room, tuple((way, to) for way, to in exits))
        if not (
            [*map(type, plain)] == [list, dict, str, bool, list]
            and all(type(each) is int for each in (*hashes, location, whole_map))
            and all(type(each) is str for each in (*fields.values(), room, *chain(*exits)))
        ):
            raise TypeError("the last observation has a value of the wrong type")
        return cls(tuple(hashes), fields, split_actions(actions), fault, place)
