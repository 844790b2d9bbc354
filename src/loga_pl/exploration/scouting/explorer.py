"""The scouts as an explorer: the run's own games only demonstrate what they have found."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from loga_pl.envs.experience import Observation, Order, Step
from loga_pl.errors import UserError
from loga_pl.exploration.explorer import Context, Explorer
from loga_pl.exploration.frontier.demonstrations import Demonstrations
from loga_pl.exploration.frontier.demonstrator import Demonstrator
from loga_pl.exploration.frontier.replaying import demonstrate
from loga_pl.exploration.frontier.settings import FrontierSettings
from loga_pl.exploration.scouting.crew import Crew
from loga_pl.replay.batch import Example, Examples

EFFORT_A_PACE = 10_000
# A demonstration is spread over updates, so that signals are answered. A wait is a cheaper step.
STEPS_AN_UPDATE, WAITS_A_STEP = 24, 6
REFUGES, FINAL_REFUGES, FINAL_READINGS = 4, 60, 5


class Scouts(FrontierSettings, Explorer):
    """The frontier with free returns. It is given the texts, the valid actions and the score."""

    exploring_episodes = searches_apart = True

    def check(self, env: Mapping[str, Any]) -> None:
        super().check(env)
        if env["game_seed"] == "random":
            raise UserError(
                "Free returns, as in the open recipe, restore states of one game, so "
                "data.game_seed cannot be random. Use --config frontier."
            )
        if env["action_set"] == "default":
            raise UserError(
                "Free returns, as in the open recipe, need `wait` in every state, so "
                "data.action_set must be extended or full."
            )

    def start(self, context: Context) -> None:
        super().start(context)
        self._crew = Crew(context, self.patience)
        self.demonstrations = Demonstrations(1)
        self._demonstrator: Demonstrator | None = None
        self._shown: tuple[int, ...] = ()  # the rank of its last trajectory
        self._taught: tuple[int, ...] = ()  # and of the demonstration that is being imitated
        self._due = 0  # the update from which there may be another

    def collect(self, play: Callable[[], int], update: int) -> int:
        steps = self._crew.search(update, self.pace * EFFORT_A_PACE)
        proofreader = self._crew.leader.proofreader
        if not self._demonstrator and update >= self._due and proofreader.best.rank != self._shown:
            script, planned = proofreader.script(REFUGES)
            self._demonstrator, self._shown = (
                Demonstrator(script, [], planned),
                proofreader.best.rank,
            )
            self._due = update + min(self.lesson_every, 5 + update // 2)
        allowance = STEPS_AN_UPDATE * WAITS_A_STEP
        while (shown := self._demonstrator) and allowance > 0:
            steps += play()
            allowance -= WAITS_A_STEP if len(shown.examples) <= shown.steps else 1
        demonstrations = self.demonstrations
        best = max(self.context.gather(demonstrations.best[0].rank if demonstrations.best else ()))
        if best > self._taught:
            demonstrations.adopt(self.context.gather(demonstrations.best))
            self._taught = best
        return steps

    def observe(self, game: int, step: Step) -> None:
        if step.episode and not game and self._demonstrator:
            self.demonstrations.offer(self._demonstrator.demonstration(step.score))
            self._demonstrator = None

    def act(self, game: int, observation: Observation, policy: np.ndarray) -> Order:
        if game or not self._demonstrator:
            return None
        return self._demonstrator.recite(observation)

    def examples(self) -> Examples:
        return self.demonstrations.sample(self.lesson_size, self.context.rng)

    def update_losses(self, ids: np.ndarray, losses: np.ndarray) -> None:
        self.demonstrations.update_losses(ids, losses)

    def final_examples(self, updates: int) -> tuple[Sequence[Example], int]:
        """Made in a new environment, whose valid actions are exactly those of a validation."""
        scout, steps = self._crew.debriefed()
        for _ in range(FINAL_READINGS):  # if the best proves faulty, the next best
            scout.proofreader.run(math.inf)
        script, _ = scout.proofreader.script(FINAL_REFUGES)
        own = demonstrate(script, self.context.env, len(script), lambda *_: "wait")
        ranks = self.context.gather(([own, *self.demonstrations.best], steps + len(own.examples)))
        final = Demonstrations(1)
        final.adopt([[max((d for each, _ in ranks for d in each), key=lambda d: d.score)]])
        return final.examples if self.lesson_size else (), sum(steps for _, steps in ranks)

    def rest(self) -> None:
        self._crew.rest()

    def close(self) -> None:
        self._crew.close()

    def state_dict(self) -> dict[str, Any]:
        state = {
            "demonstrator": self._demonstrator and self._demonstrator.state_dict(),
            "demonstrations": self.demonstrations.state_dict(),
            "schedule": (self._shown, self._taught, self._due),
        }
        return {"json": json.dumps(state).encode(), **self._crew.state_dict()}

    def restore(self, states: Sequence[dict[str, Any]], is_copy: bool) -> None:
        self._crew.restore(states, is_copy)
        own, *others = (json.loads(state["json"]) for state in states)
        self.demonstrations.load([state["demonstrations"] for state in (own, *others)])
        shown, taught, self._due = own["schedule"]
        self._shown, self._taught = tuple(shown), tuple(taught)
        if own["demonstrator"] and not is_copy:
            self._demonstrator = Demonstrator.restore(own["demonstrator"])
