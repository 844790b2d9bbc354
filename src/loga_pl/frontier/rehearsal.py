"""Play a whole episode from the start as the network should, and keep it as a lesson."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from loga_pl.envs.actor import Observation
from loga_pl.frontier.atlas import Atlas
from loga_pl.frontier.lessons import Lesson, restore_examples
from loga_pl.frontier.scout import Scout
from loga_pl.replay.batch import Example


@dataclass
class Rehearsal:
    """With a fixed game seed it repeats `script`; with random ones, its scout runs errands.

    An episode goes on after its last reward, and points can still be lost. So the rehearsal then
    passes the time, in a way that a network with no memory can copy.
    """

    script: Sequence[str] = ()
    examples: list[Example] = field(default_factory=list)
    steps: int = 0  # before it began to pass the time

    def choose(self, scout: Scout, seen: Observation, sight: int, atlas: Atlas, rng: Random) -> str:
        menu, played = seen.actions, len(self.examples)
        command = self.script[played] if played < len(self.script) else scout.follow(menu, atlas)
        if command:
            self.steps = played + 1
            if command not in menu:  # it was in this very state, before the finder renamed it
                menu = (*menu, command)
        else:
            command = scout.answers.get(sight)
        if command not in menu:
            place = scout.at.place
            odds = [atlas.safety(place, c) ** 4 * (0.1 + atlas.stays[place, c]) for c in menu]
            command = (
                "wait" if "wait" in menu and rng.random() < 0.8 else rng.choices(menu, odds)[0]
            )
        assert command is not None
        self.examples.append((seen._replace(actions=menu), command))
        return command

    def lesson(self, score: int) -> Lesson:
        return Lesson(score, self.steps, self.examples)

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "Rehearsal":
        return cls(state["script"], restore_examples(state["examples"]), state["steps"])
