"""Prune: repeat a trajectory without some interactions, and so learn which of them are needed."""

from collections.abc import Collection
from random import Random

from loga_pl.exploration.scouting.archive import GOALS, WORD, Cell
from loga_pl.exploration.scouting.player import Player
from loga_pl.exploration.scouting.trajectory import Move, Node, plan_of
from loga_pl.exploration.scouting.walker import Walker

LEADER_ODDS, ATTEMPTS = 1.0, 12
LONG = 60  # steps; beyond them an attempt leaves the first part alone, and its luck with it


def prune(player: Player, rng: Random, until: int) -> None:
    """The shortest trajectory to a goal, which must still reach it; or a leader, and its score."""
    archive = player.archive
    goals = [cell for cell in archive.cells if cell.shortest and cell.kind in (*GOALS, WORD)]
    odds = [c.weight * (0.1 if c.kind == WORD else 1) / (1 + c.pruned) ** 3 for c in goals]
    (goal,) = rng.choices([*goals, None], [*odds, max(LEADER_ODDS, sum(odds) / 3)])
    end = (goal and goal.shortest) or archive.draw_leader(rng)
    if goal:
        goal.pruned += 1
    player.charged += len(archive.cells) // 4
    if end.before:
        _Pruning(player, rng, end, goal).run(until)


class _Pruning:
    def __init__(self, player: Player, rng: Random, end: Node, goal: Cell | None) -> None:
        self._player, self._rng, self._end, self._goal = player, rng, end, goal

    def run(self, until: int) -> None:
        """Leave out many at once, and fewer after each failure."""
        rng, boldness, kept = self._rng, 1.0, set[Move]()
        stake = min(1, self._goal.weight) if self._goal and self._goal.kind in GOALS else 0
        if rng.random() < 0.3:  # a shorter way may have been found since
            self._attempt(rng.choice(self._end.trajectory()), ())
        for _ in range(ATTEMPTS):
            nodes = self._end.origin.trajectory()
            if not self._goal and len(nodes) > LONG:
                nodes = nodes[rng.randrange(len(nodes)) :]
            doubts = {n: self._doubt(n.move) for n in plan_of(nodes) if n.move not in kept}
            if not any(doubts.values()) or self._player.effort >= until:
                continue
            omitted = [node for node, doubt in doubts.items() if rng.random() < boldness * doubt]
            omitted = omitted or rng.choices([*doubts], [*doubts.values()])
            numbers = (node.move.interaction for node in omitted)
            cells = [self._player.archive.cells[i] for i in numbers if i is not None]
            is_reached, is_shorter = self._attempt(omitted[0], set(omitted))
            for cell in cells:
                cell.spared += is_shorter
                cell.needed += (0 if is_reached else stake) / len(omitted) ** 2
            if not is_shorter:
                boldness *= 0.6
                kept.update(node.move for node in omitted if len(omitted) == 1)

    def _doubt(self, move: Move) -> float:
        if move.reward > 0 and not self._goal:
            return 0.0
        if move.reward < 0:
            return 0.7
        if move.interaction is None:
            return 0.3
        cell = self._player.archive.cells[move.interaction]
        doubt = (cell.spared + 1) / (cell.spared + 1.3 + 4 * cell.needed)
        return 0.1 * doubt if move.takes and not self._goal else doubt

    def _attempt(self, first: Node, omitted: Collection[Node]) -> tuple[bool, bool]:
        """Whether it still reaches its goal or its score, and whether it is now shorter."""
        end, goal = self._end, self._goal
        walker = Walker(self._player, first.origin, self._rng)
        rest = plan_of(end.trajectory()[first.steps - 1 : -1])
        plan = [*(node for node in rest if node not in omitted), end]
        for number, node in enumerate(plan):
            if not walker.repeat(plan[number:]) and node.move.reward > 0 and not goal:
                return False, False
        new = (goal.shortest if goal else walker.node) or end
        is_shorter = new.steps < end.steps and (bool(goal) or new.rank[:2] >= end.rank[:2])
        self._end = new if is_shorter and new.before else end
        return not goal or walker.node.has(goal.number), is_shorter
