"""Play known commands again, in a new environment, to make a demonstration of them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from loga_pl.envs.experience import Observation
from loga_pl.envs.text_game import TextGameEnv
from loga_pl.exploration.frontier.demonstrations import Demonstration
from loga_pl.replay.batch import Example

Idle = Callable[[Observation, int], str]  # a state and its location -> a command to pass the time


def demonstrate(
    script: Sequence[str], settings: Mapping[str, Any], most_steps: int, idle: Idle
) -> Demonstration:
    """Play the script in the words that are offered, then `idle` until that loses points."""
    env = TextGameEnv(**settings)
    examples: list[Example] = []
    (obs, info), over, lost = env.reset(), False, False
    while not (over or lost) and len(examples) < most_steps:
        seen = Observation.of(obs, info, env.extra_fields)
        if scripted := len(examples) < len(script):
            command = script[len(examples)]
            if command not in seen.actions:
                command = env.synonym(command, seen.actions) or command
                seen = seen._replace(actions=tuple(dict.fromkeys([*seen.actions, command])))
        else:
            earlier = (command for before, command in examples if before == seen)
            command = next(earlier, None) or idle(seen, info["location_hash"])
        examples.append((seen, command))
        obs, reward, terminated, truncated, info = env.step(command)
        over, lost = terminated or truncated, reward < 0 and not scripted
    return Demonstration(info["score"], len(script), examples)
