"""Jericho takes any text as a command. Make it one that the emulator can be given."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence

from jericho import TruncatedInputActionWarning
from jericho.util import clean, recognized

from loga_pl.envs.frotz.engine import Engine
from loga_pl.envs.frotz.moment import Moment
from loga_pl.errors import UserError
from loga_pl.games.commands import MAX_COMMAND_LENGTH, require_text

Name = tuple[str, str, str]
"""A word, its part of speech and where it was found."""

_UNTYPABLE = re.compile(r"[^ -\[\]-~]")


def typed(action: str) -> str:
    """The first line of `action`. A character that Frotz has no key for spoils only its word."""
    require_text(action)
    if not _UNTYPABLE.search(action):
        return action
    line = next(filter(str.strip, action.splitlines()), action.strip("\r\n"))
    return _UNTYPABLE.sub(lambda match: " " if match[0].isspace() else "~", line)


def play(engine: Engine, moment: Moment, command: str) -> tuple[str, Moment]:
    """As much of a `typed` command as fits, and where that leads."""
    try:
        return command, engine.play(moment, command)
    except UserError:
        part = engine.fit(moment, command[:MAX_COMMAND_LENGTH])
    message = f"Action {command!r} is too long for the game, and was truncated to {part!r}."
    warnings.warn(message, TruncatedInputActionWarning, stacklevel=4)
    return part, engine.play(moment, part)


def changing(engine: Engine, moment: Moment, actions: Sequence[str]) -> Iterator[str]:
    """The valid ones. As each is yielded, what it changed is in the library's log."""
    commands = [typed(action)[:MAX_COMMAND_LENGTH] for action in actions]
    hopeful = engine.may_change(moment, commands)
    for action, command, may in zip(actions, commands, hopeful, strict=True):
        if may and not (after := engine.play(moment, command, trial=True)).halted:
            changed = after.over or after.score != moment.score or engine.library.world_changed()
            if changed and "(Taken)" not in after.text:
                yield action


def interactive_objects(
    engine: Engine, moment: Moment, observation: str, nearby: Iterable[str]
) -> dict[str, list[Name]]:
    """The names in view, grouped by the reply to `examine`. The dictionary stands in for spaCy."""

    def reply(command: str) -> str:
        after = engine.play(moment, typed(command), trial=True)
        return "" if after.halted else str(clean(after.text))

    texts = {"OBS": clean(observation), "LOC": reply("look"), "INV": reply("inventory")}
    names = [
        (word, "NOUN" if ends_phrase else "ADJ", source)
        for source, text in texts.items()
        for word, ends_phrase in engine.nouns.words_in(text).items()
    ]
    for name in nearby:
        *adjectives, noun = name.split() or [""]
        parts = [*((word, "ADJ") for word in adjectives), *[(noun, "NOUN")] * bool(adjectives)]
        known = [(word, part) for word, part in parts if engine.nouns.is_name(word)]
        whole = [(name, "PROPN")] * bool(adjectives or engine.nouns.is_name(name))
        names += [(word, part, "OBJTREE") for word, part in whole + known]

    replies = {word: reply(f"examine {word}") for word in {word for word, _, _ in names}}
    groups: dict[str, list[Name]] = {}
    for each in dict.fromkeys(names):
        if (text := replies[each[0]]) and recognized(text):
            groups.setdefault(text, []).append(each)
    return groups | {"all": [("all", "NOUN", "LOC")]}
