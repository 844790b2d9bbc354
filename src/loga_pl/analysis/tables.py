"""A table of text, written as Markdown, LaTeX or CSV. No cell is ever read as markup."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

_LATEX = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "†": r"\dag{}"},
    **{"[": "{[}", "]": "{]}", "*": "{*}"},
}


def markdown_text(text: str) -> str:
    # An underscore inside a word, and a bracket with no link after it, are already plain.
    return re.sub(r"[\\`*<>|&$~#]|\](?=[(\[:])|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    def inert(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_formula else cell

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([inert(cell) for cell in row] for row in rows)
    return text.getvalue()


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # how many columns hold names; the rest hold numbers

    def markdown(self) -> str:
        header, *rows = ([markdown_text(cell) for cell in row] for row in (self.header, *self.rows))
        rule = ["---"] * self.labels + ["---:"] * (len(header) - self.labels)
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        return "\n".join([f"### {markdown_text(self.title)}", "", *lines])

    def latex(self, caption: str) -> str:
        header, *rows = (" & ".join(map(latex_text, r)) + r" \\" for r in (self.header, *self.rows))
        columns = "l" * self.labels + "r" * (len(self.header) - self.labels)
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
