"""A scout: one process's search of a game, in rounds of equal effort."""

import json
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

from loga_pl.exploration.scouting.archive import GOALS, NOTABLE, WORD
from loga_pl.exploration.scouting.gathering import gather
from loga_pl.exploration.scouting.player import Player, State
from loga_pl.exploration.scouting.proofreading import Proofreader
from loga_pl.exploration.scouting.pruning import prune
from loga_pl.exploration.scouting.surveying import survey
from loga_pl.exploration.scouting.trajectory import Node, Table
from loga_pl.exploration.scouting.wandering import explore
from loga_pl.games.actions import marked, parse_action

SHARES = {"explore": 25, "survey": 25, "gather": 27, "prune": 15, "proofread": 8}  # of the effort
POLISH = 20_000  # of effort in pruning, for each step of a win
OVERRUN = 1_000_000  # of effort, that the last excursion of a round may borrow from the next

News = list[tuple[int, str]]
"""Trajectories as a tree: each step's command, after the number of the step before it or -1."""


class Report(NamedTuple):
    steps: int
    news: News


class Scout:
    def __init__(self, env: Mapping[str, Any], seed: int, patience: int) -> None:
        self.player, self.rng, self._patience = Player(env), Random(seed), patience
        self.proofreader = Proofreader(self.player, self.rng)
        self._spent = dict.fromkeys(SHARES, 0)
        self._debt = 0
        self._told = 0  # the cells that other scouts have heard of
        self._led: list[float] = []  # and the leaders

    def search(self, effort: int) -> int:
        """Returns the game steps that it took."""
        player, allowed = self.player, effort - self._debt
        player.settle()
        player.archive.review()
        while (before := player.effort) < allowed and not self._is_finished():
            kind = min(SHARES, key=lambda each: self._spent[each] / SHARES[each])
            if not self._set_out(kind, min(allowed + OVERRUN, before + 2 * OVERRUN)):
                self._spent[kind] += OVERRUN // 100  # so that it is not owed the time later
            player.charged += 100
            self._spent[kind] += player.effort - before
        self._debt = max(0, player.effort - allowed)
        return player.steps

    def _set_out(self, kind: str, until: int) -> bool:
        """One excursion. False if there is nothing of this kind to do."""
        player, rng = self.player, self.rng
        if kind == "proofread":
            return self.proofreader.run(until)
        if kind == "prune":
            prune(player, rng, until)
            return True
        go = {"explore": explore, "survey": survey, "gather": gather}[kind]
        if walker := go(player, rng, self._patience, until):
            player.archive.hold(walker.node.origin if walker.node.move.ends else walker.node)
        return bool(walker)

    def _is_finished(self) -> bool:
        """It has won with every point, and has had a while to shorten the win."""
        best = self.proofreader.best
        is_won = best.move.wins and best.score >= self.player.emulator.story.max_score
        return is_won and self._spent["prune"] > POLISH * best.steps

    def news(self, is_whole: bool = False) -> News:
        """The leaders, and the ways to what has been found: ever, or since it was last asked."""
        archive, told = self.player.archive, 0 if is_whole else self._told
        new = [c for c in archive.cells[told:] if c.weight >= NOTABLE and c.kind in (*GOALS, WORD)]
        self._told, news = len(archive.cells), News()
        numbers: dict[Node | None, int] = {archive.start: -1}
        led, self._led = self._led, [*archive.best.rank, archive.richest.worth]
        leaders = [archive.best, archive.richest] if is_whole or led != self._led else []
        for end in (*leaders, *(cell.shortest for cell in new)):
            for node in end.trajectory() if end else ():
                if node not in numbers:
                    numbers[node] = len(news)
                    news.append((numbers[node.before], marked(node.move.command)))
        return news

    def hear(self, news: News) -> None:
        """Play another's trajectories. Each scout has its own names for places and cells."""
        player = self.player
        was_told, last = self._told == len(player.archive.cells), -1
        nodes: list[Node | None] = []
        state: State | None = player.return_to(player.archive.start)
        for number, (before, command) in enumerate(news):
            if before != last:
                node = nodes[before] if before >= 0 else player.archive.start
                state = player.return_to(node) if node else None
            if state := state and player.play(state, parse_action(command), is_offered=True):
                player.save(state)
            nodes.append(state and state.node)
            last = number
        self._told = len(player.archive.cells) if was_told else self._told

    def leg(self, heard: Sequence[News], efforts: Sequence[int]) -> Report:
        """What a scout in another process does between two meetings."""
        for news in heard:
            self.hear(news)
        return Report(sum(map(self.search, efforts)), self.news())

    def state_dict(self) -> dict[str, Any]:
        """As JSON, which loads far faster than so many small objects would from a checkpoint."""
        player, table = self.player, Table()
        parts = {n: getattr(player, n).state_dict(table) for n in ("archive", "atlas", "reader")}
        parts["proofreader"] = self.proofreader.state_dict(table)
        parts["refusals"] = sorted(player.refusals)
        own = {"spent": self._spent, "debt": self._debt, "told": [self._told, self._led]}
        state = {**parts, **own, "rng": self.rng.getstate(), "table": table.rows()}
        return {"json": json.dumps(state).encode(), "finder": player.finder.state_dict()}

    def load_state_dict(self, saved: Mapping[str, Any], is_copy: bool = False) -> None:
        player, state = self.player, json.loads(saved["json"])
        moves, nodes = Table.read(state["table"])
        player.archive.load_state_dict(state["archive"], nodes)
        player.atlas.load_state_dict(state["atlas"], moves)
        player.reader.load_state_dict(state["reader"], moves)
        self.proofreader.load_state_dict(state["proofreader"], nodes)
        player.refusals = set(state["refusals"])
        player.finder.load_state_dict(saved["finder"])
        self._spent, self._debt = state["spent"], state["debt"]
        self._told, self._led = state["told"]
        if not is_copy:  # a copy must not make the same draws
            version, words, gauss = state["rng"]
            self.rng.setstate((version, tuple(words), gauss))
