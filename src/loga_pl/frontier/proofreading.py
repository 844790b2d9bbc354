"""Put a lesson in the words that the network will be offered when it plays alone."""

from collections.abc import Mapping
from typing import Any

from loga_pl.envs.actor import Observation
from loga_pl.envs.text_game import TextGameEnv
from loga_pl.frontier.lessons import Lesson


def proofread(lesson: Lesson, settings: Mapping[str, Any]) -> Lesson:
    """Play the lesson again in a new environment with these settings, and take its menus.

    A finder's memory decides which of two synonyms it offers, and a validation's starts empty.
    The lesson stands if the synonyms lead to another end.
    """
    env, examples = TextGameEnv(**settings), []
    (obs, info), over = env.reset(), False
    for _, command in lesson.examples:
        if over:
            return lesson
        seen = Observation.of(obs, info)
        if command not in seen.actions:
            command = env.synonym(command, seen.actions) or command
            seen = seen._replace(actions=tuple(dict.fromkeys([*seen.actions, command])))
        examples.append((seen, command))
        obs, _, terminated, truncated, info = env.step(command)
        over = terminated or truncated
    return lesson._replace(examples=examples) if over and info["score"] == lesson.score else lesson
