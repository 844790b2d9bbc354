"""Everything that a scout has found, each with the trajectories worth returning to for it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from random import Random
from typing import Any

from loga_pl.exploration.scouting.atlas import Place
from loga_pl.exploration.scouting.trajectory import Move, Node, Table
from loga_pl.games.actions import marked, parse_action

# The kinds of cell.
PLACE, THING, REWARD, SCORE, WORD, INTERACTION = "place", "thing", "reward", "score", "word", "did"
DEPOT = "to "  # begins the name of a reward for giving something up, as to a trophy case
GOALS = (PLACE, THING, REWARD)

# What a trajectory is worth: for all of the game's points, and for each of the rest.
# A treasure counts as two things, until it has paid again for being given up.
ALL_POINTS, THING_WORTH, PLACE_WORTH, STEP_COST = 40.0, 0.25, 0.04, 0.015
MOST_THINGS = 12  # that count, so that hoarding does not pay
DULL = 0.03  # below this weight, a cell has no holder and is not fetched
PROMISING = 0.1  # the least weight of an interaction that may have changed what works
TRIES = 2  # searches that the first of each family is sure of
NOTABLE = 0.25  # the least weight of a cell whose discovery keeps a walk going


@dataclass(slots=True, eq=False)
class Cell:
    kind: str
    name: str
    weight: float  # about the chance that it leads to more
    number: int
    # Of an interaction: commands like it, and those that are more so.
    template: str = ""
    family: str = ""
    is_first: bool = False  # of its family
    seen: int = 0  # by walks
    searched: int = 0  # for valid actions, straight after it
    explored: int = 0
    pruned: int = 0
    sought: int = 0
    fetched: int = 0  # of those times
    needed: float = 0.0  # an interaction: how often a goal was lost without it
    spared: int = 0  # and how often not
    uses: int = 0  # the goals whose shortest trajectories have it
    # The trajectories that reach it with their last move.
    shortest: Node | None = None
    richest: Node | None = None
    holder: Node | None = None  # the richest that still has the thing, or has done the interaction

    @property
    def is_due(self) -> bool:
        return not self.searched and self.weight >= PROMISING and self.kind != SCORE

    @property
    def is_needed(self) -> bool:
        """Luck alone loses a goal now and then."""
        return self.needed >= max(1, self.spared / 2)

    @property
    def is_portable(self) -> bool:
        return self.name.startswith("\n")


_PLAIN = [each.name for each in fields(Cell)][:-3]


class Archive:
    start: Node
    best: Node  # by rank
    richest: Node  # by worth, of those that can go on

    def __init__(self, max_score: int) -> None:
        self.cells: list[Cell] = []
        self.discoveries = 0
        self.major = 0  # a bit for each thing, and each interaction that has paid
        self.lasting = 0  # and for each interaction whose effect may matter later
        self.drops: dict[str, str] = {}  # the command that puts each thing down
        self._notable = 0
        self._point = ALL_POINTS / max(1, max_score)
        self._index: dict[tuple[str, str], Cell] = {}
        self._members, self._eventful = Counter[str](), Counter[str]()  # by family

    def begin(self, opening: Move) -> None:
        self.start = self.best = self.richest = Node(None, opening)
        for number in opening.cells:
            self.cells[number].shortest = self.cells[number].richest = self.start

    def find(self, kind: str, name: str) -> Cell | None:
        return self._index.get((kind, name))

    def cell(self, kind: str, name: str, weight: float) -> int:
        if (kind, name) not in self._index:
            self._index[kind, name] = Cell(kind, name, weight, len(self.cells))
            self.major |= (kind == THING) << len(self.cells)
            self.cells.append(self._index[kind, name])
        return self._index[kind, name].number

    def interaction(self, name: str, template: str, family: str, is_eventful: bool) -> int:
        """A line of `name` gives its room, and is empty for one that can be done anywhere."""
        cell = self.cells[self.cell(INTERACTION, name, 0.0)]
        if not cell.family:
            cell.template, cell.family = template, f"={family}"
            cell.is_first = not self._members[cell.family]
            self._members.update([cell.template, cell.family])
            self._eventful.update([cell.template, cell.family] * is_eventful)
            cell.weight = self._promise(cell)
            self.lasting |= (not cell.is_portable or cell.weight >= PROMISING) << cell.number
            self._notable |= (cell.weight >= PROMISING) << cell.number
        return cell.number

    def _promise(self, cell: Cell) -> float:
        """The first `pull` is worth a look, and the fortieth `drop` is not."""
        share = 1.0
        for group in (cell.template, cell.family):
            share = (self._eventful[group] + 0.5 * share**0.25) / (self._members[group] + 0.5)
        is_untried = cell.is_first and cell.searched < TRIES
        return max(
            0.5 * share,
            0.5 * (self.major >> cell.number & 1),
            0.4 * cell.is_needed,
            NOTABLE * is_untried,
        )

    def add(self, before: Node, move: Move) -> Node:
        node, cells = Node(before, move), self.cells
        worth = before.worth + self._point * move.reward - STEP_COST
        if node.carried is not before.carried and not (move.lost and node.score > before.peak):
            counts = [min(MOST_THINGS, len(each.carried)) for each in (node, before)]
            treasures = self.treasures(move.gained) - self.treasures(move.lost)
            worth += THING_WORTH * (counts[0] - counts[1] + treasures)
        if move.place != move.origin and not move.ends and not before.has(move.cells[0]):
            worth += PLACE_WORTH * cells[move.cells[0]].weight
        node.worth = worth
        if move.reward > 0 and move.interaction is not None and not move.gained:
            self.major |= 1 << move.interaction
            self.lasting |= 1 << move.interaction
        for number in move.cells:
            cell = cells[number]
            if not (cell.shortest and cell.richest):
                cell.shortest = cell.richest = node
                self.discoveries += cell.weight >= NOTABLE and cell.kind != SCORE
                continue
            if node.steps < cell.shortest.steps:
                cell.shortest = node
            if worth > cell.richest.worth + 1e-9:
                if worth > cell.richest.worth + 0.5:  # what failed before may work now
                    cell.explored = cell.explored * 7 // 10
                cell.richest = node
        if node.score >= self.best.score and node.rank > self.best.rank:
            self.discoveries += node.score > self.best.score
            self.best = node
        if worth > self.richest.worth and not move.ends:
            self.richest = node
        return node

    def treasures(self, things: Iterable[str]) -> int:
        """How many of them paid when taken."""
        return sum((REWARD, thing) in self._index for thing in things)

    def features(self, node: Node) -> int:
        """A bit for each thing that it carries, and each interaction whose effect may last."""
        held = (self._index.get((THING, thing)) for thing in node.carried)
        return node.reached & self.lasting | sum(1 << cell.number for cell in held if cell)

    def situation(self, node: Node, place: Place) -> int:
        """A bit for each notable thing that it has done there, such as opening the furnace."""
        return node.reached & place.local & self._notable

    def unsearched(self, node: Node, features: int, place: Place) -> int:
        """Those of its `features` that no search of the place has had in this situation."""
        return features & ~place.covered.get(self.situation(node, place), 0)

    def hold(self, node: Node) -> None:
        """The best trajectory may have broken the egg, so the best with the egg is kept too."""
        done = (each.move.interaction for each in node.trajectory() if not each.move.gained)
        cells = [self._index.get((THING, thing)) for thing in node.carried]
        for cell in filter(None, [*cells, *(self.cells[i] for i in done if i is not None)]):
            if (
                cell.shortest
                and cell.weight >= DULL
                and (not cell.holder or node.worth > cell.holder.worth)
            ):
                cell.holder = node

    def forget(self, fault: Node, sound: Node) -> None:
        """Drop every trajectory that goes through `fault`. `sound` is one that does not."""
        is_spoilt = {fault: True, self.start: False}

        def kept(end: Node | None) -> Node | None:
            way, node = [], end
            while node and node not in is_spoilt:
                way.append(node)
                node = node.before
            is_spoilt.update(dict.fromkeys(way, bool(node and is_spoilt[node])))
            return None if not end or is_spoilt[end] else end

        for cell in self.cells:
            shortest, richest = kept(cell.shortest), kept(cell.richest)
            cell.shortest, cell.richest = shortest or richest, richest or shortest
            cell.holder = kept(cell.holder) if cell.shortest else None
        ends = [self.start, sound, *(n for c in self.cells for n in (c.richest, c.holder) if n)]
        self.best = kept(self.best) or max(ends, key=lambda node: node.rank)
        going = (node for node in ends if not node.move.ends)
        self.richest = kept(self.richest) or max(going, key=lambda node: node.worth)

    def review(self) -> None:
        """Bring up to date what is too slow to keep so at every step."""
        uses = Counter[int | None]()
        for cell in self.cells:
            if cell.kind in GOALS and cell.shortest:
                uses.update({node.move.interaction for node in cell.shortest.trajectory()})
        for cell in self.cells:
            if cell.kind == INTERACTION:
                cell.uses, cell.weight = uses[cell.number], self._promise(cell)
        self._notable = sum(1 << cell.number for cell in self.cells if cell.weight >= PROMISING)

    def draw_cell(self, places: Sequence[Place], rng: Random) -> Cell:
        """Go-Explore's choice: by weight, and less often the more it has been chosen and seen."""
        cells, odds = [], []
        for cell in self.cells:
            if cell.richest:
                wear = (1 + cell.seen) * (2 + places[cell.richest.place].searches) ** 2
                cells.append(cell)
                odds.append(
                    cell.weight * (4 if cell.is_due else 1) / (1 + cell.explored) / wear**0.25
                )
        (cell,) = rng.choices(cells, odds)
        cell.explored += 1
        return cell

    def draw_leader(self, rng: Random) -> Node:
        """The best trajectory, or one that may yet overtake it."""
        chance = rng.random()
        if chance < 0.45:
            return self.best if chance < 0.25 else self.richest
        holders: dict[Node, float] = {}
        for cell in self.cells if chance < 0.75 else ():
            if cell.holder:
                holders[cell.holder] = holders.get(cell.holder, 0) + cell.weight
        if holders:
            return rng.choices([*holders], [weight**0.5 for weight in holders.values()])[0]
        rivals = [c.richest for c in self.cells if c.richest and c.kind in (*GOALS, SCORE)]
        return max(rng.choices(rivals, k=rng.choice([1, 3, 8])), key=lambda node: node.worth)

    def state_dict(self, table: Table) -> dict[str, Any]:
        cells = [
            [
                [getattr(c, name) for name in _PLAIN],
                *map(table.node, (c.shortest, c.richest, c.holder)),
            ]
            for c in self.cells
        ]
        return {
            "cells": cells,
            "leaders": [*map(table.node, (self.start, self.best, self.richest))],
            "masks": [*map(hex, (self.major, self.lasting, self._notable))],
            "drops": {thing: marked(command) for thing, command in self.drops.items()},
            "families": [self._members, self._eventful],
        }

    def load_state_dict(self, state: Mapping[str, Any], nodes: Sequence[Node]) -> None:
        self.cells = [
            Cell(*plain, *(nodes[number] if number >= 0 else None for number in numbers))
            for plain, *numbers in state["cells"]
        ]
        self._index = {(cell.kind, cell.name): cell for cell in self.cells}
        self.start, self.best, self.richest = (nodes[number] for number in state["leaders"])
        self.major, self.lasting, self._notable = (int(mask, 16) for mask in state["masks"])
        self.drops = {thing: parse_action(command) for thing, command in state["drops"].items()}
        self._members, self._eventful = map(Counter, state["families"])
