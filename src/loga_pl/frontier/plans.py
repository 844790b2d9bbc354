"""Edit trails into plans. A plan names what to do and where, and leaves the way to the atlas."""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from loga_pl.frontier.atlas import Atlas
from loga_pl.frontier.trail import Move


class Errand(NamedTuple):
    place: int
    room: str
    command: str  # empty for only going there


class Outing(NamedTuple):
    """Return to `start`, run the errands, then explore."""

    start: Move
    errands: Sequence[Errand] = ()


def deeds_of(end: Move) -> list[Move]:
    return [move for move in end.trail() if not move.travel]


def errands_of(deeds: Sequence[Move]) -> list[Errand]:
    return [Errand(move.origin.place, *move.deed) for move in deeds]


def arrival(end: Move) -> list[Errand]:
    return [Errand(end.place, end.room, "")] if end.travel else []


def _without_undone(deeds: Sequence[Move], rng: Random) -> list[Move]:
    """Without most pairs in which one deed undoes the other. Not all: a key is used in between."""
    kept: list[Move] = []
    chance = rng.choice([0.5, 1, 1])
    for move in deeds:
        undone = [done for done in kept if done.change == -move.change and not done.paid]
        if move.change and not move.paid and undone and rng.random() < chance:
            kept.remove(undone[-1])
        else:
            kept.append(move)
    return kept


def thinned(deeds: Sequence[Move], atlas: Atlas, rng: Random, doubt: float) -> list[Move]:
    """Without most deeds that never showed anything, and about `doubt` others that did not pay."""
    deeds = _without_undone(deeds, rng)
    seldom, often = rng.uniform(0, 2) * doubt / (len(deeds) + 2), rng.random() ** 0.3

    def kept(move: Move) -> bool:
        purposeful = move.gain > 0 or (move.gain == 0 and atlas.useful(move.command))
        return move.paid or rng.random() >= (seldom if purposeful else max(seldom, often))

    return list(filter(kept, deeds))


def shorten(end: Move, atlas: Atlas, rng: Random) -> Outing:
    """Do again what a trail did from some point on, by the shortest ways and with fewer deeds."""
    trail = end.trail()
    rest = trail[rng.randrange(len(trail)) if rng.random() < 0.6 else 0 :]
    deeds = set(thinned([move for move in rest if not move.travel], atlas, rng, doubt=1.5))
    loyalty = rng.choice([0, 0, 0.5, 1])  # to the old way, which may have had an unseen effect
    kept = [move for move in rest if move in deeds or (move.travel and rng.random() < loyalty)]
    return Outing(rest[0].origin, errands_of(kept) + arrival(end))


def merge(base: Move, donor: Move, atlas: Atlas, rng: Random) -> Outing:
    """Add the donor's deeds to the base's, each after the last deed before it that both did.

    This is how an object that is needed much later gets picked up on the way.
    """
    ours = deeds_of(base)
    position = {move.aim: i + 1 for i, move in reversed(list(enumerate(ours)))}
    added: list[tuple[int, Move]] = []
    anchor, tail = 0, 0
    for move in thinned(deeds_of(donor), atlas, rng, doubt=0.5):
        if move.aim in position:
            anchor, tail = max(anchor, position[move.aim]), len(added)
        else:
            added.append((anchor, move))
    # Nothing of the base's waits for the donor's last deeds, so those may come at any later point.
    later = rng.choice([anchor, len(ours), rng.randint(anchor, len(ours))])
    added[tail:] = [(later, move) for _, move in added[tail:]]
    first = added[0][0] if added else len(ours)
    deeds = [(i + 0.5, move) for i, move in enumerate(ours) if i >= first] + added
    start = ours[first - 1] if first else base.trail()[0].origin
    return Outing(start, errands_of([move for _, move in sorted(deeds, key=lambda d: d[0])]))


def collect(base: Move, donors: Sequence[Move], atlas: Atlas, rng: Random) -> list[Errand]:
    """After the base's end, do what it lacks of each donor, the nearest first.

    It takes more steps than a merge, but nothing that the base won by luck is put at risk.
    """
    done = {move.aim for move in deeds_of(base)}
    added: list[Move] = []
    waiting = list(donors)
    while waiting:
        routes = atlas.routes((added[-1] if added else base).place, {})
        donor = min(waiting, key=lambda move: routes.get(move.place, (math.inf,))[0])
        waiting.remove(donor)
        needs = [] if donor.arrives else thinned(deeds_of(donor), atlas, rng, doubt=0.5)
        new = [move for move in needs[:-1] if move.aim not in done]
        added += [*new, donor]
        done.update(move.aim for move in added)
    return errands_of(added)


def delivery(depot: Move, deeds: Sequence[Move], atlas: Atlas, rng: Random) -> list[Errand]:
    """Make a depot ready, as by opening a chest, and offer it most things that paid when taken."""
    at = depot.origin
    there = [move for move in deeds_of(at) if move.origin.room == at.room]
    ready = errands_of([move for move in there if not move.gain and atlas.useful(move.command)])
    verb, *words = depot.command.split()
    things = [move.command.split()[-1] for move in deeds if move.paid and move.gain > 0]
    offers = [" ".join([verb, thing, *words[1:]]) for thing in things if rng.random() < 0.9]
    return ready + [Errand(at.place, at.room, command) for command in ["", *offers]]
