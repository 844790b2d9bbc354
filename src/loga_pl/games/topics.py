"""The keys under which the finder files what did nothing.

A key must hold all that decides a command and that its recorded facts may lack, which is what
idle commands read too: what is in reach, and whether there is light.
"""

from functools import lru_cache

from loga_pl.games.emulator import Thing
from loga_pl.games.nouns import Noun
from loga_pl.hashing import stable_hash

_IN_ROOM = -1


def topic_keys(
    things: list[Thing], player: int, nouns: list[Noun], heading: str, prelude: int
) -> tuple[int, list[int]]:
    """The key of the place; and each noun's, then "all"'s: alone, in a pair, and with "all".

    `things` begins with the room. `prelude` stands for the code that sees each command first.
    Pairs are too many to retry in every room, so their keys hold that and not the room.
    """
    room = things[0].number
    parents = [thing.parent for thing in things]
    seat = next((thing.parent for thing in things if thing.number == player), room)
    setting = (prelude, _IN_ROOM if seat == room else seat)
    holders = {thing.number: thing.parent for thing in things}

    def whereabouts(thing: Thing) -> str:
        if thing.parent in (room, player):
            return "loose" if thing.parent == room else "held"
        return "packed" if holders.get(thing.parent) == player else "stowed"

    keys = []
    for noun in nouns:
        places = tuple((thing.number, whereabouts(thing)) for thing in noun.things)
        # Scenery that we cannot tell from its namesakes is known by its room.
        identity = places or noun.number or (_IN_ROOM, room)
        unlit = "dark" in noun.reply
        paired = _key(noun.name, identity, unlit, setting)
        contents = sum(parents.count(thing.number) for thing in noun.things)
        keys += [_key(noun), paired, _key(paired, min(contents, 2))]
    # To a parser "all" is nothing, one object or several, in hand, in the room or in a thing.
    amounts = (min(parents.count(player), 2), min(parents.count(room), 3))
    keys += [_key(amounts), 0, _key(amounts, setting)]
    return _key(room, heading, setting), keys


@lru_cache(maxsize=2**14)
def _key(*parts: object) -> int:
    return stable_hash(repr(parts))
