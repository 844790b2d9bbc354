"""Recover the template and objects of commands that an older finder saved as plain text."""

from collections.abc import Callable, Iterable
from functools import cache

from loga_pl.games.actions import SLOT, fill


def marker(templates: Iterable[str], is_name: Callable[[str], bool]) -> Callable[[str], str]:
    """A function from a command to its marked form, which spells the same command.

    Of the templates that could have made it the first wins, as it does in the finder. A command
    that none could have made is left as it is.
    """
    split = [(template, template.split(SLOT)) for template in templates]

    def objects_in(text: str, literals: list[str]) -> list[str] | None:
        """The names that, set between `literals`, make `text`."""
        first, *rest = literals
        if not rest or not text.startswith(first):
            return [] if text == first else None
        for end in range(len(first) + 1, len(text) + 1):
            name, ends_word = text[len(first) : end], not text[end : end + 1].isalnum()
            if ends_word and is_name(name) and (others := objects_in(text[end:], rest)) is not None:
                return [name, *others]
        return None

    @cache
    def mark(command: str) -> str:
        for template, literals in split:
            if (objects := objects_in(command, literals)) is not None:
                return fill(template, objects)
        return command

    return mark
