"""A table of text, written plainly or as Markdown, LaTeX or CSV. No cell is ever read as markup."""

import csv
import io
import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

NOTES = "Notes"  # the heading of a last column of words, which is dropped if it has none
_LATEX = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"},
    **{"[": "{[}", "]": "{]}", "*": "{*}"},
}


def printable(text: str) -> str:
    """On one line, and with control characters spelled out, since a terminal would obey them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(text.split()))


def markdown_text(text: str) -> str:
    # An underscore inside a word, and a bracket with no link after it, are already plain.
    return re.sub(r"[\\`*<>|&$~#]|\](?=[(\[:])|\b_|_\b", r"\\\g<0>", printable(text))


def latex_text(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in printable(text))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would be set as one dash


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    def inert(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        text = printable(cell)
        return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text  # or it is a formula

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([inert(cell) for cell in row] for row in rows)
    return text.getvalue()


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # how many columns hold names; the rest hold numbers

    def __post_init__(self) -> None:
        if self.header[-1] == NOTES and not any(row[-1] for row in self.rows):
            self.header, *self.rows = (row[:-1] for row in (self.header, *self.rows))

    @property
    def numeric(self) -> list[bool]:
        return [i >= self.labels and name != NOTES for i, name in enumerate(self.header)]

    def split_notes(self) -> tuple["Table", list[str]]:
        """For a narrow page: the table less its notes, and each note with the rows it is about."""
        if self.header[-1] != NOTES:
            return self, []
        about: dict[str, list[str]] = {}
        for row in self.rows:
            for note in filter(None, row[-1].split("; ")):
                about.setdefault(note, []).append(" ".join(row[: self.labels]))
        lines = [
            f"{note}: {'every row' if len(rows) == len(self.rows) else ', '.join(rows)}"
            for note, rows in about.items()
        ]
        return replace(self, header=self.header[:-1], rows=[r[:-1] for r in self.rows]), lines

    def plain(self) -> str:
        """In columns, for a font of fixed width."""
        rows = [[*map(printable, row)] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        pads = [str.rjust if numeric else str.ljust for numeric in self.numeric]
        lines = ("  ".join(map(operator.call, pads, row, widths)).rstrip() for row in rows)
        return "\n".join([printable(self.title), *lines])

    def markdown(self) -> str:
        header, *rows = ([markdown_text(cell) for cell in row] for row in (self.header, *self.rows))
        rule = ["---:" if numeric else "---" for numeric in self.numeric]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        return "\n".join([f"### {markdown_text(self.title)}", "", *lines])

    def latex(self, caption: str) -> str:
        header, *rows = (" & ".join(map(latex_text, r)) + r" \\" for r in (self.header, *self.rows))
        columns = "".join("r" if numeric else "l" for numeric in self.numeric)
        return "\n".join(
            [
                r"\begin{table*}\centering\begin{adjustbox}{max width=\textwidth}",
                rf"\begin{{tabular}}{{{columns}}}",
                *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
                r"\end{tabular}\end{adjustbox}",
                rf"\caption{{{latex_text(f'{self.title}. {caption}')}}}",
                r"\end{table*}",
            ]
        )
