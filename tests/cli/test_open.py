"""The `open` recipe through the command line."""

import json
import os
import signal

import pytest
import pytorch_lightning as pl

import loga_pl
from loga_pl.checkpoint import read_checkpoint, unpack
from loga_pl.errors import UserError
from tests.programs import (
    TWO_RANKS,
    assert_same_run,
    episodes,
    here,
    resume,
    run,
    stop_at,
    summary,
)


def quick(folder, steps, *more):
    flags = ["--model.network.size=32", "--data.threads=1", "--data.workers=0"]
    flags += ["--trainer.accelerator=cpu", "--data.frontier.pace=5", "--data.step_limit=30"]
    own = [f"--trainer.default_root_dir={folder}", f"--trainer.max_steps={steps}"]
    return ["fit", "--config=open", *flags, *own, *more]


def scouts(folder):
    ranks = read_checkpoint(folder / "last.ckpt")["GameData"]["ranks"]
    explorers = [unpack(rank["shares"][0]["explorer"]) for rank in ranks]
    return [json.loads(scout["json"]) for explorer in explorers for scout in explorer["scouts"]]


def test_the_network_alone_wins_the_bundled_game_and_the_report_says_how(tmp_path):
    assert (
        here("fit", "-c=open", "--trainer.max_steps=6", "--trainer.default_root_dir", tmp_path) == 0
    )
    record = summary(tmp_path)
    assert record["final_score"] == record["validation_score"] == record["max_score"] == 50
    assert (record["recipe"], record["agent"], record["closing_episodes"]) == ("open", "log", 100)
    assert (record["protocol"]["step_limit"], record["protocol"]["action_set"]) == (1000, "full")
    assert here("report", tmp_path) == 0
    assert "restores states for free" in (tmp_path / "report.md").read_text()

    agent = loga_pl.Agent(tmp_path / "best.ckpt")
    assert agent.act(*agent.make_env().reset()) == "north"
    with pytest.raises(UserError, match="count_repeats"):
        agent.act(*loga_pl.TextGameEnv().reset())


def test_it_runs_under_a_plain_trainer():
    model, data = loga_pl.from_config("open", data={"workers": 0, "threads": 1})
    trainer = pl.Trainer(max_steps=3, logger=False, enable_checkpointing=False, accelerator="cpu")
    trainer.fit(model, data)
    assert trainer.callback_metrics["train/final_score"] == 50
    assert trainer.validate(model, data, verbose=False)[0]["val/score"] == 50


@pytest.mark.slow
@pytest.mark.parametrize("workers", [0, 2])
def test_resuming_is_bit_exact(suite, tmp_path, workers):
    flags = ["--data.game=zork1", f"--data.workers={workers}"]
    straight, parts = tmp_path / "straight", tmp_path / "parts"
    assert here(*quick(straight, 14, *flags)) == 0
    assert here(*quick(parts, 14, *flags, stop_at(6))) == 0
    assert summary(parts)["updates"] == 6
    run(*resume(parts, 14))  # strings hash otherwise there
    assert_same_run(straight, parts)
    assert scouts(straight) == scouts(parts) and len(scouts(parts)) == max(1, workers)
    assert summary(parts)["env_steps"] == summary(straight)["env_steps"]
    assert summary(parts)["validation_score"] == summary(parts)["max_score"] >= 10


@pytest.mark.slow
def test_ranks_share_what_they_find_and_fewer_keep_it(suite, tmp_path):
    run(*quick(tmp_path, 9, "--data.game=zork1", *TWO_RANKS))
    before, (one, other) = summary(tmp_path), scouts(tmp_path)
    assert one["rng"] != other["rng"] and before["final_score"] == before["max_score"] > 0
    assert here(*resume(tmp_path, 10, "--trainer.devices=1", "--trainer.strategy=auto")) == 0

    def rooms(scout):
        return {name for name, *_ in scout["atlas"]["places"]} - {""}

    assert rooms(one) | rooms(other) <= rooms(*scouts(tmp_path))
    assert summary(tmp_path)["validation_score"] >= before["validation_score"]


def test_a_change_of_scouts_is_recorded_and_another_recipe_replaces_it_whole(tmp_path):
    assert here(*quick(tmp_path, 2)) == 0
    assert here(*resume(tmp_path, 3, "--data.workers=2")) == 0
    assert summary(tmp_path)["changes"] == ["data.workers 1 -> 2 at update 2"]
    over, plain = (loga_pl.from_config(*names)[1] for names in (["open", "paper"], ["paper"]))
    assert over.hparams == plain.hparams


class KillAScout(pl.Callback):
    def on_train_batch_end(self, trainer, *_):
        if trainer.global_step == 2:
            os.kill(trainer.datamodule.explorer._crew._others[0].process.pid, signal.SIGKILL)


def test_a_scout_that_dies_is_replaced(tmp_path, capsys):
    killer = f"--trainer.callbacks={__name__}.KillAScout"
    assert here(*quick(tmp_path, 10, "--data.workers=2", killer)) == 0
    assert summary(tmp_path)["validation_score"] == 50 and len(scouts(tmp_path)) == 2
    assert "A scout died" in capsys.readouterr().err


def test_training_episodes_are_demonstrations_from_the_start(tmp_path):
    assert here(*quick(tmp_path, 12, "--data.frontier.closing_episodes=0")) == 0
    rows = episodes(tmp_path)
    assert rows[-1]["score"] == "50" and "restart" not in {row["end"] for row in rows}


@pytest.mark.parametrize("flag", ["game_seed=random", "action_set=default", "game=paper6"])
def test_what_it_cannot_do_is_refused_by_name(suite, tmp_path, refused, flag):
    assert f"data.{flag.partition('=')[0]}" in refused(*quick(tmp_path, 2, f"--data.{flag}"))
