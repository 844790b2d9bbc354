"""The valid actions where a story asks for something other than a command."""

import re
from collections.abc import Iterable

from loga_pl.games.actions import Action, parse_action
from loga_pl.games.emulator import Scene
from loga_pl.games.nouns import Nouns
from loga_pl.games.prompts import KEYS, PROMPT, wants_key

_NONSENSE = "xqzj"
_NUMBER = re.compile(r"\b\d{2}\b")


def answers(scene: Scene, nouns: Nouns) -> tuple[Action, ...]:
    """One answer for each outcome. Text tells outcomes apart too, since few move an object."""
    nonsense = _outcome(scene, _NONSENSE)
    is_refusal = _stays(scene, _NONSENSE)
    names: dict[tuple[object, ...], str] = {}

    def consider(commands: Iterable[str]) -> None:
        for command in commands:
            outcome = _outcome(scene, command)
            if not scene.after(command).faulted and not (is_refusal and outcome == nonsense):
                names.setdefault(outcome, command)

    def consider_if_stuck(commands: Iterable[str]) -> None:
        if all(scene.after(command).asking for command in names.values()):
            consider(command for command in commands if not _stays(scene, command))

    consider(("yes", "no", *"1234567890"))
    if wants_key(scene.emulator.story.file, scene.state):
        consider(KEYS)
        consider_if_stuck(["quit"])
    else:
        consider(_NUMBER.findall(scene.text))
        texts = scene.text, scene.after("look").text, scene.after("inventory").text
        consider(word for word in nouns.vocabulary(*texts).split() if not _stays(scene, word))
        consider_if_stuck(["quit"])
        if all(_stays(scene, command) for command in names.values()):
            consider_if_stuck(nouns.everything())
    if not is_refusal:
        # Where every answer does the same, the story is only pausing.
        names = {} if names.keys() == {nonsense} else names
        names.setdefault(nonsense, "wait")
    return tuple(map(parse_action, names.values() or ["wait"]))


def _stays(scene: Scene, command: str) -> bool:
    after = scene.after(command)
    return not after.effect and after.state[PROMPT] == scene.state[PROMPT]


def _outcome(scene: Scene, command: str) -> tuple[object, ...]:
    after = scene.after(command)
    # A refusal may quote what was typed.
    return after.effect, after.state[PROMPT], after.text.replace(f'"{command}', '"')
