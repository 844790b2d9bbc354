"""Repeat known moves from another state, finding the way and getting round what has changed."""

from collections.abc import Iterator, Sequence
from random import Random

from loga_pl.exploration.scouting.archive import REWARD
from loga_pl.exploration.scouting.atlas import Routes, Way
from loga_pl.exploration.scouting.player import Player, State
from loga_pl.exploration.scouting.trajectory import Move, Node

LUCKS = 3  # tries of a move that ends badly, each a turn later and so with other random numbers
BLOWS = 5  # repeats of what once opened a way, as in a fight
DETOURS, MOST_FAILURES = 4, 8


class Walker:
    """Its commands were valid once, and it plays them without asking the finder, which is slow.

    Whatever fails is undone, by going back to an earlier `state`.
    """

    def __init__(self, player: Player, start: Node, rng: Random) -> None:
        self.player, self.rng = player, rng
        self.state = player.return_to(start.origin if start.move.ends else start)
        self._shut: set[Way] = set()
        self._haste = rng.choice([0, 0, 0.5])  # the chance of doing here what can be done anywhere

    @property
    def node(self) -> Node:
        return self.state.node

    def enter(self, state: State) -> None:
        self.state, move = state, state.node.move
        self.player.save(state)
        for number in move.cells:
            self.player.archive.cells[number].seen += 1
        if not move.is_travel:  # it may have brought a key
            self._shut.clear()

    def attempt(self, state: State, command: str) -> State | None:
        return self.player.play(state, command, is_offered=command == "wait")

    def do(self, command: str, like: Move | None = None) -> bool:
        """Play a command. It must not end the game or cost points, unless the move `like` did."""
        ends, least = (like.ends, min(0, like.reward)) if like else (False, 0)
        for after in self._lucks(command):
            if ends if after.node.move.ends else after.node.move.reward >= least:
                self.enter(after)
                return True
        return False

    def _lucks(self, command: str) -> Iterator[State]:
        """Where it leads now, and then after each further wait."""
        state: State | None = self.state
        for _ in range(LUCKS):
            if not state or not (after := self.attempt(state, command)):
                return
            yield after
            state = self.attempt(state, "wait")

    def _pass(self, way: Way) -> bool:
        """If it always costs a thing, that is the toll."""
        atlas, (origin, command, end) = self.player.atlas, way
        arrived = None
        for after in self._lucks(command):
            move = after.node.move
            if (
                not move.ends
                and move.place != end
                and (move.place == origin or not atlas.places[move.place].name)
            ):
                break  # it is shut, or dark
            if move.place == end and not move.ends:
                arrived = arrived or after
                if len(move.lost) <= len(move.gained) and move.reward >= 0:
                    arrived = after
                    atlas.note(way, is_mishap=False)
                    break
            atlas.note(way, is_mishap=True)
        if arrived:
            self.enter(arrived)
        return bool(arrived)

    def routes(self, goal: int | None = None) -> Routes:
        routes = self.player.atlas.routes(self.node.place, self._shut, goal)
        self.player.charged += 3 * len(routes)
        return routes

    def travel(self, goal: int) -> bool:
        start, shut = self.state, set(self._shut)
        for _ in range(DETOURS):
            if self.node.place == goal:
                return True
            if goal not in (routes := self.routes(goal)):
                break
            ways, place = [], goal
            while way := routes[place][1]:
                ways.append(way)
                place = way[0]
            if not (closed := next((way for way in reversed(ways) if not self._cross(way)), None)):
                return True
            shut.add(closed)
            self.state, self._shut = start, set(shut)
        return False

    def _cross(self, way: Way) -> bool:
        origin, command, end = way
        if (command, end) not in self.player.atlas.places[origin].ways:
            return self.do(command)
        if self._pass(way):
            return True
        start, openers = self.state, self.player.atlas.places[origin].ways[command, end].openers
        for number, opener in enumerate([*openers, *openers[-1:] * BLOWS]):
            if self.node.place != origin:
                break
            if self.do(opener):
                if self.node.place == origin and self._pass(way):
                    return True
            elif number >= len(openers):
                break
        self.state = start
        return False

    def repeat(self, plan: Sequence[Node]) -> bool:
        """Go where the first of `plan` was played, and play it. The rest says what to keep."""
        move, start, places = plan[0].move, self.state, self.player.atlas.places
        here = start.node.place
        if move.is_travel and move.reward > 0 and here != move.origin:
            return self.travel(move.place)
        if here != move.origin and move.interaction is not None:
            is_portable = self.player.archive.cells[move.interaction].is_portable
            is_hasty = is_portable and not move.reward and self.rng.random() < self._haste
            if (is_hasty or places[here].name == places[move.origin].name) and self.do(
                move.command
            ):
                return True
        if not self.travel(move.origin):
            return False
        if move.is_travel:
            is_done = self._cross(move[:3])
        else:
            is_done = self.do(move.command, like=move) or (move.takes and self._make_room(plan))
        if not is_done:
            self.state = start
        return is_done

    def _make_room(self, plan: Sequence[Node]) -> bool:
        """If a thing can be taken with empty hands, put down what seems least needed."""
        start, move, archive = self.state, plan[0].move, self.player.archive
        if len(self.node.carried) < 3 or move.gained & self.node.carried:
            return False
        unladen = self.attempt(start, "drop all")
        if not unladen or not self.attempt(unladen, move.command):
            return False
        wanted = {word for node in plan for word in node.move.command.split()}

        def value(thing: str) -> float:
            is_wanted, is_in_use = archive.drops[thing].split()[-1] in wanted, "(" in thing
            return (
                self.rng.random() + 2 * (is_wanted + is_in_use) + bool(archive.find(REWARD, thing))
            )

        for thing in sorted(sorted(self.node.carried & archive.drops.keys()), key=value)[:4]:
            if self.do(archive.drops[thing]) and self.do(move.command):
                return True
        self.state = start
        return False

    def follow(self, plan: Sequence[Node]) -> None:
        """Repeat what can be repeated."""
        failures = 0
        for number in range(len(plan)):
            failures = 0 if self.repeat(plan[number:]) else failures + 1
            if failures > MOST_FAILURES:
                return
