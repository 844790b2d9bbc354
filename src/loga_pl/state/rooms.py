"""Read a room's name from the reply to `look`."""

import re
from functools import lru_cache

_DARK = re.compile(r"^darkness$|pitch[ -](black|dark)|too dark to see|can't see a thing", re.I)
_STATUS_LINE = re.compile(r"\b(Score|Moves|Turns|Time): ")
_ASIDE = re.compile(r"\s*(\(.*\)|, (in|on|at|inside|sitting|lying|standing)\b.*)$")
_SENTENCE_END = re.compile(r"(?<=[a-z]{3})[.!?](\s|$)")
_MAX_HEADING = 60


def lines_of(text: str) -> list[str]:
    return [line for line in map(str.strip, text.split("\n")) if line]


@lru_cache(maxsize=4096)
def room_name(look: str) -> str:
    """The heading, without ornament or posture. Empty in the dark.

    In a story that prints no headings, a room's first sentence stands for its name.
    """
    lines = [line for line in lines_of(look) if not _STATUS_LINE.search(line)]
    if not lines:
        return ""
    heading = _undecorated(lines[0])
    if len(heading) > _MAX_HEADING or _SENTENCE_END.search(heading):
        heading = _SENTENCE_END.split(heading)[0]
    else:
        heading = _ASIDE.sub("", heading) or heading.strip("()")
    return "" if _DARK.search(heading) else heading


def _undecorated(line: str) -> str:
    return " ".join(line.strip("<>[]*-=_ ").split())
