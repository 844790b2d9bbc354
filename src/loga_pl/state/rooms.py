"""Read a room's name from the reply to `look`."""

import re
from functools import lru_cache

_DARK = re.compile(r"^darkness$|pitch[ -](black|dark)|too dark to see|can't see a thing", re.I)
_STATUS_LINE = re.compile(r"\b(Score|Moves|Turns|Time): |\d:\d\d:\d\d")
# "Bedroom (in bed)" and "Dam Base, in the magic boat"; but "Garden (North Side)" is a name.
_POSTURE = re.compile(r"( \([a-z].*\)|, (in|on|at|inside|[a-z]+ing) .*)$")
_PUNCTUATED = re.compile(r"""[.!?:,]['")]*$|[a-z]{3}[.!?] """)
_PLACE_SENTENCE = re.compile(r"(You are|You're|This is) .*?(?=[.!](\s|$)|$)")
_MAX_HEADING = 60
_LINES_BEFORE_HEADING = 2


def lines_of(text: str) -> list[str]:
    """The lines that say something, without their ornaments."""
    lines = (" ".join(line.strip("<>[]*-=_ ").split()) for line in text.split("\n"))
    return [line for line in lines if line and not _STATUS_LINE.search(line)]


@lru_cache(maxsize=4096)
def heading(look: str) -> str:
    """The line that says where the player is, or failing that the first."""
    lines = lines_of(look)[: _LINES_BEFORE_HEADING + 1]
    if lines and (_DARK.search(lines[0]) or _PLACE_SENTENCE.match(lines[0])):
        return lines[0]
    return next(filter(_is_title, lines), "".join(lines[:1]))


@lru_cache(maxsize=4096)
def room_name(look: str) -> str:
    """The heading, without the player's posture.

    Where a story prints none, a first sentence such as "You are in a cave" serves. The name is
    empty in the dark, and when the story answers `look` with something else.
    """
    line = heading(look)
    if _is_title(line):
        name = _POSTURE.sub("", line)
        name = name[1:-1] if name.startswith("(") and name.endswith(")") else name
    else:
        sentence = _PLACE_SENTENCE.match(line)
        name = sentence[0] if sentence else ""
    return "" if _DARK.search(name) else name


def _is_title(line: str) -> bool:
    name = _POSTURE.sub("", line)
    return len(name) <= _MAX_HEADING and (name.istitle() or not _PUNCTUATED.search(name))
