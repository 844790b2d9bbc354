"""Gives each game its next order, and learns from what comes back."""

import json
import math
from collections.abc import Iterable, Sequence
from random import Random

from loga_pl.envs.actor import Observation, Order, Restart, Step
from loga_pl.frontier import plans
from loga_pl.frontier.archive import Archive, Cell
from loga_pl.frontier.atlas import Atlas
from loga_pl.frontier.lessons import Lessons
from loga_pl.frontier.outings import draw_outing
from loga_pl.frontier.plans import Outing
from loga_pl.frontier.reading import belongings, change, is_victory, sights
from loga_pl.frontier.rehearsal import Rehearsal
from loga_pl.frontier.scout import Scout
from loga_pl.frontier.settings import FrontierSettings
from loga_pl.frontier.trail import WON, Move, MoveTable
from loga_pl.hashing import stable_hash
from loga_pl.state.rooms import room_name

LESSONS_UNDER_LUCK = 24  # with random game seeds; with a fixed one, the best is enough
REHEARSAL_CHANCE = 0.25  # of each outing, while there is something to rehearse
REHEARSAL_GAP = 150  # steps before another may start, so that lessons keep up in long episodes


def _sight(seen: Observation) -> int:
    return stable_hash(repr(seen[:4]))


def _place(seen: Observation, location: int) -> int:
    """An agent that is given no hash is not helped by one here either."""
    return location if seen.hashes else stable_hash(room_name(seen.look))


class Frontier:
    """One rank's explorer. Alternate `observe` and `direct`, starting from `opening`.

    It is given what the agent sees, the score and LoG's location, and nothing else of the game.
    """

    def __init__(
        self, settings: FrontierSettings, opening: Step, step_limit: int, luck: bool, seed: int
    ) -> None:
        self.settings, self.luck = settings, luck
        self._opening = seen = opening.observation
        place, score = _place(seen, opening.location), opening.score
        start = Move(None, place, room_name(seen.look), score, score)
        self.atlas, self.archive = Atlas(), Archive(start, step_limit)
        self.credit = 0  # game steps granted and not yet taken
        self._costs: list[int] = []
        self.lessons = Lessons(LESSONS_UNDER_LUCK if luck else 1)
        self._scouts: dict[int, Scout] = {}
        self._rehearsals: dict[int, Rehearsal] = {}
        self._rng = Random(seed)

    @property
    def owed(self) -> int:
        """The game steps that the orders under way will take."""
        return sum(self._costs)

    def observe(self, steps: Sequence[Step]) -> int:
        """Learn from each game's step, and charge for it. Returns the game steps taken."""
        costs = zip(self._costs, steps, strict=False)
        played = sum(cost for cost, step in costs if step.transition)
        self.credit -= played
        for game, step in enumerate(steps):
            if step.transition and game in self._scouts:
                self._learn(self._scouts[game], step)
            if step.episode or not step.transition:
                self._scouts.pop(game, None)
                if (rehearsal := self._rehearsals.pop(game, None)) and step.episode:
                    self.lessons.offer(rehearsal.lesson(step.score))
        return played

    def _learn(self, scout: Scout, step: Step) -> None:
        assert step.transition
        before, command, reward, after, terminated, _ = step.transition
        at, place = scout.at, _place(after, step.location)
        had, carried = belongings(before.inventory), belongings(after.inventory)
        travel = place != at.place and carried == had and reward <= 0
        won = terminated and is_victory(after.feedback)
        move = Move(
            at,
            place,
            WON if won else room_name(after.look),
            step.score,
            max(at.peak, step.score),
            at.steps + 1,
            command,
            _sight(before),
            gain=0 if terminated else len(carried) - len(had),
            change=0 if travel else change(before, after),
            travel=travel,
        )
        faulted = step.episode is not None and step.episode.end == "fault"
        harmful = faulted or reward < 0 or (terminated and not reward and not won)
        scored = move.peak > at.peak and move.aim not in self.archive.prizes
        found = self.atlas.record(move, sights(after.look, after.inventory), harmful, scored)
        if found or move.score > self.archive.best.score:
            scout.patience = self.settings.patience
        scout.advance(move)
        self.archive.add_move(move)
        if harmful and not scout.errands:
            scout.patience = min(scout.patience, 2)
        if not step.episode and not harmful:
            self.archive.add_cell(Cell(move, carried))
            self.archive.add_leads(move, after.actions, self.atlas)

    def direct(self, games: Iterable[tuple[Observation, Iterable[float]]]) -> list[Order]:
        """Each game's order, given where it stands and the network's policy there."""
        orders = [
            # A diverged run is reported by its loss.
            self._order(game, seen, [1.0 if math.isnan(chance) else chance for chance in policy])
            for game, (seen, policy) in enumerate(games)
        ]
        self._costs = [len(each.commands) if isinstance(each, Restart) else 1 for each in orders]
        return orders

    def _order(self, game: int, seen: Observation, policy: Sequence[float]) -> Order:
        if scout := self._scouts.get(game):
            plan = list(scout.errands)
            if command := self._choose(game, seen, policy):
                return command
            if scout.errands and (again := scout.cut_loop(_sight(seen), plan)):
                return Restart(again.commands())
        start, errands = self._rehearse(game) or draw_outing(self.archive, self.atlas, self._rng)
        if self.luck and start.before:  # a stored path breaks, so the way back is a plan too
            errands = [*plans.errands_of(plans.deeds_of(start)), *plans.arrival(start), *errands]
            start = self.archive.start
        self._scouts[game] = Scout(start.origin, errands, self.settings.patience)
        if start.before:
            return Restart(start.commands())
        first = self._choose(game, self._opening, [1.0] * len(self._opening.actions))
        assert first is not None
        return Restart((first,))

    def _choose(self, game: int, seen: Observation, policy: Sequence[float]) -> str | None:
        scout, atlas, rng = self._scouts[game], self.atlas, self._rng
        if game in self._rehearsals:
            return self._rehearsals[game].choose(scout, seen, _sight(seen), atlas, rng)
        command = scout.follow(seen.actions, atlas)
        if command is None and scout.patience > 0:
            command = scout.wander(seen.actions, policy, atlas, self.archive, rng)
        # The network has no memory, so it could not copy a trail that answers one sight two ways.
        teachable = self.luck or scout.answers.get(_sight(seen), command) == command
        return command if teachable else None

    def _rehearse(self, game: int) -> Outing | None:
        archive, taught = self.archive, self.lessons.best
        if not archive.best.before or self._rng.random() >= REHEARSAL_CHANCE:
            return None
        if self.luck:
            self._rehearsals[game] = Rehearsal()
            return Outing(archive.start, plans.errands_of(plans.deeds_of(archive.best)))
        best = archive.best
        if taught and taught[0].rank >= best.rank:
            return None
        script, under_way = list(best.commands()), self._rehearsals.values()
        if any(len(each.examples) < REHEARSAL_GAP or each.script == script for each in under_way):
            return None
        self._rehearsals[game] = Rehearsal(script)
        return Outing(archive.start)

    def state_dict(self) -> bytes:
        table = MoveTable()
        state = {
            "opening": self._opening,
            "start": table.add(self.archive.start),
            "credit": self.credit,
            "costs": self._costs,
            "atlas": self.atlas.state_dict(),
            "archive": self.archive.state_dict(table),
            "scouts": [[game, scout.state_dict(table)] for game, scout in self._scouts.items()],
            "rehearsals": [[game, vars(each)] for game, each in self._rehearsals.items()],
            "lessons": self.lessons.state_dict(),
            "rng": self._rng.getstate(),
        }
        return json.dumps({**state, "moves": table.rows}).encode()

    def load(self, saved: Sequence[bytes], games: int) -> None:
        """Go on from the first state with up to `games` of its games, and the others' finds too."""
        own, *others = map(json.loads, saved)
        moves = MoveTable.read(own["moves"])
        self._opening, self.archive.start = Observation.restore(own["opening"]), moves[own["start"]]
        self.archive.best = self.archive.start
        self.credit, self._costs = own["credit"], own["costs"][:games]
        self._scouts = {g: Scout.restore(each, moves) for g, each in own["scouts"] if g < games}
        self._rehearsals = {
            g: Rehearsal.restore(each) for g, each in own["rehearsals"] if g < games
        }
        if games:  # or else this is a new rank's copy, which must not make the same draws
            version, words, gauss = own["rng"]
            self._rng.setstate((version, tuple(words), gauss))
        for state in (own, *others):
            self.atlas.absorb(state["atlas"])
            its_moves = moves if state is own else MoveTable.read(state["moves"])
            self.archive.absorb(state["archive"], its_moves)
        self.lessons.load([state["lessons"] for state in (own, *others)])
