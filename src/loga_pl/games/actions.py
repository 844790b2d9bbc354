"""A valid action: a command that knows the template and the objects it was made from."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

SLOT = "OBJ"
_MARK = "\t"  # stands on both sides of each object. No command holds one.


class Action(str):
    """A string such as "put egg in case", with `template` "put OBJ in OBJ" and its `objects`."""

    marked: str
    """The form in which it is stored, and from which `parse_action` rebuilds it."""

    @property
    def template(self) -> str:
        return SLOT.join(self.marked.split(_MARK)[::2])

    @property
    def objects(self) -> tuple[str, ...]:
        return tuple(self.marked.split(_MARK)[1::2])

    def __reduce__(self) -> tuple[Any, ...]:
        return parse_action, (self.marked,)


def fill(template: str, objects: Sequence[str]) -> str:
    """The marked form of a template with these objects in its slots."""
    for name in objects:
        template = template.replace(SLOT, f"{_MARK}{name}{_MARK}", 1)
    return template


def spell(template: str, objects: Sequence[str]) -> str:
    """The same as it is typed. Objects beyond its slots are left out."""
    return fill(template, objects).replace(_MARK, "")


def marked(command: str) -> str:
    """The stored form of any command. A plain string is its own template."""
    return getattr(command, "marked", command)


@lru_cache(maxsize=1 << 16)
def parse_action(text: str) -> Action:
    action = Action(text.replace(_MARK, ""))
    action.marked = text
    return action


def join_actions(actions: Iterable[str]) -> str:
    return "\n".join(map(marked, actions))


@lru_cache(maxsize=1 << 14)
def split_actions(text: str) -> tuple[Action, ...]:
    return tuple(map(parse_action, text.splitlines()))
