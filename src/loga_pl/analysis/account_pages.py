"""A report's page for each run and game: its account, and its map."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import graphviz

from loga_pl.accounts.telling import LEGEND, headline, room_map, sentences, tables
from loga_pl.analysis.location_map import save_map
from loga_pl.analysis.records import Run, Unreadable
from loga_pl.files import write_atomically
from loga_pl.tables import markdown_text
from loga_pl.training.run_files import ACCOUNT

FOLDER = "accounts"
_OURS = re.compile(r"run-\d+-[\w.+-]*\.(md|dot|png)")


class Page(NamedTuple):
    stem: str
    title: str
    headline: str
    text: str
    map: graphviz.Digraph

    @property
    def entry(self) -> str:
        """Its line in the report."""
        title = markdown_text(self.title).replace("[", "(").replace("]", ")")
        return f"- [{title}]({FOLDER}/{self.stem}.md): {markdown_text(self.headline)}"


def read_pages(root: Path, runs: Sequence[Run]) -> tuple[list[Page], list[Unreadable]]:
    """Of those runs that have an account."""
    pages: list[Page] = []
    numbers: dict[str, int] = {}
    unreadable = []
    for run in (run for run in runs if (root / run.folder / ACCOUNT).is_file()):
        title = f"{run.game}, {run.agent}, seed {run.seed}"
        stem = f"run-{numbers.setdefault(run.folder, len(numbers) + 1)}-"
        stem += re.sub(r"[^\w.+-]+", "-", title, flags=re.ASCII)[:100]
        try:
            if account := json.loads((root / run.folder / ACCOUNT).read_bytes()).get(run.game):
                parts = [" ".join(map(markdown_text, sentences(account)))]
                parts += [table.markdown() for table in tables(account)]
                title += f" ({run.folder})" * (run.folder != ".")
                pages.append(
                    Page(stem, title, headline(account), "\n\n".join(parts), room_map(account))
                )
        except (OSError, LookupError, ValueError, TypeError, AttributeError):
            unreadable.append(Unreadable(f"{run.folder}/{ACCOUNT}", "it is damaged"))
    return pages, [*dict.fromkeys(unreadable)]


def write_pages(pages: Sequence[Page], out: Path) -> None:
    folder = out / FOLDER
    for file in folder.glob("run-*"):  # An earlier report's.
        if _OURS.fullmatch(file.name):
            file.unlink()
    for page in pages:
        folder.mkdir(exist_ok=True)
        source, *drawn = save_map(page.map, folder / f"{page.stem}.png")
        shown = f"Install Graphviz to have [the map]({source.name}) drawn."
        shown = f"![The map]({drawn[0].name})" if drawn else shown
        parts = [f"# {markdown_text(page.title)}", page.text, "### Map", LEGEND, shown]
        write_atomically(folder / f"{page.stem}.md", "\n\n".join(parts) + "\n")
