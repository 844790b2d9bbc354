"""Reports from small records alone, against figures worked out on paper."""

import json

import numpy as np
import pytest

from loga_pl.cli.main import main
from tests.analysis.reporting import record, report, seeds

RELEASED_COLUMNS = (
    "experiment,recipe,env_steps,step_limit,action_set,game_seed,game,agent,seeds,left_out,"
    "avg,avg_low,avg_high,iqm,iqm_low,iqm_high,max,validation,validation_low,validation_high,"
    "paper_avg,paper_max,"
)


def test_tables_set_our_scores_beside_the_papers(tmp_path):
    seeds(tmp_path, [35, 70, 105])
    seeds(tmp_path, [28, 42], game="pentari")
    record(tmp_path, 1000, "pentari", seed=2, finished=False)
    record(tmp_path, 7, agent="drrn")
    written = report(tmp_path)
    rows = written.rows
    zork, overall = rows["1", "zork1", "log"], rows["1", "normalised", "log"]
    names = ("avg", "avg_std", "max", "validation", "paper_avg", "paper_max")
    assert [float(zork[name]) for name in names] == [70, 35, 140, 71, 51.2, 107]
    assert float(overall["avg"]) == pytest.approx((0.2 + 0.5) / 2)
    assert float(overall["iqm"]) == pytest.approx((0.2 + 0.3 + 0.4) / 3)
    assert float(overall["paper_avg"]) == pytest.approx((51.2 / 350 + 44.4 / 70) / 2)
    assert overall["avg_std"] == ""  # the games have different seeds
    assert rows["1", "zork1", "drrn"]["avg_low"] == ""  # one seed
    assert ("1", "normalised", "drrn") not in rows  # it did not play every game
    assert (tmp_path / "report.csv").read_text().startswith(RELEASED_COLUMNS)

    assert "| zork1 | log | 3 | 70.0 ± 35.0 | 140.0 ± 70.0 | 71.0 ± 35.0 |" in written.text
    assert "| 70.0 ± 35.0 | 51.2 |" in written.text
    assert "| 35.0 ± 9.9 (1 left out) | 44.4 |" in written.text
    assert "| pentari-log-2 | unfinished |" in written.text
    assert r"140.0 $\pm$ 70.0 & 107" in written.latex


def test_a_normalised_deviation_is_that_of_each_seeds_mean_over_games(tmp_path):
    seeds(tmp_path, [0, 35, 70])
    seeds(tmp_path, [0, 21, 42], game="pentari")
    assert float(report(tmp_path).rows["1", "normalised", "log"]["avg_std"]) == pytest.approx(0.2)


def test_a_run_without_a_validation_is_not_passed_over_in_silence(tmp_path):
    record(tmp_path, 10)
    record(tmp_path, 20, seed=1, validation_score=None)
    assert "1 left out of Validation" in report(tmp_path).tables("Mean")[0][0]["Notes"]


def test_figures_are_written_and_an_earlier_reports_are_removed(tmp_path, rendered):
    record(tmp_path, 10, agent=r"$\x")
    (tmp_path / "figures").mkdir()
    for name in ("experiment-2-by-steps.png", "mine.png"):
        (tmp_path / "figures" / name).touch()
    report(tmp_path)
    ours = {f"experiment-1-by-{x}.{t}" for x in ("steps", "minutes") for t in ("png", "pdf")}
    assert {file.name for file in (tmp_path / "figures").iterdir()} == {*ours, "mine.png"}


def test_a_report_can_keep_to_some_games_and_agents(tmp_path, capsys):
    for game, agent in (("zork1", "log"), ("zork1", "drrn"), ("pentari", "log")):
        record(tmp_path, 7, game, agent)

    def reported(*flags):
        return {key[1:] for key in report(tmp_path, *flags).rows if key[1] != "normalised"}

    assert reported("--games", "Zork1") == {("zork1", "log"), ("zork1", "drrn")}
    assert reported("--games", "pentari", "--agents", "log") == {("pentari", "log")}
    kept = (tmp_path / "report.csv").read_bytes()
    assert main(["report", str(tmp_path), "--games", "zork1", "pentary"]) != 0
    assert "'pentary'. Did you mean pentari?" in capsys.readouterr().err
    assert main(["report", str(tmp_path), "--games", "pentari", "--agents", "drrn"]) != 0
    assert (tmp_path / "report.csv").read_bytes() == kept


def test_more_agents_than_colours_in_one_game_get_a_panel_each(tmp_path, figures):
    def lines():
        report(tmp_path)
        return [len(axes.lines) for axes in figures["experiment-1-by-steps"].axes]

    for agent in ("log", *"abcdef"):
        record(tmp_path, 7, "mine", agent)
    assert lines() == [7]
    record(tmp_path, 7, "mine", "g")
    assert lines() == [2] * 7
    record(tmp_path, 7, "other")
    assert lines() == [8, 1]


def test_curves_are_interpolated_between_their_points(tmp_path, figures):
    seeds(tmp_path, [10, 30])
    report(tmp_path)
    thousands, mean = figures["experiment-1-by-steps"].axes[0].lines[0].get_data()
    np.testing.assert_allclose(mean, 20 * (thousands - 0.4) / 0.4, atol=1e-9)


def test_names_stay_text_in_every_format(tmp_path, capsys):
    name = r"=a_b|<i>$\x[c](d)%"
    record(tmp_path, -5, game=name, name="run", agent="[red]\x1b[2J", recipe="a--b\n# c")
    written = report(tmp_path)
    assert written.rows["1", f"'{name}", r"[red]\x1b[2J"]["avg"] == "-5.0"
    assert r"| =a_b\|\<i\>\$\\x[c\](d)% |" in written.text
    latex = r"=a\_b\textbar{}\textless{}i\textgreater{}\$\textbackslash{}x{[}c{]}(d)\% &"
    assert latex in written.latex and r"a-{}-b \# c" in written.latex
    shown = capsys.readouterr().out
    assert r"[red]\x1b[2J" in shown and "\x1b" not in shown + written.text + written.latex


def edit(**changes):
    def spoil(folder):
        file = folder / "summary.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | changes))

    return spoil


FAULTS = {
    "has a summary.json but no config.yaml": lambda folder: (folder / "config.yaml").unlink(),
    "has a summary.json but no curve.csv": lambda folder: (folder / "curve.csv").unlink(),
    "summary.json is damaged": lambda folder: (folder / "summary.json").write_text("{"),
    "summary.json has no 'format'": lambda folder: (folder / "summary.json").write_text("{}"),
    "curve.csv is not a table": lambda folder: (folder / "curve.csv").write_text("a\n1\n"),
    "config.yaml, line 1": lambda folder: (folder / "config.yaml").write_text("a: b: c"),
    "final_score is NaN": edit(final_score=float("nan")),
    'max_score is "high"': edit(max_score="high"),
    'ended is "bored"': edit(ended="bored"),
    "newer loga-pl": edit(format=99),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_spoilt_record_is_named_with_its_cause_and_costs_no_other(tmp_path, capsys, cause):
    FAULTS[cause](record(tmp_path, 99, name="branch"))
    assert main(["report", str(tmp_path)]) == 2
    error = capsys.readouterr().err
    assert "branch" in error and cause in error

    record(tmp_path, 10, seed=1)
    written = report(tmp_path)
    ((row,),) = written.tables("Unreadable")
    assert written.means() == [10] and row["Run"] == "branch" and cause in row["Why"]
    assert cause in capsys.readouterr().err


def test_a_folder_with_no_runs_says_so(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 2
    assert "No runs" in capsys.readouterr().err


def test_runs_with_nothing_to_draw_or_normalise_are_still_reported(tmp_path):
    folder = record(tmp_path, 0, game="mine", game_max_score=0)
    (folder / "curve.csv").write_text("updates,env_steps,seconds,final_score,max_score\n")
    record(tmp_path, 0, recipe="short", final_score=None, max_score=None, episodes=0)
    written = report(tmp_path)
    assert written.means("mine") == [0] and written.means("normalised") == []
    assert "| zork1-log-0 | no episode ended |" in written.text


def test_a_lead_is_called_only_when_its_interval_leaves_out_zero(tmp_path):
    agents = {"log": [50, 51, 52], "drrn": [39, 40, 41], "gt-state": [45, 51, 60], "inv-dy": [9]}
    for agent, scores in (agents | {"gt-room": [70, 71, 72]}).items():
        seeds(tmp_path, scores, agent=agent)
    seeds(tmp_path, [5, 5], game="zork3")
    seeds(tmp_path, [4, 4], game="zork3", agent="drrn")
    text = report(tmp_path).text
    assert "| zork1 | drrn | log is ahead | 11.0 [8.7, 13.3] | 11.8 |" in text  # ± 2.776 √(2/3)
    assert "| gt-state | unresolved | -1.00 [" in text and "| inv-dy | unresolved | 42.0 |" in text
    assert "| gt-room | log is behind | -20.0 [" in text
    assert "| zork3 | drrn | no spread to test | 1.00 |" in text
