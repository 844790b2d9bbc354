"""Put a demonstration in the words that the network will be offered when it plays alone."""

from collections.abc import Mapping
from typing import Any

from loga_pl.envs.experience import Observation
from loga_pl.envs.text_game import TextGameEnv
from loga_pl.exploration.frontier.demonstrations import Demonstration


def proofread(demonstration: Demonstration, settings: Mapping[str, Any]) -> Demonstration:
    """Play it again in a new environment with these settings, and take its actions.

    A finder's memory decides which of two synonyms it offers, and a validation's starts empty.
    The demonstration stands if the synonyms lead to another end.
    """
    env, examples = TextGameEnv(**settings), []
    (obs, info), over = env.reset(), False
    for _, command in demonstration.examples:
        if over:
            return demonstration
        seen = Observation.of(obs, info, env.extra_fields)
        if command not in seen.actions:
            command = env.synonym(command, seen.actions) or command
            seen = seen._replace(actions=tuple(dict.fromkeys([*seen.actions, command])))
        examples.append((seen, command))
        obs, _, terminated, truncated, info = env.step(command)
        over = terminated or truncated
    return (
        demonstration._replace(examples=examples)
        if over and info["score"] == demonstration.score
        else demonstration
    )
