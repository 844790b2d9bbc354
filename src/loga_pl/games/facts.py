"""What Jericho's bindings lack or get wrong about the suite's games. `facts.yaml` lists it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from loga_pl.config_files import read_yaml
from loga_pl.games.catalog import Story


@dataclass(frozen=True)
class Facts:
    score_global: int | None = None
    """The variable that `score` reports. Without one, the story scores 1 for a win."""
    score_factor: int = 1
    score_reply: str = ""
    """For a story that adds its score up only when asked: a pattern for the number in its reply."""
    cheats: str = ""
    """Verbs that are never offered: the author's shortcuts for testing, and menus of hints."""
    as_published: bool = False
    """Keep Jericho's opening, and replies that lack only a last mark: agents learned them so."""
    revision: int = 0
    """Raise it when the game's valid actions change, so that saved memories of them go."""


def facts_of(story: Story) -> Facts:
    return _table().get(story.name, Facts()) if story.in_suite else Facts()


@cache
def _table() -> dict[str, Facts]:
    rows = read_yaml(Path(__file__).with_name("facts.yaml"))
    return {name: Facts(**row) for name, row in rows.items()}
