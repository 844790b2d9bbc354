"""What `results/` and `checkpoints/` publish, checked again."""

import re
from collections import defaultdict
from statistics import mean

import jericho
import pytest

from loga_pl.analysis.scores import PAPER_GAMES
from loga_pl.games.catalog import find_game
from tests.programs import ROOT, here, summary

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


def test_the_results_page_gives_every_seed_of_the_default_recipe():
    page, seeds = (ROOT / "docs/results.md").read_text(), defaultdict(list)
    for folder in sorted(ROOT.glob("results/default/*-seed*")):
        run = summary(folder)
        label = run["game"] if run["agent"] == "log" else f"`{run['agent']}`"
        seeds[label].append(f"{run['final_score']:.{2 if label == 'zork3' else 1}f}")
    assert set(seeds) > set(PAPER_GAMES)
    for label, scores in seeds.items():
        assert f"| {label} | {', '.join(scores)} |" in page


@pytest.mark.parametrize(
    "track", ["frontier", "frontier-held-out", "frontier-open", "frontier-open-long"]
)
def test_the_results_page_gives_every_seed_of_a_frontier_track(track):
    page, games = (ROOT / "docs/results.md").read_text(), defaultdict(list)
    for run in map(summary, sorted(ROOT.glob(f"results/{track}/*-seed*"))):
        games[run["game"]].append(run)
    assert games
    columns = {"validation_score": "g", "final_score": ".1f", "max_score": "g"}
    for game, runs in games.items():
        cells = [", ".join(format(run[key], form) for run in runs) for key, form in columns.items()]
        row = re.escape(f"| {runs[0]['game_max_score']} | {' | '.join(cells)} |")
        assert re.search(rf"^\| {game}\b[^|]*{row}", page, re.MULTILINE), (game, cells)


@pytest.mark.parametrize("agent", ["log", "log-no-hash"])
def test_the_results_page_gives_every_seed_of_the_ablation(agent):
    tracks = [ROOT / "results/frontier", ROOT / "results/frontier-ablation"]
    runs = [summary(run) for track in tracks for run in track.glob(f"zork1-{agent}-seed*")]
    scores = [run["validation_score"] for run in sorted(runs, key=lambda run: run["seed"])]
    row = f"| `{agent}` | {', '.join(f'{score:g}' for score in scores)} | {mean(scores):.1f} |"
    assert row in (ROOT / "docs/results.md").read_text()


def test_the_shipped_weights_score_what_their_runs_report(suite, capsys):
    for game, folder in (("tidemill", "tidemill"), ("zork1", "frontier-8c37172")):
        assert here("validate", "--ckpt_path", ROOT / f"checkpoints/{game}.ckpt") == 0
        score = float(re.search(r"val/score +(\S+)", capsys.readouterr().out)[1])
        assert score == summary(ROOT / f"results/{folder}/{game}-log-seed0")["validation_score"]
