"""One agent on several games."""

import csv
import json
import re
import shutil
from collections import Counter
from statistics import fmean

import pytest
import pytorch_lightning as pl

import loga_pl
from loga_pl.checkpoint import read_checkpoint
from loga_pl.errors import UserError
from loga_pl.games.catalog import BUNDLED
from loga_pl.games.sets import JERICHO33, PAPER6
from loga_pl.training.shares import Allotment
from tests.programs import (
    TWO_RANKS,
    assert_same_run,
    curves,
    episodes,
    here,
    resume,
    run,
    small,
    small_baseline,
    stop_at,
    summary,
)

pytestmark = pytest.mark.usefixtures("suite")
MAXIMUM = {"tidemill": 50, "zork3": 7, "detective": 360}
THREE = ["--data.game=[tidemill, zork3, detective]", "--data.replay.capacity=100"]


@pytest.fixture(scope="module")
def three(suite, tmp_path_factory):
    folder = tmp_path_factory.mktemp("several") / "run"
    assert here(*small(folder, 26, *THREE)) == 0
    return folder


def replayed(folder):
    """For each rank, each story's transitions."""
    return [
        {s["story"]: len(s["replay"]["recent"]["columns"]["reward"]) for s in rank["shares"]}
        for rank in read_checkpoint(folder / "last.ckpt")["GameData"]["ranks"]
    ]


def test_each_game_has_equal_steps_and_its_own_scores(three):
    record, rows = summary(three), episodes(three)
    assert record["env_steps"] == 26 * 6  # four episodes in play were rounded up
    assert replayed(three) == [dict.fromkeys(range(3), 26 * 2)]
    for game, own in record["games"].items():
        scores = [int(row["score"]) for row in rows if row["game"] == game]
        assert (own["env_steps"], own["episodes"]) == (26 * 2, len(scores))
        assert own["final_score"] == pytest.approx(fmean(scores))
        assert curves(three)[f"val/score/{game}"][-1][1] == pytest.approx(own["validation_score"])
    for name in ("final_score", "max_score", "validation_score"):
        shares = [record["games"][game][name] / most for game, most in MAXIMUM.items()]
        assert record[name] == pytest.approx(fmean(shares)) and record[name] > 0
    assert {f"best_episode/{game}/text_summary" for game in MAXIMUM} <= curves(three).keys()


def test_a_resume_is_exact_and_needs_the_same_games(three, tmp_path, refused):
    assert here(*small(tmp_path, 13, *THREE)) == 0
    assert "same order" in refused(*resume(tmp_path, 26, "--data.game=[zork3,tidemill,detective]"))
    assert here(*resume(tmp_path, 26)) == 0
    assert_same_run(three, tmp_path)
    assert summary(tmp_path)["games"] == summary(three)["games"]


@pytest.mark.parametrize("agent", ["kg-a2c", "mprc-dqn"])
def test_so_is_one_with_rollouts_or_retrieval(agent, tmp_path, monkeypatch):
    """KG-A2C can play two stories that have one grammar."""
    monkeypatch.setattr("loga_pl.algorithms.KGA2C.needs_one_story", False)
    for suffix in ("z5", "yaml"):
        shutil.copy(BUNDLED / f"tidemill.{suffix}", tmp_path / f"twin.{suffix}")
    flags = [f"--data.game=[tidemill, {tmp_path}/twin.z5]", "--trainer.limit_val_batches=0"]
    assert here(*small_baseline(agent, tmp_path / "straight", 16, *flags)) == 0
    assert here(*small_baseline(agent, tmp_path / "halves", 7, *flags)) == 0
    assert here(*resume(tmp_path / "halves", 16)) == 0
    assert_same_run(tmp_path / "straight", tmp_path / "halves")


@pytest.mark.slow
def test_ranks_share_the_games_out_and_resume_exactly_or_on_one(tmp_path):
    straight, halves = tmp_path / "straight", tmp_path / "halves"
    run(*small(straight, 12, *THREE, *TWO_RANKS))
    run(*small(halves, 5, *THREE, *TWO_RANKS))
    assert replayed(halves) == [{0: 20, 1: 10}, {1: 10, 2: 20}]
    alone = ["--trainer.devices=1", f"--trainer.default_root_dir={tmp_path / 'one'}"]
    assert here(*resume(halves, 6, *alone, "--trainer.strategy=auto")) == 0
    assert replayed(tmp_path / "one") == [dict.fromkeys(range(3), 20 + 2)]
    run(*resume(halves, 12))
    assert_same_run(straight, halves)
    assert {own["env_steps"] for own in summary(halves)["games"].values()} == {12 * 4}


def test_every_story_has_as_many_games_on_any_number_of_ranks():
    for stories in range(1, 35):
        for ranks in range(1, 9):
            allotment = Allotment(stories, 16, ranks)
            games = Counter(s for rank in range(ranks) for s in allotment.stories_of(rank))
            assert sorted(games) == [*range(stories)] and len(set(games.values())) == 1
            assert 16 <= allotment.games < 16 + stories


def test_validate_repeats_each_games_score_and_can_name_one(three, capsys):
    games = summary(three)["games"]
    assert here("validate", "--ckpt_path", three / "last.ckpt") == 0
    shown = dict(line.split() for line in capsys.readouterr().out.splitlines() if "val/" in line)
    for game, own in games.items():
        assert shown[f"val/score/{game}"] == f"{own['validation_score']:g}"
    assert here("validate", "--ckpt_path", three / "last.ckpt", "--data.game=detective") == 0
    assert f"val/score      {shown['val/score/detective']}\n" in capsys.readouterr().out


def test_a_report_has_a_row_for_each_game_and_pools_none_with_a_run_of_one(three, trained):
    folder = trained.parent
    (folder / "several").mkdir()
    for name in ("config.yaml", "summary.json", "curve.csv"):
        (folder / "several" / name).write_bytes((three / name).read_bytes())
    assert here("report", folder) == 0
    with (folder / "report.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["game"] in MAXIMUM]
    assert [row["game"] for row in rows if not row["trained_on"]] == ["tidemill"]
    found = {row["game"]: float(row["avg"]) for row in rows if row["trained_on"]}
    games = summary(three)["games"].items()
    assert found == pytest.approx({game: own["final_score"] for game, own in games}, rel=1e-3)


def test_validation_on_other_games_is_not_the_runs_validation_score(tmp_path):
    assert here(*small(tmp_path, 8, "--data.validation.games=detective")) == 0
    record = summary(tmp_path)
    assert record["validation_score"] is None
    assert record["other_games"]["detective"]["validation_score"] >= 10
    assert here("report", tmp_path) == 0
    score = record["other_games"]["detective"]["validation_score"]
    for name in ("report.md", "report.tex"):
        assert re.search(
            f"detective . tidemill . log . 1 . {score:.2f}", (tmp_path / name).read_text()
        )
    with (tmp_path / "report.csv").open() as file:
        (row,) = (row for row in csv.DictReader(file) if row["game"] == "detective")
    assert (row["trained_on"], row["avg"], float(row["validation"])) == ("tidemill", "", score)


def test_a_report_counts_a_run_once_whatever_its_games(tmp_path):
    assert here(*small(tmp_path, 26, *THREE, stop_at(10))) == 0
    assert here("report", tmp_path) == 0
    page = (tmp_path / "report.md").read_text()
    assert "1 of 1 run stopped early" in page and "3 of 3" not in page
    assert "156 game steps shared among 3 games" in page


def test_a_plain_trainer_takes_a_list(in_tmp_path):
    settings = {"game": ["tidemill", "zork3"], "step_limit": 5, "num_envs": 2, "workers": 0}
    model, data = loga_pl.from_config(data=settings, model={"network": {"size": 16}})
    trainer = pl.Trainer(max_steps=6, logger=False, accelerator="cpu")
    trainer.fit(model, data)
    assert {"train/final_score", "train/final_score/zork3"} <= trainer.callback_metrics.keys()
    (figures,) = trainer.validate(model, data)
    shares = [figures[f"val/score/{game}"] / MAXIMUM[game] for game in settings["game"]]
    assert figures["val/score"] == pytest.approx(fmean(shares))
    trainer.save_checkpoint("mine.ckpt")
    assert loga_pl.Agent("mine.ckpt").make_env().story.name == "tidemill"


@pytest.mark.parametrize(
    ("game", "names"),
    [("paper6", PAPER6), ("jericho33", JERICHO33), ("[paper6, 905]", (*PAPER6, "905"))],
)
def test_a_set_stands_for_its_games(game, names):
    assert tuple(story.name for story in loga_pl.GameData(game).stories) == names
    assert len(loga_pl.GameData("all").stories) == 56


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--data.game=zork1,zork2"], "as a list"),
        (["--data.game", "zork1", "zork2"], "as a list"),
        (["--data.game=paper_6"], "the set paper6"),
        (["--data.game=[]"], "from 1 to"),
        (["--data.game=[zork1, paper6]"], "zork1 2 times"),
        (["--data.game=[zork1, zrok2]"], "zork2"),
        (["--data.game=[zork1, zork2"], "not a list"),
        (["--data.game=paper6", "--config=frontier"], "Frontier works within one game"),
        (["--data.game=paper6", "--config=kg-a2c"], "KGA2C works within one game"),
    ],
)
def test_a_list_that_cannot_be_played_is_refused(flags, named, refused, tmp_path):
    assert named in refused("fit", *flags, f"--trainer.default_root_dir={tmp_path}")


def test_so_is_an_empty_list_from_python():
    with pytest.raises(UserError, match="from 1 to"):
        loga_pl.GameData([])


@pytest.mark.slow
def test_a_sweep_gives_each_game_of_a_set_a_run_and_a_list_one(tmp_path):
    flags = [f for f in small(tmp_path, 1)[1:] if "root_dir" not in f]
    games = ["--games", "paper6", "[tidemill, zork3]", "--trainer.limit_val_batches=0"]
    run("sweep", *games, "--out", tmp_path, *flags, "--data.num_envs=1")
    found = [json.loads(file.read_text())["game"] for file in tmp_path.glob("*/summary.json")]
    assert sorted(found) == sorted([*PAPER6, "tidemill+zork3"])
