"""A run that was stopped and resumed is the run that never stopped."""

import re
import shutil
from pathlib import Path

import pytest
import torch
import yaml

from loga_pl import Agent
from loga_pl.checkpoint import FORMAT, KEY, pack, read_checkpoint, unpack
from loga_pl.config_files import read_yaml
from loga_pl.games import saved
from loga_pl.games.catalog import BUNDLED
from tests.programs import (
    assert_same_run,
    curves,
    episodes,
    here,
    resume,
    run,
    small,
    summary,
    weights,
)

# Episodes last up to 7 steps, curves get a point every 5, and 13 is in the middle of both.
N = 13
SLOW = pytest.mark.slow
VALIDATE = "--trainer.val_check_interval=10"


def learning_curves(folder):
    return {tag: points for tag, points in curves(folder).items() if not tag.startswith("speed/")}


@pytest.mark.parametrize(
    ("game", "flags"),
    [
        ("tidemill", ["--data.workers=0", "--data.replay.priority_exponent=0.6"]),
        pytest.param("tidemill", ["--data.workers=2"], marks=SLOW),
        pytest.param("zork1", ["--data.workers=0", "--data.game_seed=random"], marks=SLOW),
        pytest.param("zork1", ["--data.workers=2"], marks=SLOW),
    ],
)
def test_resuming_in_a_moved_folder_is_bit_exact(game, flags, tmp_path, request):
    if game != "tidemill":
        request.getfixturevalue("suite")
    flags = [*flags, f"--data.game={game}", VALIDATE]
    straight, moved = tmp_path / "straight", tmp_path / "moved here"
    assert here(*small(straight, 2 * N, *flags)) == 0
    assert here(*small(tmp_path / "first", N, *flags)) == 0
    (tmp_path / "first").rename(moved)
    run(*resume(moved, 2 * N), cwd=tmp_path)  # a new process, with nothing left in memory
    assert sorted(tmp_path.iterdir()) == [moved, straight]
    assert_same_run(straight, moved)
    expected, found = learning_curves(straight), learning_curves(moved)
    assert list(found) == list(expected)
    assert (moved / "account.json").read_text() == (straight / "account.json").read_text()
    for tag in (tag for tag in expected if "/text_summary" not in tag):
        assert [point for point in found[tag] if point[0] != N] == [  # each end adds a point
            (step, pytest.approx(value, rel=1e-5)) for step, value in expected[tag]
        ]


def test_one_seed_repeats_whatever_the_validation_and_logging(tmp_path):
    often = ["--trainer.val_check_interval=2", "--trainer.log_every_n_steps=1", "--save_every=0"]
    assert here(*small(tmp_path / "rare", 15)) == 0
    assert here(*small(tmp_path / "often", 15, *often, "--data.workers=1")) == 0
    assert here(*small(tmp_path / "other", 15, "--seed_everything=1")) == 0
    assert [step for step, _ in curves(tmp_path / "often")["val/score"]] == [*range(2, 15, 2), 15]
    assert_same_run(tmp_path / "rare", tmp_path / "often")
    assert episodes(tmp_path / "other") != episodes(tmp_path / "rare")


def test_what_was_logged_after_the_checkpoint_is_not_repeated(trained, tmp_path):
    shutil.copy(trained / "last.ckpt", tmp_path / "old.ckpt")
    assert here(*resume(trained, 30, VALIDATE)) == 0
    expected = learning_curves(trained), episodes(trained)
    shutil.copy(tmp_path / "old.ckpt", trained / "last.ckpt")  # as if it had crashed before saving
    with (trained / "episodes.csv").open("a") as file:
        file.write("99,half a ro")
    assert here(*resume(trained, 30, VALIDATE)) == 0
    assert (learning_curves(trained), episodes(trained)) == expected


def test_resuming_a_finished_run_mends_its_summary_and_trains_no_more(trained):
    before, record, shown = weights(trained), summary(trained), curves(trained)
    (trained / "summary.json").unlink()
    assert here("fit", "--ckpt_path", trained / "last.ckpt") == 0
    torch.testing.assert_close(weights(trained), before, rtol=0, atol=0)
    assert summary(trained) == record and curves(trained) == shown


def test_explicit_flags_win(trained):
    before = weights(trained)
    changes = [
        "--data.num_envs=6",
        "--data.replay.capacity=20",
        "--data.replay.priority_exponent=1",
    ]
    assert here(*resume(trained, 20, "--model.learning_rate=0", *changes)) == 0
    torch.testing.assert_close(weights(trained), before, rtol=0, atol=0)
    assert summary(trained)["env_steps"] == 13 * 4 + 7 * 6  # four games' steps were under way
    assert "learning_rate: 0.0" in (trained / "config.yaml").read_text()
    assert here(*resume(trained, 21, "--model.learning_rate=1e-3")) == 0
    assert [change for change in summary(trained)["changes"] if "learning_rate" in change] == [
        "model.learning_rate 0.001 -> 0.0 at update 12",
        "model.learning_rate 0.0 -> 0.001 at update 20",
    ]


def test_a_finished_runs_record_cannot_be_relabelled(trained, refused):
    assert "whole budget" in refused(*resume(trained, 12, "--data.validation.greedy=true"))


@pytest.mark.parametrize(
    ("flag", "named"),
    [
        ("--model.network.size=32", "model.network.size"),
        ("--config=drrn", "model.network.attention"),
        ("--config=gt-room", "data.state_hash"),
        ("--data.step_limit=50", "data.step_limit"),
        ("--seed_everything=5", "seed_everything"),
        ("--trainer.max_steps=3", "already at update 12"),
    ],
)
def test_a_flag_that_cannot_win_is_refused_by_name(trained, refused, flag, named):
    assert named in refused(*resume(trained, 20, flag))


def test_a_resume_on_another_game_is_refused(trained, refused, suite):
    assert "--init_from" in refused(*resume(trained, 20, "--data.game=zork1"))


def test_best_stays_small_and_stays_the_best(trained, refused):
    best = read_checkpoint(trained / "best.ckpt")
    assert not {"optimizer_states", "GameData", "callbacks"} & set(best)
    assert "only weights" in refused("fit", f"--ckpt_path={trained}/best.ckpt")
    for score, kept in [(49, 12), (-1, 16)]:
        best[KEY]["score"] = score
        torch.save(best, trained / "best.ckpt")
        assert here(*resume(trained, 14 if score > 0 else 16)) == 0
        assert read_checkpoint(trained / "best.ckpt")["global_step"] == kept


def test_a_run_can_branch_into_a_new_folder(trained, tmp_path):
    before = {file: file.read_bytes() for file in trained.iterdir()}
    assert here(*resume(trained, 20, f"--trainer.default_root_dir={tmp_path / 'branch'}")) == 0
    assert {file: file.read_bytes() for file in trained.iterdir()} == before
    assert here(*resume(trained, 20)) == 0
    assert_same_run(trained, tmp_path / "branch")


def test_a_finished_run_branches_whole_with_its_best_agent(trained, tmp_path):
    best = read_checkpoint(trained / "best.ckpt")
    best["global_step"], best[KEY]["score"] = 10, 49
    torch.save(best, trained / "best.ckpt")
    branch = tmp_path / "branch"
    assert here(*resume(trained, 12, f"--trainer.default_root_dir={branch}")) == 0
    assert_same_run(trained, branch)
    assert summary(branch) == summary(trained) and here("report", branch) == 0
    assert read_checkpoint(branch / "best.ckpt")[KEY]["score"] == 49


def test_after_a_time_limit_a_resume_goes_on_exactly(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("loga_pl.training.progress.LINE_EVERY", 0)
    timed, steps = tmp_path / "timed", 10**6
    assert here(*small(timed, steps, "--trainer.max_time={seconds: 1}")) == 0
    first = summary(timed)
    assert (first["ended"], first["finished"]) == ("time_limit", False)
    assert set(re.findall(r"(\S+) left", capsys.readouterr().out)) <= {"0:00:00", "0:00:01"}
    assert here(*resume(timed, steps)) == 0
    assert summary(timed)["updates"] > first["updates"]
    last = max(10, summary(timed)["updates"] + 1)
    assert here(*resume(timed, last, "--trainer.max_time=null")) == 0
    assert here(*small(tmp_path / "straight", last)) == 0
    assert_same_run(timed, tmp_path / "straight")


def test_a_record_names_each_version_of_the_code_that_trained_it(trained, monkeypatch):
    first = summary(trained)["versions"]["code"]
    monkeypatch.setattr("loga_pl.training.run.code_version", lambda: "edited")
    assert here(*resume(trained, 12)) == 0 and summary(trained)["versions"]["code"] == first
    assert here(*resume(trained, 13)) == 0
    assert summary(trained)["versions"]["code"] == f"{first}+edited"


@pytest.mark.parametrize(
    "edit", [("seed: 1", "seed: 2"), ("max_score: 50", "max_score: 60"), ("turn OBJ, ", "")]
)
def test_a_resume_after_an_edit_to_the_profile_is_refused(tmp_path, refused, edit):
    story, profile = (
        shutil.copy(BUNDLED / "tidemill.z5", tmp_path / "mine.z5"),
        tmp_path / "mine.yaml",
    )
    text = yaml.safe_dump(
        read_yaml(BUNDLED / "tidemill.yaml") | {"seed": 1}, default_flow_style=None
    )
    profile.write_text(text)
    assert here(*small(tmp_path / "run", 2, f"--data.game={story}")) == 0
    profile.write_text(text.replace(*edit))
    assert "profile" in refused(*resume(tmp_path / "run", 4))
    profile.write_text(f"# only a comment is new\n{text}")
    assert here(*resume(tmp_path / "run", 4)) == 0


def test_an_old_run_past_todays_limits_still_opens(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "formats/1", tmp_path / "run")
    old = torch.load(folder / "last.ckpt")
    config = yaml.safe_load(old[KEY]["config"])
    config["data"]["state_hash"]["init_args"]["depth"] = 6
    config["data"]["replay"]["capacity"] = 50_000_000
    old[KEY]["config"] = yaml.safe_dump(config)
    torch.save(old, folder / "last.ckpt")
    assert Agent(folder / "last.ckpt").state_hash.depth == 6
    assert here(*resume(folder, old["global_step"] + 1, "--trainer.limit_val_batches=0")) == 0


@pytest.mark.parametrize("workers", [0, 1])
def test_a_damaged_game_in_a_checkpoint_is_refused(trained, refused, workers):
    checkpoint = read_checkpoint(trained / "last.ckpt")
    game = checkpoint["GameData"]["ranks"][0]["shares"][0]["pool"]["games"][0]
    fields, state = saved.unpack("episode", unpack(game["env"]))
    game["env"] = pack(saved.pack("episode", fields, b"\xff" * len(state)))
    torch.save(checkpoint, trained / "last.ckpt")
    assert "damaged" in refused(*resume(trained, 20, f"--data.workers={workers}"))


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_runs_of_every_released_format_still_open(version, tmp_path, capsys):
    folder = shutil.copytree(Path(__file__).parent / f"formats/{version}", tmp_path / "run")
    old, score = episodes(folder), summary(folder)["validation_score"]
    assert here("report", folder) == 0
    assert here("play", "--ckpt_path", folder / "last.ckpt") == 0
    assert here("validate", "--ckpt_path", folder / "last.ckpt") == 0
    assert f"val/score      {score:g}\n" in capsys.readouterr().out
    assert here(*resume(folder, summary(folder)["updates"] + 10)) == 0
    old = [{"game": "tidemill"} | row for row in old]
    assert episodes(folder)[: len(old)] == old != episodes(folder)
