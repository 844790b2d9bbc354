"""`loga-pl report`"""

import logging

from loga_pl.cli.arguments import Parser, path

log = logging.getLogger(__name__)


def main(argv: list[str]) -> int:
    parser = Parser("report")
    parser.add_argument("folder", type=path, metavar="DIR", help="searched at any depth for runs")
    parser.add_argument("--out", type=path, help="where to write the report (default: DIR)")
    for kind in ("games", "agents"):
        parser.add_argument(f"--{kind}", nargs="+", default=(), help="only these (default: all)")
    parser.add_argument(
        "--pool",
        nargs="+",
        action="extend",
        default=[],
        choices=("code", "accelerator", "story"),
        help="pool runs that differ in these; the report says that it did",
    )
    args = parser.parse(argv)

    from rich import box
    from rich.console import Console
    from rich.table import Table

    from loga_pl.analysis.report import Report
    from loga_pl.tables import printable

    out, console = args.out or args.folder, Console(markup=False, highlight=False, emoji=False)
    report = Report(args.folder, args.games, args.agents, args.pool)
    report.write(out)
    for section in report.sections:
        summary, notes = section.scores[0].split_notes()
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for name, numeric in zip(summary.header, summary.numeric, strict=True):
            table.add_column(name, justify="right" if numeric else "left", overflow="fold")
        for row in summary.rows:
            table.add_row(*map(printable, row))
        console.print(f"Experiment {section.number}", *map(printable, section.caption), sep="\n")
        console.print(f"\n{summary.title}:", table)
        console.print(*map(printable, notes), "", sep="\n")
    for folder, cause in report.unreadable:
        log.warning("%s", printable(f"Left out the run in {args.folder / folder}: {cause}."))
    folders = ", figures/ and accounts/" if report.pages else " and figures/"
    print(f"Wrote {out / 'report.md'}, with report.csv, report.tex{folders} beside it.")
    return 0
