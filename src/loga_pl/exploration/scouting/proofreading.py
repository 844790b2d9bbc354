"""Make the best trajectory one that an agent could play: of offered commands, and to the end."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from loga_pl.exploration.scouting.player import Player, State
from loga_pl.exploration.scouting.trajectory import Node, Table, plan_of
from loga_pl.exploration.scouting.walker import Walker

MOST_REPAIRS = 12


class Proofreader:
    """A walker plays from memory, so a command of its may not be offered, or not by that name."""

    def __init__(self, player: Player, rng: Random) -> None:
        self._player, self._rng = player, rng
        self.best = self._read = self._draft = player.archive.start
        self._repairs = 0

    def run(self, until: float) -> bool:
        """Go on with the draft, or else begin the archive's best. False if that is no better."""
        player = self._player
        if self._read.steps >= self._draft.steps and not self._begin(player.archive.best):
            return False
        state, rest = player.return_to(self._read), self._draft.trajectory()[self._read.steps :]
        while rest and player.effort < until:
            if after := self._step(state, rest):
                state, rest = after, rest[1:]
                self.best = max(self.best, state.node, key=lambda node: node.rank)
            else:
                self._draft = self._repaired(state, rest[0], rest[1:])
                rest = self._draft.trajectory()[state.node.steps :]
        self._read = state.node
        return True

    def _begin(self, draft: Node) -> bool:
        best = self.best
        if draft.rank[:2] <= best.rank[:2] and draft.steps > 0.7 * best.steps - 1:
            return False
        self._draft, self._read, self._repairs = draft, self._player.archive.start, 0
        for ours, theirs in zip(best.trajectory(), draft.trajectory()[:-1], strict=False):
            if ours.move.command != theirs.move.command:
                break
            self._read = ours
        return True

    def _step(self, state: State, rest: Sequence[Node]) -> State | None:
        """The next command; or else any on offer after which the rest scores as it did."""
        player, command = self._player, rest[0].move.command
        actions, words = player.actions(state), set(command.split())
        if command in actions:
            return player.play(state, command, is_offered=True)
        for action in sorted(actions, key=lambda a: (a != "wait", -len(words & {*a.split()}))):
            after = player.play(state, action, is_offered=True)
            is_level = after and after.node.rank[:2] == rest[0].rank[:2]
            if after and is_level and player.repeats(after.scene, rest[1:]):
                return after
        return None

    def _repaired(self, state: State, fault: Node, rest: Sequence[Node]) -> Node:
        """The rest as it is, if the fault did nothing; or else as a plan.

        The archive then loses all that was built on the fault, or it would crowd out the sound.
        """
        player = self._player
        if player.repeats(state.scene, rest):
            for node in rest:
                state = player.play(state, node.move.command, is_offered=True) or state
            return state.node
        player.archive.forget(fault, self.best)
        command = fault.move.command
        player.reader.doubt(command, player.emulator.attempt(state.scene, command))
        self._repairs += 1
        if self._repairs > MOST_REPAIRS:
            return state.node
        walker = Walker(player, state.node, self._rng)
        walker.follow(plan_of(rest))
        return walker.node

    def script(self, refuges: int) -> tuple[list[str], int]:
        """A whole episode's commands, and how many come before it passes the time.

        Points can be lost by waiting in the wrong place, so it then tries so many others.
        """
        player, end = self._player, self.best
        idle, score = player.outlast(player.return_to(end))
        for _ in range(refuges):
            if score >= self.best.score or end.move.ends:
                break
            walker = Walker(player, self.best, self._rng)
            walker.travel(self._rng.choice([*walker.routes()]))
            if (tried := player.outlast(walker.state))[1] > score:
                end, (idle, score) = walker.node, tried
        return [*end.commands(), *idle], end.steps

    def state_dict(self, table: Table) -> dict[str, Any]:
        nodes = (self.best, self._read, self._draft)
        return {"nodes": [*map(table.node, nodes)], "repairs": self._repairs}

    def load_state_dict(self, state: Mapping[str, Any], nodes: Sequence[Node]) -> None:
        self.best, self._read, self._draft = (nodes[number] for number in state["nodes"])
        self._repairs = state["repairs"]
