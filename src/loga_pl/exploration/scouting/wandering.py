"""Explore: walk on from a state towards what its trajectory lacks, and search what is new."""

from collections import Counter
from random import Random

from loga_pl.exploration.scouting.archive import THING
from loga_pl.exploration.scouting.player import Player, State
from loga_pl.exploration.scouting.trajectory import Move
from loga_pl.exploration.scouting.walker import Walker

LEADER_CHANCE, RICHEST_CHANCE = 0.1, 0.6
REWARD_ODDS, TINKER_ODDS, TRIP_ODDS, WHIM_ODDS = 30.0, 3.0, 0.5, 0.02
REPEAT_CHANCE = 0.15  # of playing a command again and again, as in digging or waiting for a train
TINKER_CHANCE = 0.3  # that a walk tries even dull things on whatever stands in a place
LATELY = 8  # steps


def explore(player: Player, rng: Random, patience: int, until: int) -> Walker:
    """From a cell; or, for longer, from a leader, which brings all that it has to each place."""
    archive = player.archive
    if rng.random() < LEADER_CHANCE:
        start, patience = archive.draw_leader(rng), 2 * patience
    else:
        cell = archive.draw_cell(player.atlas.places, rng)
        start = (cell.richest if rng.random() < RICHEST_CHANCE else cell.shortest) or archive.start
        patience = -(-patience // rng.choice([1, 3, 6]))
    player.charged += len(archive.cells) // 2
    walker = Walker(player, start, rng)
    Wandering(walker).run(patience, until)
    return walker


class Wandering:
    """A search for valid actions costs a hundred steps, so most moves are from memory."""

    def __init__(self, walker: Walker) -> None:
        self._walker, self._player, self._rng = walker, walker.player, walker.rng
        self._archive, self._places = walker.player.archive, walker.player.atlas.places
        self._trip = TRIP_ODDS * self._rng.expovariate(1)
        self._whim = WHIM_ODDS * self._rng.expovariate(1) ** 2
        self._visits = Counter[int]()
        self._tinkers = self._rng.random() < TINKER_CHANCE

    def run(self, patience: float, until: int) -> None:
        """Until `patience` searches in a row find nothing notable, or the effort is `until`."""
        walker, player, archive = self._walker, self._player, self._archive
        left, discoveries, refused = patience, archive.discoveries, set[str]()
        offered: list[Move] = []  # by a search of this very state
        is_due, is_weighed = self._is_due() or self._rng.random() < self._urge(), True
        while left > 0 and player.effort < until and not walker.node.move.ends:
            node, place = walker.node, self._places[walker.node.place]
            if is_due or not place.searches or walker.state.scene.asking:
                offered, left, is_due, is_weighed = (
                    player.expand(walker.state),
                    left - 1,
                    False,
                    True,
                )
                if not offered:
                    return
            left = patience if archive.discoveries > discoveries else left - 0.1
            discoveries = archive.discoveries
            known = (move for move in place.offers.values() if move.command not in refused)
            moves = offered or [move for move in known if move.lost <= node.carried]
            move = self._choose(moves, is_sure=bool(offered))
            if not is_weighed and (not move or move.place != node.place or move.lost):
                is_due, is_weighed = self._rng.random() < self._urge(), True
                if is_due:
                    continue
            if move is None:
                self._set_out()
            elif not self._play(move, player.play(walker.state, move.command, bool(offered))):
                refused.add(move.command)
            if walker.node.place != node.place:
                self._visits[node.place] += 1
                refused.clear()
            if walker.node is not node:
                offered, is_weighed = [], False
                is_due = self._is_due()

    def _is_due(self) -> bool:
        return any(self._archive.cells[number].is_due for number in self._walker.node.move.cells)

    def _urge(self) -> float:
        """The chance of a search before leaving, by what no search here has yet had."""
        node, archive = self._walker.node, self._archive
        place = self._places[node.place]
        new = archive.unsearched(node, archive.features(node), place)
        things, local = (new & archive.major).bit_count(), (new & place.local).bit_count()
        urge = min(1, 0.1 + 0.25 * things + 0.4 * local) if new else 0.02
        is_dark = self._player.atlas.is_dark(node.place)
        return float(urge * (0.1 if is_dark else 1) / (1 + len(place.covered) / 4) ** 0.5)

    def _choose(self, moves: list[Move], is_sure: bool) -> Move | None:
        """None for a trip."""
        node, cells, places = self._walker.node, self._archive.cells, self._places
        features, odds, lately, earlier = self._archive.features(node), [], set[int](), node
        for _ in range(LATELY):
            lately.update(earlier.move.cells)
            earlier = earlier.origin
        for move in moves:
            weight = self._whim + 1e-9
            for number in move.cells:
                cell = cells[number]
                if not node.reached >> number & 1:
                    weight += cell.weight * (0.3 + bool(cell.uses) + 6 / (1 + cell.seen))
                elif number not in lately and (cell.kind == THING or cell.is_needed):
                    weight += 0.3 * cell.weight  # a door has shut again, or a spell is spent
            if self._tinkers and move.interaction is not None and not node.has(move.interaction):
                weight += TINKER_ODDS * (places[node.place].local >> move.interaction & 1)
            if move.place != node.place:
                is_fresh = bool(self._archive.unsearched(node, features, places[move.place]))
                weight += (0.2 + is_fresh) / (1 + self._visits[move.place]) ** 2
            if move.place != node.place and len(move.lost) > len(move.gained):
                weight *= 0.2
            if move.reward < 0 or (places[node.place].name and not places[move.place].name):
                weight *= 0.1
            if move.reward > 0 and (is_sure or not node.has(move.cells[-1])):
                weight += REWARD_ODDS
            odds.append(weight)
        self._player.charged += 40 + len(moves)
        return self._rng.choices([*moves, None], [*odds, self._trip])[0]

    def _play(self, expected: Move, state: State | None) -> bool:
        if not state or state.node.move.ends or len(state.node.move.lost) > len(expected.lost) + 1:
            return False
        walker, move, discoveries = self._walker, state.node.move, self._archive.discoveries
        walker.enter(state)
        is_still = move.place == move.origin and not move.lost and not move.gained
        if is_still and self._rng.random() < REPEAT_CHANCE:
            for _ in range(self._rng.choice([3, 8, 25])):
                if not walker.do(move.command) or self._archive.discoveries > discoveries:
                    break
            if self._archive.discoveries == discoveries and self._rng.random() < 0.8:
                walker.state = state
        return True

    def _set_out(self) -> None:
        """For a near place that has seldom been searched, and not with what we have now."""
        routes, features = self._walker.routes(), self._archive.features(self._walker.node)
        odds = []
        for number, (distance, _) in routes.items():
            place = self._places[number]
            unsearched = self._archive.unsearched(self._walker.node, features, place)
            news = 0.05 + min(5, unsearched.bit_count()) ** 0.5
            rarity = (1 + self._visits[number]) ** -2 * (0.1 + place.searches) ** -0.5
            odds.append((1 if place.name else 0.05) * news * rarity * 0.85**distance)
        self._walker.travel(self._rng.choices([*routes], odds)[0])
