"""One game's outing: run the errands of a plan, then wander while new things turn up."""

from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from loga_pl.frontier.archive import Archive
from loga_pl.frontier.atlas import Atlas, Route, tally
from loga_pl.frontier.plans import Errand
from loga_pl.frontier.reading import families
from loga_pl.frontier.trail import Move, MoveTable, arrival_at

MOST_SETBACKS = 12  # wrong turns and places out of reach, before the rest of a plan is given up
TRIP_CHANCE = 0.08  # at each step of wandering, of making for a place that is seldom seen
# Odds of a command while wandering, by what it is known to do.
PRIZE, NEW_GROUND, TAKING, USEFUL, DULL = 15.0, 1.5, 1.5, 0.7, 0.02
CURIOSITY = 5.0
FEW_CHOICES = 2.0  # among which even a dull one is worth a try, such as waiting for an event
_SHUT = 1000  # among the failures, a way whose command was not offered


class Scout:
    def __init__(self, at: Move, errands: Sequence[Errand], patience: int) -> None:
        self.errands, self.patience = list(errands), patience
        self._heading_for: int | None = None
        self._failures: Counter[tuple[int, str, int]] = Counter()
        self._setbacks = 0
        # What the trail holds.
        self.answers: dict[int, str] = {}
        self._done: Counter[tuple[str, str]] = Counter()
        self._been: Counter[int] = Counter()
        self._take_up(at)

    def _take_up(self, at: Move) -> None:
        for held in (self.answers, self._done, self._been):
            held.clear()
        self.at, self._heading_for = at, None
        for move in at.trail():
            self.advance(move)

    def cut_loop(self, sight: int, errands: Sequence[Errand]) -> Move | None:
        """The plan has led back to a sight. Go on from the first time, if that is as good."""
        trail = self.at.trail()
        start = next((move.origin for move in trail if move.sight == sight), None)
        if not (start and start.before and errands) or start.origin.score < self.at.score:
            return None
        setbacks = self._setbacks + 2
        self._take_up(start.origin)
        self.errands, self._setbacks = list(errands), setbacks
        return start if self._setbacks < MOST_SETBACKS else None

    def advance(self, move: Move) -> None:
        if self._heading_for is not None and self._heading_for != move.place:
            self._failures[self.at.place, move.command, self._heading_for] += 1
            self._setbacks += 1
        elif self._heading_for is None and move.paid:
            self._setbacks = 0
        self.at, self._heading_for = move, None
        self.answers[move.sight] = move.command
        self._done[move.deed] += 1
        self._been[move.place] += 1

    def follow(self, menu: Sequence[str], atlas: Atlas) -> str | None:
        """The plan's next command. An errand that cannot be run is left out."""
        while self.errands and self._setbacks < MOST_SETBACKS:
            goal, _, command = self.errands[0]
            if self._is_at(self.errands[0], menu, atlas):
                del self.errands[0]
                if command in menu:
                    self._reopen()
                    return command
                continue
            routes = self._routes(menu, atlas, goal)
            if goal not in routes:
                del self.errands[0]
                self._setbacks += 1
                continue
            _, command, self._heading_for = routes[goal]
            return command
        self.errands.clear()
        return None

    def _is_at(self, errand: Errand, menu: Sequence[str], atlas: Atlas) -> bool:
        """A room's place changes with its doors and its light, so its name often has to do."""
        if errand.place == self.at.place or errand.room != self.at.room:
            return errand.place == self.at.place
        offered, one_word = errand.command in menu, len(errand.command.split()) == 1
        if errand.room in atlas.namesakes:
            return offered and not one_word
        return offered or not one_word  # an exit that is not offered may be yet to open

    def _routes(
        self, menu: Sequence[str], atlas: Atlas, goal: int | None = None
    ) -> dict[int, Route]:
        """A way that is not offered stays shut, or the route from next door would lead back."""
        for command, end in atlas.ways.get(self.at.place, ()):
            key = (self.at.place, command, end)
            if command not in menu:
                self._failures[key] = _SHUT
            elif self._failures[key] == _SHUT:
                del self._failures[key]
        return atlas.routes(self.at.place, self._failures, goal)

    def _reopen(self) -> None:
        """A deed may bring what a way needs, such as a key."""
        self._failures = Counter({way: n for way, n in self._failures.items() if n < _SHUT})

    def wander(
        self,
        menu: Sequence[str],
        policy: Sequence[float],
        atlas: Atlas,
        archive: Archive,
        rng: Random,
    ) -> str:
        """A draw from the network's policy, weighted by what the atlas knows of each command."""
        self.patience -= 1
        if rng.random() < TRIP_CHANCE and (command := self._set_out(menu, atlas, archive, rng)):
            return command
        at, odds = self.at, []
        been: dict[str, int] = {}
        for way, end in atlas.ways.get(at.place, ()):
            been[way] = min(been.get(way, self._been[end]), self._been[end])
        paying = self._paying(menu, atlas, archive)
        for command, chance in zip(menu, policy, strict=True):
            gain, done = atlas.gain(command), self._done[at.room, command]
            weight = TAKING if gain > 0 else USEFUL if not gain and atlas.useful(command) else DULL
            weight /= (1 + done) ** 2
            if command in been and not gain:
                weight = NEW_GROUND / (1 + been[command])
            if command in paying:
                weight = PRIZE
            weight += CURIOSITY * atlas.curiosity(at, command) + FEW_CHOICES / len(menu) ** 2
            odds.append(weight * atlas.safety(at.place, command) * chance + 1e-30)
        return rng.choices(menu, odds)[0]

    def _paying(self, menu: Sequence[str], atlas: Atlas, archive: Archive) -> set[str]:
        """Commands that may pay here, and have not yet on this trail."""
        room, prizes = self.at.room, archive.prizes
        known = {m.command for m in prizes.values() if m.origin.room == room and not m.arrives}
        # What paid for one thing may pay for another.
        alike = {families(m.command)[1] for m in archive.depots() if m.origin.room == room}
        deeds = {c for c in menu if c in known or families(c)[1] in alike}
        ways = atlas.ways.get(self.at.place, ())
        fresh = {way for way, end in ways if not self._been[end] and arrival_at(end) in prizes}
        return fresh | {command for command in deeds if not self._done[room, command]}

    def _set_out(
        self, menu: Sequence[str], atlas: Atlas, archive: Archive, rng: Random
    ) -> str | None:
        """Make for a near place that is seldom seen, or where putting something down has paid."""
        self._reopen()
        routes = self._routes(menu, atlas)
        depots = {move.origin.place for move in archive.depots()}
        odds = [
            (atlas.rarity(place) + 0.05 * (place in depots)) * 0.85**distance * bool(distance)
            for place, (distance, _, _) in routes.items()
        ]
        if len(routes) > 1:
            self.errands, self._setbacks = [Errand(rng.choices(list(routes), odds)[0], "", "")], 0
        return self.follow(menu, atlas)

    def state_dict(self, table: MoveTable) -> dict[str, Any]:
        return {
            "at": table.add(self.at),
            "errands": self.errands,
            "patience": self.patience,
            "heading_for": self._heading_for,
            "failures": [*self._failures.items()],
            "setbacks": self._setbacks,
        }

    @classmethod
    def restore(cls, state: Mapping[str, Any], moves: Sequence[Move]) -> "Scout":
        errands = [Errand(*errand) for errand in state["errands"]]
        scout = cls(moves[state["at"]], errands, state["patience"])
        scout._heading_for, scout._setbacks = state["heading_for"], state["setbacks"]
        scout._failures = tally(state["failures"])
        return scout
