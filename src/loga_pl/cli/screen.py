"""How `play` shows a game in the terminal."""

from collections.abc import Mapping, Sequence

from rich.columns import Columns
from rich.console import Console
from rich.rule import Rule
from rich.text import Text

from loga_pl.analysis.transcript import Turn, one_line


def plain(text: str, style: str = "") -> Text:
    """Text with no markup and no control codes."""
    return Text("".join(c if c.isprintable() or c == "\n" else " " for c in text), style)


class Screen:
    def __init__(self, max_score: int, fields: Sequence[str] = ()) -> None:
        self._fields = fields
        self._console, self._max_score = Console(highlight=False), max_score

    def turn(self, step: int, turn: Turn) -> None:
        info = turn.info
        gain = f" ({turn.reward:+g})" if turn.reward else ""
        title = f"Step {step}, score {info['score']} of {self._max_score}{gain}"
        self._console.print(Rule(plain(title, "bold"), align="left", style="dim"))
        self._console.print(plain(turn.obs["feedback"]), end="\n\n")
        if not info["valid_actions"]:
            return
        exits = ", ".join(f"{way}: {name or '?'}" for way, name in info["exits"]) or "no exits"
        hashes = f"#{info['location_hash'] % 16**6:06x}, map #{info['map_hash'] % 16**6:06x}"
        self._console.print(plain(f"Location: {info['room'] or '?'} ({exits}) {hashes}", "cyan"))
        self._console.print(plain(f"Inventory: {one_line(turn.obs['inventory'])}", "cyan"))
        for name in filter(turn.obs.get, self._fields):
            lines = "; ".join(filter(None, map(str.strip, turn.obs[name].splitlines())))
            self._console.print(plain(f"{name.replace('_', ' ').capitalize()}: {lines}", "magenta"))

    def choice(self, values: Mapping[str, float], chosen: str) -> None:
        ranked = sorted(values, key=lambda action: -values[action])
        cells = [plain(f"{values[a]:7.2f} {a}", "bold green" * (a == chosen)) for a in ranked]
        self._console.print(Columns(cells, column_first=True))
        self._console.print(plain(f"> {chosen}", "bold"))

    def ask(self, actions: Sequence[str]) -> str:
        cells = [plain(f"{number:3} {action}") for number, action in enumerate(actions, 1)]
        self._console.print(Columns(cells, column_first=True))
        typed = input("A number or any command (Ctrl-D stops) > ").strip()
        return {str(number): action for number, action in enumerate(actions, 1)}.get(typed, typed)

    def note(self, text: str) -> None:
        self._console.print(plain(text, "yellow"))
