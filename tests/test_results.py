"""What `results/` and `checkpoints/` publish, checked again."""

import csv
import re
import statistics
from statistics import mean, stdev

import jericho
import numpy as np
import pytest
import torch
import yaml
from scipy import stats

from loga_pl.analysis.metrics import METRICS
from loga_pl.analysis.published import PAPER_GAMES, published
from loga_pl.analysis.report import Report
from loga_pl.games.catalog import find_game
from tests.programs import ROOT, here, summary

RESULTS, PAGE = ROOT / "results", ROOT / "docs/results.md"
LISTS = sorted(ROOT.glob("results/**/commands.txt"))
WINS = {("frontier-open", "pentari"), ("frontier-open", "detective")}


@pytest.mark.parametrize("file", LISTS, ids=lambda file: "/".join(file.parts[-3:-1]))
def test_a_command_list_scores_the_same_in_stock_jericho(suite, file):
    record, commands = summary(file.parent), file.read_text().splitlines()
    stock = jericho.FrotzEnv(str(find_game(record["game"]).path))
    stock.reset()
    for command in commands:
        assert not stock.game_over() and not stock.victory()
        *_, info = stock.step(command)
    assert info["score"] == record["validation_score"]
    assert len(commands) <= record["protocol"]["step_limit"]
    assert stock.victory() or (file.parts[-3], record["game"]) not in WINS


@pytest.mark.parametrize("track", ["frontier", "frontier-open"])
@pytest.mark.parametrize("game", PAPER_GAMES)
def test_each_games_best_run_has_a_list(track, game):
    runs = {run: summary(run)["validation_score"] for run in ROOT.glob(f"results/{track}/{game}-*")}
    listed = [score for run, score in runs.items() if run / "commands.txt" in LISTS]
    assert listed == [max(runs.values())]


def records(*patterns):
    found = (summary(run) for pattern in patterns for run in RESULTS.glob(pattern))
    return sorted(found, key=lambda run: run["seed"])


def games(folder):
    def runs(label):
        return records(f"{folder}/{'*' if label == 'normalised' else label}-log-seed*")

    return runs


# Each table of scores in the results page, by its heading: from a row's label to its runs.
TABLES = {
    "The `paper` recipe": lambda agent: records(f"paper/zork1-{agent}-seed*"),
    "The default recipe": games("default"),
    "The paper's claims": lambda agent: records(f"default/zork1-{agent}-seed*"),
    "The paper's task": games("frontier"),
    "What the hashes add": lambda agent: records(
        f"frontier/zork1-{agent}-seed*", f"frontier-ablation/zork1-{agent}-seed*"
    ),
    "Games not used for tuning": games("frontier-held-out"),
    "Long episodes": games("frontier-open"),
    "Random game seeds": lambda seeds: records(
        f"frontier-random-long/*-seed[{seeds.replace(' to ', '-')}]"
    ),
}


def expected(column, label, runs):
    """What a cell must say, worked out without the report's code."""
    overall = label == "normalised"
    if column == "Maximum":
        return "" if overall else str(runs[0]["game_max_score"])
    if column == "Minutes":
        return f"{mean(run['seconds'] for run in runs) / 60:.0f}"
    if column == "Hours":
        return f"{mean(run['seconds'] for run in runs) / 3600:.2f}"
    if column == "Memory, MiB":
        return f"{max(run['peak_memory_mib'] for run in runs):,}"
    (metric,) = (metric for metric in METRICS if metric.label in column)
    if "paper" in column:
        figure = published(metric, label if overall else runs[0]["game"], runs[0]["agent"])
        return "" if figure is None else f"{figure:g}"
    scores = [
        mean(
            run[metric.field] / (run["game_max_score"] if overall else 1)
            for run in runs
            if run["seed"] == seed
        )
        for seed in sorted({run["seed"] for run in runs})
    ]
    places = 2 if mean(scores) < 10 else 1
    if "by seed" in column:
        return ", ".join(f"{round(score, places):g}" for score in scores)
    if "interval" in column:
        ends = stats.ttest_1samp(scores, 0).confidence_interval() if len(scores) > 1 else ()
        return " to ".join(f"{end:.1f}" for end in ends)
    if "lead" in column:
        log = [run[metric.field] for run in records("default/zork1-log-seed*")]
        low, high = stats.ttest_ind(log, scores, equal_var=False).confidence_interval()
        return f"{np.mean(log) - np.mean(scores):.1f} [{low:.1f}, {high:.1f}]" * (label != "log")
    spread = f" ± {stdev(scores):.{places}f}" if len(scores) > 1 else ""
    return f"{mean(scores):.{places}f}{spread}"


def first_table(text):
    lines = re.search(r"(^\|.*\n)+", text, re.MULTILINE)[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return header, rows


def bare(label):
    return label.removesuffix(" (oracle)").strip("`*")


@pytest.mark.parametrize("heading", TABLES)
def test_every_cell_of_the_results_pages_tables_is_in_the_records(heading):
    header, rows = first_table(PAGE.read_text().split(f"# {heading}\n")[1])
    for label, *cells in rows:
        runs = TABLES[heading](bare(label))
        assert cells == [expected(column, bare(label), runs) for column in header[1:]], label


@pytest.mark.parametrize(
    ("words", "pattern", "field"),
    [
        ("an Avg of {:.1f}", "default-long/*", "final_score"),
        ("an Avg of {:.1f}", "default-random/*", "final_score"),
        ("an Avg of {:.1f}", "frontier-random/*", "final_score"),
        ("a Validation of {:.1f}", "frontier-random/*", "validation_score"),
        ("a Validation of {:.1f}", "frontier-open-long/*", "validation_score"),
    ],
)
def test_the_results_pages_other_scores_are_in_the_records(words, pattern, field):
    text = " ".join(PAGE.read_text().split())
    assert words.format(mean(run[field] for run in records(pattern))) in text


def test_the_results_page_names_every_folder_and_the_commits_that_made_it():
    _, rows = first_table(PAGE.read_text().split("# Records and commits\n")[1])
    named = {
        bare(folder): set(re.findall(r"\b[0-9a-f]{7}\b", commits)) for folder, commits, _ in rows
    }
    assert named.pop("finder")  # It holds benchmarks, which do not record their commits.
    assert named == {
        folder.name: {run["versions"]["commit"][:7] for run in records(f"{folder.name}/*-seed*")}
        for folder in RESULTS.iterdir()
        if folder.name != "finder"
    }


def test_the_finders_page_gives_what_its_benchmarks_recorded():
    page = (ROOT / "docs/finder.md").read_text()
    ceilings, timings = (
        list(csv.DictReader((RESULTS / f"finder/{name}.csv").read_text().splitlines()))
        for name in ("ceilings", "new-states")
    )
    assert ceilings and all(f"| {' | '.join(row.values())} |" in page for row in ceilings)
    ratio = statistics.median(int(row["ratio"]) for row in timings if row["ratio"])
    assert f"{ratio:.0f} times faster" in page
    assert f"{ratio:.0f} times faster" in (ROOT / "README.md").read_text()


@pytest.mark.parametrize(
    ("out", "options"),
    [
        ("default/six-games", {"agents": ["log"], "pool": ["code"]}),
        ("default/twelve-agents", {"games": ["zork1"]}),
        ("frontier", {}),
        ("paper", {}),
    ],
)
def test_a_committed_report_is_what_its_records_give_today(out, options):
    report = Report(RESULTS / out.partition("/")[0], **options)
    assert report.markdown() == (RESULTS / out / "report.md").read_text()


@pytest.mark.parametrize("game", ["tidemill", "zork1"])
def test_the_shipped_weights_their_record_and_their_readme_agree(suite, capsys, game):
    file, folder = ROOT / f"checkpoints/{game}.ckpt", RESULTS / f"shipped-weights/{game}-log-seed0"
    record, checkpoint = summary(folder), torch.load(file)
    score, commit = record["validation_score"], record["versions"]["commit"][:7]
    _, rows = first_table((ROOT / "checkpoints/README.md").read_text())
    row = [f"`{file.name}`", f"{score:g} of {record['game_max_score']}", f"{record['updates']}"]
    assert [*row, commit] in rows
    assert checkpoint["global_step"] == record["updates"]
    config = yaml.safe_load((folder / "config.yaml").read_text())
    assert yaml.safe_load(checkpoint["loga_pl"]["config"]) == config
    assert here("validate", "--ckpt_path", file) == 0
    assert float(re.search(r"val/score +(\S+)", capsys.readouterr().out)[1]) == score


@pytest.mark.parametrize(
    ("label", "folder"), [("Default", "default"), ("`--config frontier`", "frontier")]
)
def test_the_readme_gives_both_metrics_of_a_recipe_in_their_own_columns(label, folder):
    (row,) = re.findall(rf"^\| {label} \|.*", (ROOT / "README.md").read_text(), re.M)
    shown = [float(cell.split()[0]) for cell in row.split("|")[4:8]]
    expected = []
    for metric in ("final_score", "validation_score"):
        shares = [run[metric] / run["game_max_score"] for run in games(folder)("normalised")]
        expected += [round(mean(shares), 2), round(mean(r[metric] for r in games(folder)("zork1")))]
    assert shown == expected
