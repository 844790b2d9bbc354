"""Survey: bring each thing, and the effect of each interaction, to each place, and search there.

Most puzzles need one thing in one place, and wandering would leave many such pairs untried.
"""

from functools import reduce
from operator import or_
from random import Random

from loga_pl.exploration.scouting.archive import PLACE, PROMISING, THING, Cell
from loga_pl.exploration.scouting.atlas import Place
from loga_pl.exploration.scouting.gathering import fetch
from loga_pl.exploration.scouting.player import Player
from loga_pl.exploration.scouting.walker import Walker
from loga_pl.exploration.scouting.wandering import Wandering

INTERACTION_ODDS = 0.15  # beside a thing's
MORE_THINGS, MOST_STOPS = 5, 8
GIVEN_UP = -1  # in place of a situation
GIVE_UP_CHANCE = 0.3  # on a pair that could not be brought together


def _brought(place: Place) -> int:
    return reduce(or_, place.covered.values(), 0)


def survey(player: Player, rng: Random, patience: int, until: int) -> Walker | None:
    """None if there is no pair left to try."""
    if not (pair := _draw_pair(player, rng)):
        return None
    (cell, goal), archive = pair, player.archive
    place, arrival = player.atlas.places[goal], archive.find(PLACE, str(goal))
    assert cell.holder and arrival and arrival.richest
    walker = Walker(player, cell.holder, rng)
    if not _can_reach(walker, goal):  # it lies behind a door that has shut, or not yet opened
        walker = Walker(player, arrival.richest, rng)
        fetch(walker, cell, [])
    things = [c for c in archive.cells if c.kind == THING and c.weight == 1 and c.shortest]
    lacking = [c for c in things if not _brought(place) >> c.number & 1]
    for thing in rng.sample(lacking, min(len(lacking), MORE_THINGS)):
        start = walker.state
        if thing.name not in walker.node.carried and fetch(walker, thing, []):
            is_laden = start.node.carried <= walker.node.carried
            walker.state = walker.state if is_laden and _can_reach(walker, goal) else start
    archive.hold(walker.node)
    _tour(walker, goal, patience, until)
    if rng.random() < GIVE_UP_CHANCE:
        place.covered[GIVEN_UP] = place.covered.get(GIVEN_UP, 0) | 1 << cell.number
    return walker


def _can_reach(walker: Walker, goal: int) -> bool:
    start, is_reached = walker.state, walker.travel(goal)
    walker.state = start
    return is_reached


def _draw_pair(player: Player, rng: Random) -> tuple[Cell, int] | None:
    archive, places = player.archive, player.atlas.places
    cells = [c for c in archive.cells if c.holder and c.weight >= PROMISING]
    major, all_cells = archive.major, sum(1 << cell.number for cell in cells)
    odds = []
    for number, place in enumerate(places):
        lacking, arrival = all_cells & ~_brought(place), archive.find(PLACE, str(number))
        count = (lacking & major).bit_count() + INTERACTION_ODDS * (lacking & ~major).bit_count()
        is_known = arrival and arrival.richest
        odds.append(arrival.weight**2 * count / (4 + place.searches) if arrival and is_known else 0)
    player.charged += len(archive.cells) // 2
    if not any(odds):
        return None
    (goal,) = rng.choices(range(len(places)), odds)
    brought = _brought(places[goal])
    cells = [cell for cell in cells if not brought >> cell.number & 1]
    weights = [c.weight * (1 if major >> c.number & 1 else INTERACTION_ODDS) for c in cells]
    return rng.choices(cells, weights)[0], goal


def _tour(walker: Walker, goal: int, patience: int, until: int) -> None:
    """From the goal on to the nearest places that lack what we bring. It changes nothing."""
    player, visited = walker.player, set[int]()
    archive, places = player.archive, player.atlas.places
    while len(visited) < MOST_STOPS and player.effort < until:
        visited.add(goal)
        if walker.travel(goal):
            arrived = walker.state
            _inspect(walker, patience, until)
            walker.state = arrived
        features, odds = archive.features(walker.node), {}
        for number, (distance, _) in walker.routes().items():
            new = features & ~_brought(places[number])
            count = (new & archive.major).bit_count() + INTERACTION_ODDS * bool(new)
            if count and number not in visited and not player.atlas.is_dark(number):
                odds[number] = count * 0.8**distance
        if not odds:
            return
        (goal,) = walker.rng.choices([*odds], [*odds.values()])


def _inspect(walker: Walker, patience: int, until: int) -> None:
    """Search the place as it is, and again with most of its doors opened and its levers pulled."""
    archive, node = walker.player.archive, walker.node
    place = walker.player.atlas.places[node.place]
    _search(walker, patience, until)
    for move in [*place.offers.values()]:
        if move.interaction is None or move.place != node.place or move.lost:
            continue
        is_notable = archive.cells[move.interaction].weight >= PROMISING
        is_open = place.local >> move.interaction & 1 and not node.has(move.interaction)
        if is_notable and is_open and walker.rng.random() < 0.7:
            walker.do(move.command)
    if walker.node is not node and walker.node.place == node.place:
        _search(walker, patience, until)


def _search(walker: Walker, patience: int, until: int) -> None:
    """If that would be new. It follows up a new action, and then comes back."""
    archive, start = walker.player.archive, walker.state
    place = walker.player.atlas.places[start.node.place]
    if not archive.unsearched(start.node, archive.features(start.node), place):
        return
    discoveries, count, moves = archive.discoveries, len(archive.cells), walker.player.expand(start)
    promising = {cell.number for cell in archive.cells[count:] if cell.weight >= PROMISING}
    new = [move for move in moves if promising.intersection(move.cells)]
    if new and walker.do(walker.rng.choice(new).command):
        Wandering(walker).run(patience / 3 if archive.discoveries > discoveries else 1, until)
        walker.state = start
