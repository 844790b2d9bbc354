"""A frontier run closes with episodes that the network plays alone, which make `final_score`."""

import csv
import math
from statistics import fmean

import pytest
from pytorch_lightning import Trainer

import loga_pl
from loga_pl.training.validation import closing_episodes, play_episodes
from tests.programs import episodes, here, resume, small, summary

FRONTIER = ["--config=frontier", "--data.step_limit=12", "--data.frontier.pace=40"]


@pytest.mark.parametrize("flag", ["--data.game_seed=null", "--data.game_seed=random"])
def test_a_hundred_are_played_inside_the_budget(tmp_path, flag):
    assert here(*small(tmp_path, 32, *FRONTIER, flag)) == 0
    record, rows = summary(tmp_path), episodes(tmp_path)
    closing = rows[-100:]
    assert record["closing_episodes"] == 100 and record["episodes"] == len(rows) > 100
    assert record["final_score"] == fmean(int(row["score"]) for row in closing) > 0
    assert "restart" not in {row["end"] for row in closing} and not record["exploring_episodes"]
    assert int(rows[-1]["env_steps"]) == record["env_steps"] <= record["protocol"]["env_steps"]
    *_, last = csv.DictReader((tmp_path / "curve.csv").read_text().splitlines())
    assert (float(last["final_score"]), last["env_steps"]) == (
        record["final_score"],
        rows[-1]["env_steps"],
    )


def test_a_small_budget_has_fewer_and_a_run_that_goes_on_forgets_them(tmp_path):
    assert here(*small(tmp_path, 3, *FRONTIER)) == 0
    record, rows = summary(tmp_path), episodes(tmp_path)
    count = record["closing_episodes"]
    assert 0 < count < 100 and record["env_steps"] <= record["protocol"]["env_steps"]
    assert here(*resume(tmp_path, 3)) == 0
    assert episodes(tmp_path) == rows
    assert here(*resume(tmp_path, 6)) == 0
    assert episodes(tmp_path)[: len(rows) - count] == rows[:-count]
    assert episodes(tmp_path)[: len(rows)] != rows


def test_short_episodes_fit_where_a_whole_step_limit_would_not(tmp_path):
    assert here(*small(tmp_path, 4, *FRONTIER, "--data.step_limit=500")) == 0
    record = summary(tmp_path)
    assert record["closing_episodes"] > 0 and record["final_score"] == record["validation_score"]
    assert record["env_steps"] <= record["protocol"]["env_steps"]
    assert here("report", tmp_path) == 0
    assert (
        f"Avg of only {record['closing_episodes']} episode" in (tmp_path / "report.md").read_text()
    )


def test_one_greedy_episode_of_a_fixed_game_stands_for_all(suite):
    model, env = loga_pl.LoGModule(), {"game": "zork1", "game_seed": None, "step_limit": 15}
    quick = closing_episodes(Trainer(logger=False), model, env, True, 0, 4, math.inf)
    plain = play_episodes(model.eval(), env, dict(enumerate(range(4))), True, lambda: False)
    assert quick == [*plain.values()]
