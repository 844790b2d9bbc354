"""The valid actions where a story asks for something other than a command."""

import re
from collections.abc import Iterable

from loga_pl.games.actions import Action, parse_action
from loga_pl.games.emulator import Scene
from loga_pl.games.nouns import Nouns
from loga_pl.games.prompts import KEYS, PROMPT, place, wants_key

_NONSENSE = "xqzj"
_NUMBER = re.compile(r"\b\d{2}\b")
_ECHO = re.compile(r"^ ?.?\n")  # Of the key that was pressed.

_Outcome = tuple[int, bytes, str]


def answers(question: Scene, nouns: Nouns) -> tuple[Action, ...]:
    """One answer for each outcome. Text tells outcomes apart too, since few move an object."""
    nonsense = _outcome(question, _NONSENSE)
    refuses_nonsense = not _moves_on(question, _NONSENSE)
    names: dict[_Outcome | str, str] = {}

    def consider(commands: Iterable[str]) -> None:
        for command in commands:
            outcome = _outcome(question, command)
            if question.after(command).faulted or (refuses_nonsense and outcome == nonsense):
                continue
            # A story may note which was said, and reply to both alike.
            is_twin = command == "no" and refuses_nonsense and outcome in names
            names.setdefault(command if is_twin else outcome, command)

    def consider_ways_on(commands: Iterable[str]) -> None:
        consider(command for command in commands if _moves_on(question, command))

    consider(["yes", "no", *"1234567890"])
    if wants_key(question.emulator.story.file, question.state):
        consider(KEYS)
    else:
        consider(_NUMBER.findall(question.text))
        words = nouns.vocabulary(question.text).split()
        consider_ways_on(word for word in words if word not in ("look", "inventory"))
    if all(question.after(command).asking for command in names.values()):
        consider_ways_on(["quit"])  # It leaves a menu.
    if refuses_nonsense and not any(_moves_on(question, each) for each in names.values()):
        consider_ways_on(nouns.everything())
    if not refuses_nonsense and names.keys() <= {nonsense}:
        names = {}  # Every answer does the same, so the story is only pausing.
    if not refuses_nonsense or not names:
        names.setdefault(nonsense, "wait")
    return tuple(map(parse_action, names.values()))


def _moves_on(question: Scene, command: str) -> bool:
    after = question.after(command)
    asks_again = after.asking and place(after.state)[0] == place(question.state)[0]
    return not after.faulted and (after.effect != 0 or not asks_again)


def _outcome(question: Scene, command: str) -> _Outcome:
    after = question.after(command)
    # A refusal may quote what was typed.
    text = _ECHO.sub("", after.text).replace(f'"{command}', '"')
    return after.effect, after.state[PROMPT], text.strip()
