"""Play a whole episode from the start as the network should, and keep it as a demonstration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from loga_pl.envs.experience import Observation
from loga_pl.exploration.frontier.demonstrations import (
    Demonstration,
    plain_examples,
    restore_examples,
)
from loga_pl.exploration.frontier.graph import TransitionGraph
from loga_pl.exploration.frontier.rollout import Rollout
from loga_pl.replay.batch import Example


def idle_command(actions: Sequence[str], place: int, graph: TransitionGraph, rng: Random) -> str:
    """Mostly `wait`, or else a command that is known to be safe here and to lead nowhere."""
    if "wait" in actions and rng.random() < 0.8:
        return "wait"
    odds = [graph.safety(place, each) ** 4 * (0.1 + graph.stays[place, each]) for each in actions]
    return rng.choices(actions, odds)[0]


@dataclass
class Demonstrator:
    """With a fixed game seed it repeats `script`; with random ones, its rollout follows a plan.

    An episode goes on after its last reward, and points can still be lost. So the demonstrator then
    passes the time, in a way that a network with no memory can copy.
    """

    script: Sequence[str] = ()
    examples: list[Example] = field(default_factory=list)
    steps: int = 0  # before it began to pass the time

    def choose(
        self, rollout: Rollout, seen: Observation, sight: int, graph: TransitionGraph, rng: Random
    ) -> str:
        actions, played = seen.actions, len(self.examples)
        command = (
            self.script[played] if played < len(self.script) else rollout.follow(actions, graph)
        )
        if command:
            self.steps = played + 1
            if command not in actions:  # a resumed run may know it by an older name
                actions = (*actions, command)
        else:
            command = rollout.answers.get(sight)
        if command not in actions:
            command = idle_command(actions, rollout.at.place, graph, rng)
        assert command is not None
        self.examples.append((seen._replace(actions=actions), command))
        return command

    def recite(self, seen: Observation) -> str:
        """The next command of a script that fills its episode."""
        played = len(self.examples)
        command = str(self.script[played]) if played < len(self.script) else "wait"
        actions = seen.actions if command in seen.actions else (*seen.actions, command)
        self.examples.append((seen._replace(actions=actions), command))
        return command

    def demonstration(self, score: int) -> Demonstration:
        return Demonstration(score, self.steps, self.examples)

    def state_dict(self) -> dict[str, Any]:
        return vars(self) | {"examples": plain_examples(self.examples)}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "Demonstrator":
        return cls(state["script"], restore_examples(state["examples"]), state["steps"])
