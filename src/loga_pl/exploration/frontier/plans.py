"""Edit trajectories into plans: what to do and where, with the way left to the transition graph."""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from loga_pl.exploration.frontier.graph import TransitionGraph
from loga_pl.exploration.frontier.trajectory import Node


class Subgoal(NamedTuple):
    place: int
    room: str
    command: str  # empty for only going there


class Plan(NamedTuple):
    """Return to `start`, run the subgoals, then explore."""

    start: Node
    subgoals: Sequence[Subgoal] = ()


def interactions_of(end: Node) -> list[Node]:
    """The state-changing actions on the way to `end`: all its steps but those of mere travel."""
    return [node for node in end.trajectory() if not node.travel]


def subgoals_of(interactions: Sequence[Node]) -> list[Subgoal]:
    return [Subgoal(node.origin.place, *node.interaction) for node in interactions]


def arrival(end: Node) -> list[Subgoal]:
    return [Subgoal(end.place, end.room, "")] if end.travel else []


def _without_undone(interactions: Sequence[Node], rng: Random) -> list[Node]:
    """Without most pairs in which one undoes the other. Not all: a key is used in between."""
    kept: list[Node] = []
    chance = rng.choice([0.5, 1, 1])
    for node in interactions:
        undone = [done for done in kept if done.change == -node.change and not done.paid]
        if node.change and not node.paid and undone and rng.random() < chance:
            kept.remove(undone[-1])
        else:
            kept.append(node)
    return kept


def thinned(
    interactions: Sequence[Node], graph: TransitionGraph, rng: Random, doubt: float
) -> list[Node]:
    """Without most that never showed anything, and about `doubt` others that did not pay."""
    interactions = _without_undone(interactions, rng)
    seldom, often = rng.uniform(0, 2) * doubt / (len(interactions) + 2), rng.random() ** 0.3

    def kept(node: Node) -> bool:
        purposeful = node.gain > 0 or (node.gain == 0 and graph.useful(node.command))
        return node.paid or rng.random() >= (seldom if purposeful else max(seldom, often))

    return list(filter(kept, interactions))


def shorten(end: Node, graph: TransitionGraph, rng: Random) -> Plan:
    """Repeat a trajectory from some point on, by the shortest ways and with fewer interactions."""
    trajectory = end.trajectory()
    rest = trajectory[rng.randrange(len(trajectory)) if rng.random() < 0.6 else 0 :]
    interactions = set(thinned([node for node in rest if not node.travel], graph, rng, doubt=1.5))
    loyalty = rng.choice([0, 0, 0.5, 1])  # to the old way, which may have had an unseen effect
    kept = [
        node for node in rest if node in interactions or (node.travel and rng.random() < loyalty)
    ]
    return Plan(rest[0].origin, subgoals_of(kept) + arrival(end))


def merge(base: Node, donor: Node, graph: TransitionGraph, rng: Random) -> Plan:
    """Add the donor's interactions to the base's, each after the last before it that both did.

    This is how an object that is needed much later gets picked up on the way.
    """
    ours = interactions_of(base)
    position = {node.aim: i + 1 for i, node in reversed(list(enumerate(ours)))}
    added: list[tuple[int, Node]] = []
    anchor, tail = 0, 0
    for node in thinned(interactions_of(donor), graph, rng, doubt=0.5):
        if node.aim in position:
            anchor, tail = max(anchor, position[node.aim]), len(added)
        else:
            added.append((anchor, node))
    # Nothing of the base's waits for the donor's last ones, so those may come at any later point.
    later = rng.choice([anchor, len(ours), rng.randint(anchor, len(ours))])
    added[tail:] = [(later, node) for _, node in added[tail:]]
    first = added[0][0] if added else len(ours)
    interactions = [(i + 0.5, node) for i, node in enumerate(ours) if i >= first] + added
    start = ours[first - 1] if first else base.trajectory()[0].origin
    return Plan(start, subgoals_of([node for _, node in sorted(interactions, key=lambda d: d[0])]))


def collect(
    base: Node, donors: Sequence[Node], graph: TransitionGraph, rng: Random
) -> list[Subgoal]:
    """After the base's end, do what it lacks of each donor, the nearest first.

    It takes more steps than a merge, but nothing that the base won by luck is put at risk.
    """
    done = {node.aim for node in interactions_of(base)}
    added: list[Node] = []
    waiting = list(donors)
    while waiting:
        routes = graph.routes((added[-1] if added else base).place, {})
        donor = min(waiting, key=lambda node: routes.get(node.place, (math.inf,))[0])
        waiting.remove(donor)
        needs = [] if donor.arrives else thinned(interactions_of(donor), graph, rng, doubt=0.5)
        new = [node for node in needs[:-1] if node.aim not in done]
        added += [*new, donor]
        done.update(node.aim for node in added)
    return subgoals_of(added)


def delivery(
    depot: Node, interactions: Sequence[Node], graph: TransitionGraph, rng: Random
) -> list[Subgoal]:
    """Make a depot ready, as by opening a chest, and offer it most things that paid when taken."""
    at = depot.origin
    there = [node for node in interactions_of(at) if node.origin.room == at.room]
    ready = subgoals_of([node for node in there if not node.gain and graph.useful(node.command)])
    verb, *words = depot.command.split()
    things = [node.command.split()[-1] for node in interactions if node.paid and node.gain > 0]
    offers = [" ".join([verb, thing, *words[1:]]) for thing in things if rng.random() < 0.9]
    return ready + [Subgoal(at.place, at.room, command) for command in ["", *offers]]
