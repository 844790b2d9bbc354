"""Several games at once: a list of them, or a set's name."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

import yaml

from loga_pl.errors import UserError
from loga_pl.games.catalog import Story, find_game, suite

PAPER6 = ("zork1", "zork3", "pentari", "detective", "ludicorp", "inhumane")
JERICHO33 = (
    "905", "acorncourt", "advent", "adventureland", "afflicted", "anchor", "awaken", "balances",
    "deephome", "detective", "dragon", "enchanter", "gold", "inhumane", "jewel", "karn", "library",
    "ludicorp", "moonlit", "omniquest", "pentari", "reverb", "snacktime", "sorcerer", "spellbrkr",
    "spirit", "temple", "tryst205", "yomomma", "zenon", "zork1", "zork3", "ztuu",
)  # fmt: skip
MOST_GAMES = 256
AS_A_LIST = 'Write several games as a list, in quotes: "[zork1, zork2]".'

Games = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def game_sets() -> dict[str, Sequence[str]]:
    return {"paper6": PAPER6, "jericho33": JERICHO33, "all": tuple(suite())}


def members(name: str) -> Sequence[str]:
    """The games of a set, or else the one game."""
    return game_sets().get(name.lower(), [name])


def find_games(games: Games) -> list[Story]:
    """A list may hold sets, and may be written as on a command line: `[zork1, 905]`."""
    names = [name for each in _as_list(games) for name in members(each)]
    if not 1 <= len(names) <= MOST_GAMES:
        raise UserError(f"A list of games must have from 1 to {MOST_GAMES}, not {len(names)}.")
    stories = [*map(_find, names)]
    name, times = Counter(story.name for story in stories).most_common(1)[0]
    if times > 1:
        raise UserError(f"The list of games has {name} {times} times. Scores are kept by name.")
    return stories


def _find(name: str) -> Story:
    try:
        return find_game(name)
    except UserError as error:
        if re.fullmatch(r"\w+([, ]+\w+)+", name):
            raise UserError(f"Unknown game {name!r}. {AS_A_LIST}") from None
        if near := get_close_matches(name, game_sets(), 1, 0.8):
            raise UserError(f"{error} There is also the set {near[0]}.") from None
        raise


def _as_list(games: Games) -> list[str]:
    if not isinstance(games, str | os.PathLike):
        return [str(each) for each in games]
    text = os.fspath(games)
    if not text.startswith("[") or Path(text).exists():
        return [text]
    try:
        return [str(each) for each in yaml.load(text, yaml.BaseLoader)]
    except yaml.YAMLError:
        raise UserError(f"{text!r} is not a list of games, such as '[zork1, zork2]'.") from None


def spec_of(stories: Sequence[Story]) -> str | list[str]:
    """As a config gives them."""
    return stories[0].spec if len(stories) == 1 else [story.spec for story in stories]


def label_of(stories: Sequence[Story]) -> str:
    """A short name for a folder: `zork1`, `zork1+zork2`, `paper6` or `zork1+7-more`."""
    names = [story.name for story in stories]
    known = (name for name, games in game_sets().items() if list(games) == names)
    short = names if len(names) <= 3 else [names[0], f"{len(names) - 1}-more"]
    return next(known, "+".join(short))
