"""The states worth returning to, each with the shortest trajectory known to reach it."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from loga_pl.exploration.frontier.graph import TransitionGraph, tally
from loga_pl.exploration.frontier.trajectory import Node, NodeTable
from loga_pl.hashing import stable_hash

CELLS_A_PLACE = 24
MOST_LEADS = 2000
LEAST_CURIOSITY = 0.04  # of a lead
# What a step and a thing carried are worth on average, where the best score counts 1.
STEP_COST, ITEM_WORTH = 0.005, 0.05


@dataclass(slots=True, eq=False)
class Cell:
    node: Node
    carried: frozenset[str]
    returns: int = 0

    def covers(self, other: "Cell") -> bool:
        ours, theirs = self.node, other.node
        ahead = ours.score >= theirs.score and ours.steps <= theirs.steps
        return ahead and self.carried >= other.carried


class Archive:
    """The best score alone would keep a dead end that scores early, and lose the lamp.

    So a place keeps each state that no other there beats at once in score, steps and belongings.
    """

    def __init__(self, start: Node, step_limit: int) -> None:
        self.start, self._step_limit = start, step_limit
        self.best = start
        self.polish = 0  # attempts to shorten the best trajectory since it last changed
        self.places: defaultdict[int, list[Cell]] = defaultdict(list)
        self.prizes: dict[tuple[str, str], Node] = {}  # the shortest way to each aim that pays
        self.leads: dict[tuple[int, str], Node] = {}  # a state that offers each untried command
        self._returns: Counter[int] = Counter()
        self._attempts: Counter[tuple[str, str]] = Counter()

    def add_node(self, node: Node) -> None:
        """Any step, even one that ends its episode, may be a best or a prize."""
        if node.score > self.best.score:  # what failed after the old best may work after this one
            self._attempts = Counter({aim: n * 3 // 4 for aim, n in self._attempts.items()})
        if node.rank > self.best.rank:
            self.best, self.polish = node, 0
        if node.peak > node.origin.peak and node.steps <= self.prizes.get(node.aim, node).steps:
            self.prizes[node.aim] = node
        self.leads.pop((node.origin.place, node.command), None)

    def add_cell(self, cell: Cell) -> None:
        cells = self.places[cell.node.place]
        if any(other.covers(cell) for other in cells):
            return
        cells[:] = [*(other for other in cells if not cell.covers(other)), cell]
        if len(cells) > CELLS_A_PLACE:
            cells.remove(
                min(cells, key=lambda c: self._worth(c.node) + ITEM_WORTH * len(c.carried))
            )

    def add_leads(self, node: Node, actions: Sequence[str], graph: TransitionGraph) -> None:
        for command in actions:
            key = (node.place, command)
            if key in self.leads:
                self.leads[key] = max(self.leads[key], node, key=self._worth)
            elif not graph.tries[key] and graph.curiosity(node, command) >= LEAST_CURIOSITY:
                self.leads[key] = node
        while len(self.leads) > MOST_LEADS:
            del self.leads[next(iter(self.leads))]

    @property
    def slack(self) -> float:
        """The share of an episode that the best trajectory leaves unused."""
        return 1 - self.best.steps / self._step_limit

    def depots(self) -> list[Node]:
        """Moves that were paid for putting something down."""
        return [node for node in self.prizes.values() if node.gain < 0]

    def _worth(self, node: Node, score_weight: float = 1, step_weight: float = 1) -> float:
        share = (node.score - self.start.score) / max(1, self.best.score - self.start.score)
        steps = node.steps * min(1, 100 / max(1, self.best.steps))
        cramped = max(0, node.steps + 10 - self._step_limit)
        return score_weight * share - STEP_COST * (step_weight * steps + 10 * cramped)

    def draw_cell(self, graph: TransitionGraph, rng: Random) -> Node:
        """A place that is seldom seen, then its best state by a taste that is drawn afresh."""
        if not self.places:
            return self.start
        odds = [(graph.rarity(p) / (1 + self._returns[p])) ** 0.5 for p in self.places]
        (place,) = rng.choices(list(self.places), odds)
        cells, weights = self.places[place], (rng.uniform(0, 2), rng.uniform(0, 2))
        things = sorted(frozenset[str]().union(*(cell.carried for cell in cells)))
        mean = ITEM_WORTH * rng.uniform(0, 2)
        taste = {thing: mean * rng.expovariate(1) for thing in things}

        def appeal(cell: Cell) -> float:
            load = math.fsum(taste[thing] for thing in cell.carried)  # the same in any order
            return self._worth(cell.node, *weights) + load - 0.1 * math.log1p(cell.returns)

        cell = max(cells, key=appeal)
        cell.returns += 1
        self._returns[place] += 1
        return cell.node

    def draw_runner_up(self, rng: Random) -> Node:
        """A state that may overtake the best, which can have spent or lost what it carried."""
        takings = (node for node in self.prizes.values() if node.gain > 0)
        value = {node.change: node.score - node.origin.score for node in takings}
        hope, span = rng.uniform(0, 2), max(1, self.best.score - self.start.score)

        def appeal(cell: Cell) -> float:
            riches = sum(value.get(stable_hash(thing), 0) for thing in cell.carried) / span
            load = hope * (riches + 0.02 * len(cell.carried))
            return self._worth(cell.node, 1, 0.2) + load - 0.05 * math.log1p(cell.returns)

        places = rng.sample(list(self.places.values()), min(len(self.places), 30))
        cell = max((cell for cells in places for cell in cells), key=appeal, default=None)
        if cell is None:
            return self.start
        cell.returns += 1
        return cell.node

    def draw_prize(self, base: Node, rng: Random) -> Node | None:
        """The trajectory to a reward that `base` lacks; or None, more often as these fail."""
        won = {
            name for node in base.trajectory() if node.paid for name in (node.aim, node.interaction)
        }
        missing = {
            aim: node for aim, node in self.prizes.items() if not won & {aim, node.interaction}
        }
        return self._attempt(missing, rng)

    def draw_depot(self, rng: Random) -> Node | None:
        """One of the depots, or None likewise. Some pay only once."""
        return self._attempt({(node.origin.room, ""): node for node in self.depots()}, rng)

    def _attempt(self, goals: Mapping[tuple[str, str], Node], rng: Random) -> Node | None:
        odds = [1 / (1 + self._attempts[key] / 4) for key in goals]
        (key,) = rng.choices([*goals, None], [*odds, 0.3])
        if key is None:
            return None
        self._attempts[key] += 1
        return goals[key]

    def draw_lead(self, graph: TransitionGraph, rng: Random) -> tuple[Node, str] | None:
        """A state and a command not yet tried in its place, by the chance that it shows more."""
        chances = {key: graph.curiosity(node, key[1]) for key, node in self.leads.items()}
        self.leads = {k: node for k, node in self.leads.items() if chances[k] >= LEAST_CURIOSITY}
        if not self.leads:
            return None
        (key,) = rng.choices(list(self.leads), [chances[key] ** 2 for key in self.leads])
        return self.leads.pop(key), key[1]

    def state_dict(self, table: NodeTable) -> dict[str, Any]:
        cells = (cell for cells in self.places.values() for cell in cells)
        return {
            "best": table.add(self.best),
            "polish": self.polish,
            "cells": [[table.add(c.node), sorted(c.carried), c.returns] for c in cells],
            "prizes": [table.add(node) for node in self.prizes.values()],
            "leads": [[table.add(node), command] for (_, command), node in self.leads.items()],
            "returns": [*self._returns.items()],
            "attempts": [*self._attempts.items()],
        }

    def absorb(self, state: Mapping[str, Any], nodes: Sequence[Node]) -> None:
        """Take in a saved archive. An empty one becomes exactly that."""
        self.best = max(self.best, nodes[state["best"]], key=lambda node: node.rank)
        self.polish = state["polish"]
        for number, carried, returns in state["cells"]:
            self.add_cell(Cell(nodes[number], frozenset(carried), returns))
        for number in state["prizes"]:
            self.prizes.setdefault(nodes[number].aim, nodes[number])
        for number, command in state["leads"]:
            self.leads.setdefault((nodes[number].place, command), nodes[number])
        self._returns.update(tally(state["returns"]))
        self._attempts.update(tally(state["attempts"]))
