"""Reports from small records alone, against figures worked out by hand."""

import csv
import json

import numpy as np
import pytest
import yaml
from scipy import stats

from loga_pl.analysis.curves import panels, seed_curves
from loga_pl.analysis.records import read_runs
from loga_pl.analysis.report import write_report
from loga_pl.analysis.scores import PAPER_GAMES, published
from loga_pl.analysis.statistics import estimate, interquartile_mean
from loga_pl.errors import UserError
from loga_pl.games.catalog import suite
from tests.programs import here


def record(root, score, game="zork1", agent="log", seed=0, finished=True, name=None, **changes):
    folder = root / (name or f"{game}-{agent}-{seed}")
    folder.mkdir(parents=True)
    protocol = {"env_steps": 800, "step_limit": changes.get("step_limit", 100), "game_seed": None}
    protocol |= {"action_set": "default", "validation_episodes": 10, "validation_greedy": False}
    summary = {"format": 1, "game": game, "agent": agent, "recipe": "default", "seed": seed}
    summary |= {"final_score": score, "max_score": 2 * score, "validation_score": score + 1}
    summary |= {"finished": finished, "game_max_score": {"zork1": 350}.get(game, 70)}
    summary |= {"env_steps": 800, "seconds": 60, "protocol": protocol, "hardware": {"devices": 1}}
    (folder / "summary.json").write_text(json.dumps(summary | {"changes": []}))
    model = {
        "discount": changes.get("discount", 0.9),
        "network": changes.get("network", {"size": 8}),
    }
    (folder / "config.yaml").write_text(yaml.safe_dump({"model": model, "data": {"workers": seed}}))
    header = "updates,env_steps,seconds,final_score,max_score"
    (folder / "curve.csv").write_text(f"{header}\n1,400,30,0,0\n2,800,60,{score},{score}\n")


def report(root):
    write_report(root, root)
    with (root / "report.csv").open() as file:
        return {(r["experiment"], r["game"], r["agent"]): r for r in csv.DictReader(file)}


def test_tables_set_our_scores_beside_the_papers(tmp_path):
    for seed, score in enumerate([35, 70, 105]):
        record(tmp_path, score, seed=seed)
    for seed, score in enumerate([28, 42]):
        record(tmp_path, score, "pentari", seed=seed)
    record(tmp_path, 1000, "pentari", seed=2, finished=False)
    record(tmp_path, 7, agent="drrn")
    rows = report(tmp_path)
    zork, overall = rows["1", "zork1", "log"], rows["1", "normalised", "log"]
    assert [float(zork[k]) for k in ("avg", "max", "validation", "paper_avg")] == [
        70,
        140,
        71,
        51.2,
    ]
    assert float(overall["avg"]) == pytest.approx((0.2 + 0.5) / 2)
    assert float(overall["iqm"]) == pytest.approx((0.2 + 0.3 + 0.4) / 3)
    assert float(overall["paper_avg"]) == pytest.approx((51.2 / 350 + 44.4 / 70) / 2)
    assert rows["1", "zork1", "drrn"]["avg_low"] == ""  # one seed
    assert ("1", "normalised", "drrn") not in rows  # it did not play every game

    text = (tmp_path / "report.md").read_text()
    assert "| 70.0 / 140.0 | 51.2 / 107 |" in text and "| 35.0 / 70.0 † | 44.4 / 60 |" in text
    assert "| pentari-log-2 | unfinished |" in text
    assert all(f"### Table {n}" in text for n in (1, 2, 3))
    assert "70.0 / 140.0 & 51.2 / 107" in (tmp_path / "report.tex").read_text()
    figures = {file.name for file in (tmp_path / "figures").iterdir()}
    assert figures == {
        f"experiment-1-by-{x}.{t}" for x in ("steps", "minutes") for t in ("png", "pdf")
    }


def test_only_like_runs_are_pooled(tmp_path):
    record(tmp_path, 10)
    record(tmp_path, 20, seed=1, step_limit=500)
    record(tmp_path, 30, seed=2, discount=0.5)
    record(tmp_path, 40, seed=3, network={"size": 8, "attention": False})
    record(tmp_path, 50, seed=4, network={"size": 64})
    record(tmp_path, 10, name="zork1-log-0 copy")
    rows = {key: row for key, row in report(tmp_path).items() if key[1] == "zork1"}
    assert {key[::2]: (row["seeds"], float(row["avg"])) for key, row in rows.items()} == {
        ("1", "log"): ("1", 10),
        ("1", "log (2)"): ("1", 40),
        ("2", "log"): ("1", 20),
        ("3", "log"): ("1", 30),
        ("4", "log"): ("1", 50),
    }
    text = (tmp_path / "report.md").read_text()
    assert "With model.discount 0.5, model.network.size 8." in text and "repeats seed 0" in text


def test_a_report_can_keep_to_some_games_and_agents(tmp_path, capsys):
    for game, agent in (("zork1", "log"), ("zork1", "drrn"), ("pentari", "log")):
        record(tmp_path, 7, game, agent)

    def reported(*flags):
        assert here("report", tmp_path, *flags) == 0
        with (tmp_path / "report.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if row["game"] != "normalised"]
        return {(row["game"], row["agent"]) for row in rows}

    assert reported("--games", "Zork1") == {("zork1", "log"), ("zork1", "drrn")}
    assert reported("--games", "pentari", "--agents", "log") == {("pentari", "log")}
    kept = (tmp_path / "report.csv").read_bytes()
    assert here("report", tmp_path, "--games", "zork1", "pentary") != 0
    assert "'pentary'. Did you mean pentari?" in capsys.readouterr().err
    assert here("report", tmp_path, "--games", "pentari", "--agents", "drrn") != 0
    assert (tmp_path / "report.csv").read_bytes() == kept


def test_more_agents_than_colours_in_one_game_get_a_panel_each():
    crowd = ["log", *"abcdefg"]
    assert [drawn for *_, drawn in panels(["zork1"], crowd)] == [("log", a) for a in "abcdefg"]
    assert panels(["zork1"], crowd[:-1]) == [("zork1", "zork1", crowd[:-1])]
    assert [title for title, *_ in panels(["zork1", "zork3"], crowd)] == ["zork1", "zork3"]


def test_names_stay_text_in_every_format(tmp_path):
    name = r"=a_b|<i>$\x[c](d)%"
    record(tmp_path, -5, game=name, name="run")
    assert report(tmp_path)["1", f"'{name}", "log"]["avg"] == "-5.0"
    assert r"| =a_b\|\<i\>\$\\x[c\](d)% |" in (tmp_path / "report.md").read_text()
    latex = r"=a\_b\textbar{}\textless{}i\textgreater{}\$\textbackslash{}x{[}c{]}(d)\% &"
    assert latex in (tmp_path / "report.tex").read_text()


def test_a_bad_folder_or_record_is_named(tmp_path):
    with pytest.raises(UserError, match="No runs"):
        read_runs(tmp_path)
    record(tmp_path, 1)
    (tmp_path / "zork1-log-0/summary.json").write_text("{")
    with pytest.raises(UserError, match="zork1-log-0"):
        read_runs(tmp_path)


def test_curves_are_interpolated_between_their_points(tmp_path):
    record(tmp_path, 10)
    record(tmp_path, 30, seed=1)
    x, scores = seed_curves(read_runs(tmp_path), "env_steps")
    np.testing.assert_allclose(scores, np.outer([10, 30], (x - 400) / 400))


def test_the_bootstrap_resamples_seeds_within_games():
    assert estimate([[0, 0, 0], [1, 1]]) == (0.5, 0.5, 0.5)
    scores = np.random.default_rng(0).normal(size=200)
    mean, low, high = estimate([scores])
    assert [mean - low, high - mean] == pytest.approx(
        [1.96 * scores.std() / 200**0.5] * 2, rel=0.05
    )
    assert estimate([[1, 2, 3, 4], [5, 6, 7, 100]], interquartile_mean).value == 4.5


@pytest.mark.parametrize("agent", ["drrn", "log", "gt-state", "gt-room", "mprc-dqn", "kg-a2c"])
def test_published_scores_add_up_to_the_published_average(agent):
    shares = [published()[game, agent][0] / suite()[game].max_score for game in PAPER_GAMES]
    assert np.mean(shares) == pytest.approx(published()["normalised", agent][0], abs=0.006)


def test_a_lead_is_called_only_when_its_interval_leaves_out_zero(tmp_path):
    agents = {"log": [50, 51, 52], "drrn": [38, 41, 41], "gt-state": [45, 51, 60], "inv-dy": [9]}
    for agent, scores in (agents | {"gt-room": [70, 71, 72]}).items():
        for seed, score in enumerate(scores):
            record(tmp_path, score, agent=agent, seed=seed)
    report(tmp_path)
    text = (tmp_path / "report.md").read_text()
    low, high = stats.ttest_ind(
        agents["log"], agents["drrn"], equal_var=False
    ).confidence_interval()
    assert f"| zork1 | drrn | log is ahead | 11.0 [{low:.2f}, {high:.1f}] | 11.8 |" in text
    assert "| gt-state | unresolved | -1.00 [" in text and "| inv-dy | unresolved | 42.0 |" in text
    assert "| gt-room | log is behind | -20.0 [" in text


def test_a_frontier_run_is_judged_by_its_validation(tmp_path):
    for agent, score in {"log": 10, "drrn": 20}.items():
        record(tmp_path, score, agent=agent, name=agent)
        (tmp_path / agent / "config.yaml").write_text("data: {frontier: {pace: 16}}")
    summary = tmp_path / "log/summary.json"
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"validation_score": 71}))
    report(tmp_path)
    assert "| drrn | unresolved | 50.0 |" in (tmp_path / "report.md").read_text()
