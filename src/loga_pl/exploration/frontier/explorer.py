"""The frontier as an explorer: it gives each game its orders, and learns from what comes back."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any

import numpy as np

from loga_pl.envs.experience import Observation, Order, Restart, Step
from loga_pl.errors import UserError
from loga_pl.exploration.explorer import Context, Explorer
from loga_pl.exploration.frontier import plans
from loga_pl.exploration.frontier.archive import Archive, Cell
from loga_pl.exploration.frontier.demonstrations import Demonstration, Demonstrations
from loga_pl.exploration.frontier.demonstrator import Demonstrator, idle_command
from loga_pl.exploration.frontier.graph import TransitionGraph
from loga_pl.exploration.frontier.planner import draw_plan
from loga_pl.exploration.frontier.plans import Plan
from loga_pl.exploration.frontier.reading import belongings, change, is_victory, sights
from loga_pl.exploration.frontier.replaying import demonstrate
from loga_pl.exploration.frontier.rollout import Rollout
from loga_pl.exploration.frontier.settings import FrontierSettings
from loga_pl.exploration.frontier.trajectory import WON, Node, NodeTable
from loga_pl.hashing import stable_hash
from loga_pl.replay.batch import Example, Examples
from loga_pl.state.rooms import room_name

STOCHASTIC_DEMONSTRATIONS = 24  # with random game seeds; with a fixed one, the best is enough
DEMONSTRATION_CHANCE = 0.25  # of each episode, while there is something new to demonstrate
DEMONSTRATION_GAP = 150  # steps before another may start, so that they keep up in long episodes
FINAL_EPISODES = (
    3  # held back from the budget, for attempts to demonstrate the last best trajectory
)


def _sight(seen: Observation) -> int:
    return stable_hash(repr((*seen[:4], *seen.extras)))


class Frontier(FrontierSettings, Explorer):
    """Go-Explore's return-then-explore, with behaviour cloning of the best episodes.

    It is given what the agent sees, the score and LoG's location, and nothing else of the game.
    """

    exploring_episodes = True

    def check(self, env: Mapping[str, Any]) -> None:
        super().check(env)
        if self.free_returns:
            raise UserError("For free_returns, use data.frontier or loga_pl.exploration.Scouts.")

    def start(self, context: Context) -> None:
        super().start(context)
        self.stochastic = context.env["game_seed"] == "random"
        self._opening = seen = context.opening.observation
        self._sees_location = context.opening.location in seen.hashes
        place, score = self._place(seen, context.opening.location), context.opening.score
        start = Node(None, place, room_name(seen.look), score, score)
        self.graph, self.archive = TransitionGraph(), Archive(start, context.env["step_limit"])
        self.credit, self._ranks = 0, len(context.gather(None))
        self._costs: dict[int, int] = {}  # the game steps that each order under way will take
        self.demonstrations = Demonstrations(STOCHASTIC_DEMONSTRATIONS if self.stochastic else 1)
        self._rollouts: dict[int, Rollout] = {}
        self._demonstrators: dict[int, Demonstrator] = {}
        self._rng, self._replaces = Random(context.seed), False

    def _place(self, seen: Observation, location: int) -> int:
        """An agent that is not given the location's hash is not helped by it here either."""
        return location if self._sees_location else stable_hash(room_name(seen.look))

    def collect(self, play: Callable[[], int], update: int) -> int:
        """Play until the next orders would overspend."""
        steps, self._replaces = 0, False
        self.credit += self.pace * self.context.games
        held_back = max(0, self._reserve() - self._steps_to_come(update + 1))
        while sum(self._costs.values()) <= self.credit - held_back:
            steps += play()
        if self.switches_at(update):
            self._switch_demonstration()
        return steps

    def _steps_to_come(self, updates: int) -> int:
        """Those that the budget has yet to grant, after this many updates."""
        return ((self.context.budget or 10**12) - updates) * self.pace * self.context.games

    def steps_left(self, updates: int) -> int:
        return self.credit + self._steps_to_come(updates)

    def _reserve(self) -> int:
        limit, budget = int(self.context.env["step_limit"]), self._steps_to_come(1)
        final = 0 if self.stochastic else FINAL_EPISODES * limit
        closing = math.ceil(self.closing_episodes * limit / self._ranks)
        return min(final, budget // 2) + min(closing, budget // 4)

    def _switch_demonstration(self) -> None:
        """Imitate the best of every rank."""
        demonstrations, before = self.demonstrations, self.demonstrations.examples
        demonstrations.adopt(self.context.gather(demonstrations.best))
        self._replaces = bool(before) and not self.stochastic and demonstrations.examples != before

    def examples(self) -> Examples:
        drawn = self.demonstrations.sample(self.lesson_size, self.context.rng)
        return drawn._replace(replaces=self._replaces)

    def final_examples(self, updates: int) -> tuple[Sequence[Example], int]:
        gather, final = self.context.gather, Demonstrations(self.demonstrations.count)
        final.adopt(gather(self.demonstrations.best))
        if self.stochastic or not self.lesson_size:
            return final.examples if self.lesson_size else (), 0
        ranks = gather(self.archive.best.rank)
        leads = self.context.rank == ranks.index(max(ranks))
        own = self._final_demonstration(final, updates) if leads else None
        (best, steps), *_ = filter(None, gather(own))
        final.adopt([best])
        return final.examples, steps

    def _final_demonstration(
        self, known: Demonstrations, updates: int
    ) -> tuple[list[Demonstration], int]:
        """The best trajectory of all, played out to its episode's end; and the steps taken."""
        allowed, rng = self.steps_left(updates), Random(updates)
        goal, best, steps = self.archive.best, known.best, 0

        def idle(seen: Observation, location: int) -> str:
            return idle_command(seen.actions, self._place(seen, location), self.graph, rng)

        for _ in range(FINAL_EPISODES):
            if not goal.before or (best and best[0].score >= goal.score):
                break
            tried = demonstrate(goal.commands(), self.context.env, allowed - steps, idle)
            steps += len(tried.examples)
            best = [max([*best, tried], key=lambda each: each.score)]
        return best, steps

    def update_losses(self, ids: np.ndarray, losses: np.ndarray) -> None:
        self.demonstrations.update_losses(ids, losses)

    def observe(self, game: int, step: Step) -> None:
        self.credit -= step.cost
        if step.transition and game in self._rollouts:
            self._learn(self._rollouts[game], step)
        if step.episode or not step.transition:
            self._rollouts.pop(game, None)
            if (demonstrator := self._demonstrators.pop(game, None)) and step.episode:
                self.demonstrations.offer(demonstrator.demonstration(step.score))

    def _learn(self, rollout: Rollout, step: Step) -> None:
        assert step.transition
        before, command, reward, after, terminated, _ = step.transition
        at, place = rollout.at, self._place(after, step.location)
        had, carried = belongings(before.inventory), belongings(after.inventory)
        travel = place != at.place and carried == had and reward <= 0
        won = terminated and is_victory(after.feedback)
        node = Node(
            at,
            place,
            WON if won else room_name(after.look),
            step.score,
            max(at.peak, step.score),
            at.steps + 1,
            str(command),
            _sight(before),
            gain=0 if terminated else len(carried) - len(had),
            change=0 if travel else change(before, after),
            travel=travel,
        )
        faulted = step.episode is not None and step.episode.end == "fault"
        harmful = faulted or reward < 0 or (terminated and not reward and not won)
        scored = node.peak > at.peak and node.aim not in self.archive.prizes
        found = self.graph.record(node, sights(after.look, after.inventory), harmful, scored)
        if found or node.score > self.archive.best.score:
            rollout.patience = self.patience
        rollout.advance(node)
        self.archive.add_node(node)
        if harmful and not rollout.subgoals:
            rollout.patience = min(rollout.patience, 2)
        if not step.episode and not harmful:
            self.archive.add_cell(Cell(node, carried))
            self.archive.add_leads(node, after.actions, self.graph)

    def act(self, game: int, observation: Observation, policy: np.ndarray) -> Order:
        odds = [1.0 if math.isnan(each) else each for each in policy]  # the loss reports divergence
        order = self._order(game, observation, odds)
        self._costs[game] = len(order.commands) if isinstance(order, Restart) else 1
        return order

    def _order(self, game: int, seen: Observation, policy: Sequence[float]) -> Order:
        if rollout := self._rollouts.get(game):
            plan = list(rollout.subgoals)
            if command := self._choose(game, seen, policy):
                return command
            if rollout.subgoals and (again := rollout.cut_loop(_sight(seen), plan)):
                return Restart(again.commands())
        start, subgoals = self._demonstrate(game) or draw_plan(self.archive, self.graph, self._rng)
        if self.stochastic and start.before:  # a stored path breaks, so the way back is a plan too
            subgoals = [
                *plans.subgoals_of(plans.interactions_of(start)),
                *plans.arrival(start),
                *subgoals,
            ]
            start = self.archive.start
        self._rollouts[game] = Rollout(start.origin, subgoals, self.patience)
        if start.before:
            return Restart(start.commands())
        first = self._choose(game, self._opening, [1.0] * len(self._opening.actions))
        assert first is not None
        return Restart((first,))

    def _choose(self, game: int, seen: Observation, policy: Sequence[float]) -> str | None:
        rollout, graph, rng = self._rollouts[game], self.graph, self._rng
        if game in self._demonstrators:
            return self._demonstrators[game].choose(rollout, seen, _sight(seen), graph, rng)
        command = rollout.follow(seen.actions, graph)
        if command is None and rollout.patience > 0:
            command = rollout.wander(seen.actions, policy, graph, self.archive, rng)
        # A network with no memory could not copy a trajectory that answers one sight two ways.
        learnable = self.stochastic or rollout.answers.get(_sight(seen), command) == command
        return command if learnable else None

    def _demonstrate(self, game: int) -> Plan | None:
        archive, known = self.archive, self.demonstrations.best
        if not archive.best.before or self._rng.random() >= DEMONSTRATION_CHANCE:
            return None
        if self.stochastic:
            self._demonstrators[game] = Demonstrator()
            return Plan(archive.start, plans.subgoals_of(plans.interactions_of(archive.best)))
        best = archive.best
        if known and known[0].rank >= best.rank:
            return None
        script, under_way = list(best.commands()), self._demonstrators.values()
        if any(
            len(each.examples) < DEMONSTRATION_GAP or each.script == script for each in under_way
        ):
            return None
        self._demonstrators[game] = Demonstrator(script)
        return Plan(archive.start)

    def state_dict(self) -> dict[str, Any]:
        """As JSON, which loads far faster than so many small objects would from a checkpoint."""
        table = NodeTable()
        state = {
            "opening": self._opening.plain(),
            "start": table.add(self.archive.start),
            "sees_location": self._sees_location,
            "credit": self.credit,
            "costs": [*self._costs.values()],
            "graph": self.graph.state_dict(),
            "archive": self.archive.state_dict(table),
            "rollouts": [
                [game, rollout.state_dict(table)] for game, rollout in self._rollouts.items()
            ],
            "demonstrators": [
                [game, each.state_dict()] for game, each in self._demonstrators.items()
            ],
            "demonstrations": self.demonstrations.state_dict(),
            "rng": self._rng.getstate(),
        }
        return {"json": json.dumps({**state, "nodes": table.rows}).encode()}

    def restore(self, states: Sequence[dict[str, Any]], is_copy: bool) -> None:
        own, *others = (json.loads(state["json"]) for state in states)
        games = 0 if is_copy else self.context.games
        nodes = NodeTable.read(own["nodes"])
        self._opening, self.archive.start = Observation.restore(own["opening"]), nodes[own["start"]]
        self.archive.best, self._sees_location = self.archive.start, own["sees_location"]
        self.credit, self._costs = own["credit"], dict(enumerate(own["costs"][:games]))
        self._rollouts = {
            g: Rollout.restore(each, nodes) for g, each in own["rollouts"] if g < games
        }
        self._demonstrators = {
            g: Demonstrator.restore(each) for g, each in own["demonstrators"] if g < games
        }
        if not is_copy:  # a copy must not make the same draws
            version, words, gauss = own["rng"]
            self._rng.setstate((version, tuple(words), gauss))
        for state in (own, *others):
            self.graph.absorb(state["graph"])
            its_nodes = nodes if state is own else NodeTable.read(state["nodes"])
            self.archive.absorb(state["archive"], its_nodes)
        self.demonstrations.load([state["demonstrations"] for state in (own, *others)])
