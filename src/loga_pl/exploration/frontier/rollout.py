"""One game's episode: reach the subgoals of a plan, then wander while new things turn up."""

from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from loga_pl.exploration.frontier.archive import Archive
from loga_pl.exploration.frontier.graph import Route, TransitionGraph, tally
from loga_pl.exploration.frontier.plans import Subgoal
from loga_pl.exploration.frontier.reading import families
from loga_pl.exploration.frontier.trajectory import Node, NodeTable, arrival_at

MOST_SETBACKS = 12  # wrong turns and places out of reach, before the rest of a plan is given up
TRIP_CHANCE = 0.08  # at each step of wandering, of making for a place that is seldom seen
# Odds of a command while wandering, by what it is known to do.
PRIZE, NEW_GROUND, TAKING, USEFUL, DULL = 15.0, 1.5, 1.5, 0.7, 0.02
CURIOSITY = 5.0
FEW_CHOICES = 2.0  # among which even a dull one is worth a try, such as waiting for an event
_SHUT = 1000  # among the failures, a way whose command was not offered


class Rollout:
    def __init__(self, at: Node, subgoals: Sequence[Subgoal], patience: int) -> None:
        self.subgoals, self.patience = list(subgoals), patience
        self._heading_for: int | None = None
        self._failures: Counter[tuple[int, str, int]] = Counter()
        self._setbacks = 0
        # What the trajectory holds.
        self.answers: dict[int, str] = {}
        self._done: Counter[tuple[str, str]] = Counter()
        self._been: Counter[int] = Counter()
        self._take_up(at)

    def _take_up(self, at: Node) -> None:
        for held in (self.answers, self._done, self._been):
            held.clear()
        self.at, self._heading_for = at, None
        for node in at.trajectory():
            self.advance(node)

    def cut_loop(self, sight: int, subgoals: Sequence[Subgoal]) -> Node | None:
        """The plan has led back to a sight. Go on from the first time, if that is as good."""
        trajectory = self.at.trajectory()
        start = next((node.origin for node in trajectory if node.sight == sight), None)
        if not (start and start.before and subgoals) or start.origin.score < self.at.score:
            return None
        setbacks = self._setbacks + 2
        self._take_up(start.origin)
        self.subgoals, self._setbacks = list(subgoals), setbacks
        return start if self._setbacks < MOST_SETBACKS else None

    def advance(self, node: Node) -> None:
        if self._heading_for is not None and self._heading_for != node.place:
            self._failures[self.at.place, node.command, self._heading_for] += 1
            self._setbacks += 1
        elif self._heading_for is None and node.paid:
            self._setbacks = 0
        self.at, self._heading_for = node, None
        self.answers[node.sight] = node.command
        self._done[node.interaction] += 1
        self._been[node.place] += 1

    def follow(self, actions: Sequence[str], graph: TransitionGraph) -> str | None:
        """The plan's next command. A subgoal that cannot be reached is left out."""
        while self.subgoals and self._setbacks < MOST_SETBACKS:
            goal, _, command = self.subgoals[0]
            if self._is_at(self.subgoals[0], actions, graph):
                del self.subgoals[0]
                if command in actions:
                    self._reopen()
                    return command
                continue
            routes = self._routes(actions, graph, goal)
            if goal not in routes:
                del self.subgoals[0]
                self._setbacks += 1
                continue
            _, command, self._heading_for = routes[goal]
            return command
        self.subgoals.clear()
        return None

    def _is_at(self, subgoal: Subgoal, actions: Sequence[str], graph: TransitionGraph) -> bool:
        """A room's place changes with its doors and its light, so its name often has to do."""
        if subgoal.place == self.at.place or subgoal.room != self.at.room:
            return subgoal.place == self.at.place
        offered, one_word = subgoal.command in actions, len(subgoal.command.split()) == 1
        if subgoal.room in graph.namesakes:
            return offered and not one_word
        return offered or not one_word  # an exit that is not offered may be yet to open

    def _routes(
        self, actions: Sequence[str], graph: TransitionGraph, goal: int | None = None
    ) -> dict[int, Route]:
        """A way that is not offered stays shut, or the route from next door would lead back."""
        for command, end in graph.ways.get(self.at.place, ()):
            key = (self.at.place, command, end)
            if command not in actions:
                self._failures[key] = _SHUT
            elif self._failures[key] == _SHUT:
                del self._failures[key]
        return graph.routes(self.at.place, self._failures, goal)

    def _reopen(self) -> None:
        """An interaction may bring what a way needs, such as a key."""
        self._failures = Counter({way: n for way, n in self._failures.items() if n < _SHUT})

    def wander(
        self,
        actions: Sequence[str],
        policy: Sequence[float],
        graph: TransitionGraph,
        archive: Archive,
        rng: Random,
    ) -> str:
        """A draw from the network's policy, weighted by what the graph knows of each command."""
        self.patience -= 1
        if rng.random() < TRIP_CHANCE and (command := self._set_out(actions, graph, archive, rng)):
            return command
        at, odds = self.at, []
        been: dict[str, int] = {}
        for way, end in graph.ways.get(at.place, ()):
            been[way] = min(been.get(way, self._been[end]), self._been[end])
        paying = self._paying(actions, graph, archive)
        for command, chance in zip(actions, policy, strict=True):
            gain, done = graph.gain(command), self._done[at.room, command]
            weight = TAKING if gain > 0 else USEFUL if not gain and graph.useful(command) else DULL
            weight /= (1 + done) ** 2
            if command in been and not gain:
                weight = NEW_GROUND / (1 + been[command])
            if command in paying:
                weight = PRIZE
            weight += CURIOSITY * graph.curiosity(at, command) + FEW_CHOICES / len(actions) ** 2
            odds.append(weight * graph.safety(at.place, command) * chance + 1e-30)
        return rng.choices(actions, odds)[0]

    def _paying(self, actions: Sequence[str], graph: TransitionGraph, archive: Archive) -> set[str]:
        """Commands that may pay here, and have not yet on this trajectory."""
        room, prizes = self.at.room, archive.prizes
        known = {m.command for m in prizes.values() if m.origin.room == room and not m.arrives}
        # What paid for one thing may pay for another.
        alike = {families(m.command)[1] for m in archive.depots() if m.origin.room == room}
        interactions = {c for c in actions if c in known or families(c)[1] in alike}
        ways = graph.ways.get(self.at.place, ())
        fresh = {way for way, end in ways if not self._been[end] and arrival_at(end) in prizes}
        return fresh | {command for command in interactions if not self._done[room, command]}

    def _set_out(
        self, actions: Sequence[str], graph: TransitionGraph, archive: Archive, rng: Random
    ) -> str | None:
        """Make for a near place that is seldom seen, or where putting something down has paid."""
        self._reopen()
        routes = self._routes(actions, graph)
        depots = {node.origin.place for node in archive.depots()}
        odds = [
            (graph.rarity(place) + 0.05 * (place in depots)) * 0.85**distance * bool(distance)
            for place, (distance, _, _) in routes.items()
        ]
        if len(routes) > 1:
            self.subgoals, self._setbacks = [Subgoal(rng.choices(list(routes), odds)[0], "", "")], 0
        return self.follow(actions, graph)

    def state_dict(self, table: NodeTable) -> dict[str, Any]:
        return {
            "at": table.add(self.at),
            "subgoals": self.subgoals,
            "patience": self.patience,
            "heading_for": self._heading_for,
            "failures": [*self._failures.items()],
            "setbacks": self._setbacks,
        }

    @classmethod
    def restore(cls, state: Mapping[str, Any], nodes: Sequence[Node]) -> "Rollout":
        subgoals = [Subgoal(*subgoal) for subgoal in state["subgoals"]]
        rollout = cls(nodes[state["at"]], subgoals, state["patience"])
        rollout._heading_for, rollout._setbacks = state["heading_for"], state["setbacks"]
        rollout._failures = tally(state["failures"])
        return rollout
