"""Gather: add to a good trajectory what others have found, by repeating how they found it."""

from collections.abc import Sequence
from random import Random

from loga_pl.exploration.scouting.archive import (
    DEPOT,
    DULL,
    INTERACTION,
    PLACE,
    REWARD,
    THING,
    WORD,
    Cell,
)
from loga_pl.exploration.scouting.player import Player
from loga_pl.exploration.scouting.trajectory import Node, plan_of
from loga_pl.exploration.scouting.walker import Walker
from loga_pl.exploration.scouting.wandering import Wandering

ODDS = {REWARD: 10.0, THING: 2.0, INTERACTION: 0.6, WORD: 0.2, PLACE: 0.2}
OUT_OF_REACH = 15  # the distance that stands for no known way


def gather(player: Player, rng: Random, patience: int, until: int) -> Walker:
    """At the trajectory's end; or earlier, before a door shut for good, and then go on with it."""
    archive = player.archive
    base = (
        archive.draw_leader(rng)
        if rng.random() < 0.7
        else archive.draw_cell(player.atlas.places, rng).richest
    )
    assert base is not None
    nodes = [archive.start, *base.trajectory()]
    # A trajectory's last points are often taken by walking into a trap.
    cut = len(nodes) - rng.choice(
        [0, 0, *(rng.randrange(min(n, len(nodes))) for n in (12, 999, 999))]
    )
    cut = min(cut, len(nodes) - base.move.ends)
    walker, rest = Walker(player, nodes[cut - 1], rng), nodes[cut:]
    greed = rng.choice([1, 3, 10])
    if rest and rng.random() < 0.8:
        plan = plan_of(rest[:-1]) + rest[-1:]
        coming = base.reached if rng.random() < 0.7 else 0
        _fetch_some(walker, rng.choice([1, 1, 2, 4]), greed, plan, coming, until)
        if rng.random() < 0.2:
            Wandering(walker).run(patience / 6, until)
        walker.follow(plan)
    _fetch_some(walker, rng.choice([2, 6, 20]), greed, [], 0, until)
    for depot in (cell for cell in [*archive.cells] if cell.shortest and _is_depot(cell)):
        if archive.treasures(walker.node.carried) and player.effort < until:
            _deliver(walker, depot)
    Wandering(walker).run(patience / 6, until)
    return walker


def _is_depot(cell: Cell) -> bool:
    """It may pay again, for another thing."""
    return cell.kind == REWARD and cell.name.startswith(DEPOT)


def _fetch_some(
    walker: Walker, count: int, greed: float, rest: Sequence[Node], coming: int, until: int
) -> None:
    """Near ones first, and less often those that have often failed."""
    player, tried = walker.player, set[Cell]()
    while len(tried) < count and player.effort < until and not walker.node.move.ends:
        routes, reached, cells, odds = walker.routes(), walker.node.reached | coming, [], []
        treasures = player.archive.treasures(walker.node.carried)
        for cell in player.archive.cells:
            if cell.weight < DULL or cell.kind not in ODDS or not cell.shortest or cell in tried:
                continue
            if not reached >> cell.number & 1 or (treasures and _is_depot(cell)):
                distance = routes.get(cell.shortest.move.origin, (OUT_OF_REACH,))[0]
                value = ODDS[cell.kind] * cell.weight * (greed if cell.kind == REWARD else 1)
                success = ((cell.fetched + 1) / (cell.sought + 2)) ** 1.5
                cells.append(cell)
                odds.append(value * (3 if cell.uses else 1) * success / (2 + distance) ** 2)
        player.charged += len(player.archive.cells)
        if not cells:
            return
        (cell,) = walker.rng.choices(cells, odds)
        tried.add(cell)
        cell.sought += 1
        is_delivered = _is_depot(cell) and _deliver(walker, cell)
        is_due = not is_delivered and not walker.node.has(cell.number)
        cell.fetched += is_delivered or (is_due and fetch(walker, cell, rest))


def _deliver(walker: Walker, depot: Cell) -> bool:
    """Go there, make it ready as the recipe did, and do whatever pays."""
    assert depot.shortest
    start, goal = walker.state, depot.shortest.move.origin
    if walker.travel(goal):
        for node in plan_of(depot.shortest.origin.trajectory()):
            move = node.move
            is_there = move.origin == move.place == goal and not (move.gained or move.lost)
            if is_there and not walker.node.has(move.interaction):
                walker.do(move.command)
        while paying := [move for move in walker.player.expand(walker.state) if move.reward > 0]:
            if not walker.do(min(paying, key=lambda move: len(move.lost)).command):
                break
    if walker.node.score <= start.node.score:
        walker.state = start
    return walker.state is not start


def fetch(walker: Walker, cell: Cell, rest: Sequence[Node]) -> bool:
    """Try the last move alone; then with what we lack of those before it; then with some again."""
    start, rng = walker.state, walker.rng
    donor = cell.shortest if rng.random() < 0.85 else cell.richest
    assert donor is not None
    earlier, is_thorough = plan_of(donor.origin.trajectory()), rng.random() < 0.15

    def is_lacking(node: Node) -> bool:
        move = node.move
        if move.is_travel or (move.takes and move.gained <= start.node.carried):
            return False
        return is_thorough or not start.node.has(move.interaction)

    again = earlier[-rng.choice([1, 2, 5]) :]
    lacking = [*filter(is_lacking, earlier)]
    more = [node for node in earlier if is_lacking(node) or node in again]
    for steps in dict.fromkeys(map(tuple, ([], lacking, more))):
        plan = [*steps, donor, *rest]
        for number in range(len(steps) + 1):
            walker.repeat(plan[number:])
            if _holds(walker.node, cell, start.node):
                return True
        walker.state = start
    return False


def _holds(node: Node, cell: Cell, start: Node) -> bool:
    """A win is recorded as it is played, and a walk is better off going on without it."""
    if node.move.ends or node.score < start.score + (cell.kind == REWARD):
        return False
    return node.has(cell.number) and (cell.kind != THING or cell.name in node.carried)
