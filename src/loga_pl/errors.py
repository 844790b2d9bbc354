"""The error that the command line prints without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Something the user can put right: a bad name, file or setting. The message names it."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence naming the near matches of `name`, with a leading space; empty if none."""
    matches = get_close_matches(name, sorted(known))
    return f" Did you mean {' or '.join(matches)}?" if matches else ""


def require_within(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise UserError(f"{name} must be from {low:,} to {high:,}, not {value}.")
