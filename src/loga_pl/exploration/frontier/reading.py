"""What the explorer takes from a state's texts."""

import re
from functools import lru_cache
from itertools import takewhile

from loga_pl.envs.experience import Observation
from loga_pl.hashing import stable_hash

_BETWEEN_ITEMS = re.compile(r"\n|(?:,|\band\b)(?![^(]*\))")  # but not within brackets
_BETWEEN_PHRASES = re.compile(r"[.,()]|\b(?:and|an?|some|here)\b")
_NO_ITEM = re.compile(r":$|empty.handed|nothing|anything")


@lru_cache(maxsize=1 << 14)
def belongings(inventory: str) -> frozenset[str]:
    """One phrase for each thing carried, whether the game lists them in lines or in a sentence.

    What follows the list is news of the passing turn, such as someone walking in.
    """
    first, *rest = inventory.split("\n")
    listed = [*takewhile(lambda line: line.startswith(" "), rest)]
    if not listed:
        listed = _BETWEEN_ITEMS.split(
            inventory.partition("\n\n")[0] if first.endswith(":") else first
        )
    phrases = map(str.strip, listed)
    return frozenset(phrase for phrase in phrases if phrase and not _NO_ITEM.search(phrase))


@lru_cache(maxsize=1 << 14)
def _lines(look: str) -> frozenset[str]:
    """Less those that only introduce a list."""
    lines = map(str.strip, look.splitlines())
    return frozenset(line for line in lines if line and not line.endswith(":"))


@lru_cache(maxsize=1 << 14)
def sights(look: str, inventory: str) -> frozenset[str]:
    """The phrases of both texts. Whole lines would be new for each order of a list."""
    lines = belongings(inventory) | _lines(look)
    phrases = (phrase.strip() for line in lines for phrase in _BETWEEN_PHRASES.split(line))
    return frozenset(filter(None, phrases))


def is_victory(ending: str) -> bool:
    """Most games announce one in these words, which are the Inform library's."""
    return "you have won" in ending.lower()


def change(before: Observation, after: Observation) -> int:
    """A number for what a command altered, in hand or else in view. Undoing it negates it."""
    old, new = belongings(before.inventory), belongings(after.inventory)
    if old == new:
        old, new = _lines(before.look), _lines(after.look)
    return sum(map(stable_hash, new - old)) - sum(map(stable_hash, old - new))


@lru_cache(maxsize=1 << 14)
def families(command: str) -> tuple[str, str, str]:
    """Ever narrower names for commands like this one: by verb, by its last word too, and itself."""
    words = command.split()
    verb = words[0] + " _" * min(len(words) // 2, 2)
    return verb, f"{verb} {words[-1]}", f"={command}"
