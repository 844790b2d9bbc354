"""`loga-pl report`"""

from loga_pl.cli.arguments import Parser, path


def main(argv: list[str]) -> int:
    parser = Parser("report")
    parser.add_argument("folder", type=path, metavar="DIR", help="searched at any depth for runs")
    parser.add_argument("--out", type=path, help="where to write the report (default: DIR)")
    for kind in ("games", "agents"):
        parser.add_argument(f"--{kind}", nargs="+", default=(), help="only these (default: all)")
    args = parser.parse(argv)

    from rich import box
    from rich.console import Console
    from rich.table import Table

    from loga_pl.analysis.report import write_report

    out, console = args.out or args.folder, Console(markup=False, highlight=False, emoji=False)
    for summary in write_report(args.folder, out, args.games, args.agents):
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for i, name in enumerate(summary.header):
            table.add_column(
                name, justify="left" if i < summary.labels else "right", overflow="fold"
            )
        for row in summary.rows:
            table.add_row(*row)
        console.print(summary.title, table)
    print(f"Wrote {out / 'report.md'}, with report.csv, report.tex and figures/ beside it.")
    return 0
