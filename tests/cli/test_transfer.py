"""Weights from one game, on another."""

import pytest
import pytorch_lightning as pl
import torch

import loga_pl
from tests.programs import ROOT, assert_same_run, episodes, here, resume, summary, weights


def start_from(checkpoint, folder, steps, *more):
    flags = [f"--trainer.default_root_dir={folder}", f"--trainer.max_steps={steps}"]
    machine = ["--data.workers=0", "--data.threads=1", "--trainer.accelerator=cpu"]
    return ["fit", f"--init_from={checkpoint}", *flags, *machine, *more]


def test_a_new_run_has_the_weights_and_the_settings_and_says_so(trained, tmp_path, suite):
    flags = ["--data.game=zork3", "--data.game_seed=7", "--model.learning_rate=0"]
    new = tmp_path / "new"
    assert here(*start_from(trained / "last.ckpt", new, 8, *flags)) == 0
    torch.testing.assert_close(weights(new), weights(trained), rtol=0, atol=0)
    record = summary(new)
    assert (record["game"], record["updates"], record["env_steps"]) == ("zork3", 8, 8 * 4)
    assert {row["game"] for row in episodes(new)} == {"zork3"}
    source = {"checkpoint": str(trained / "last.ckpt"), "games": ["tidemill"], "updates": 12}
    assert source.items() <= record["init_from"].items()
    assert here("report", new) == 0
    assert "starts from the weights of a run on tidemill" in (new / "report.md").read_text()


def test_it_resumes_exactly_once_its_source_is_gone(trained, tmp_path):
    for name, steps in (("straight", 16), ("halves", 9)):
        assert here(*start_from(trained / "best.ckpt", tmp_path / name, steps)) == 0
    (trained / "best.ckpt").unlink()
    assert here(*resume(tmp_path / "halves", 16)) == 0
    assert_same_run(tmp_path / "straight", tmp_path / "halves")
    assert summary(tmp_path / "halves")["init_from"] == summary(tmp_path / "straight")["init_from"]


def test_its_config_repeats_it(trained, tmp_path):
    assert here(*start_from(trained / "best.ckpt", tmp_path / "first", 9)) == 0
    again = f"--trainer.default_root_dir={tmp_path / 'again'}"
    assert here("fit", "--config", tmp_path / "first/config.yaml", again) == 0
    assert_same_run(tmp_path / "first", tmp_path / "again")


@pytest.mark.parametrize(
    ("flag", "named"),
    [
        ("--model.network.size=32", "model.network.size"),
        ("--config=drrn", "model.network.attention"),
        ("--ckpt_path={}/last.ckpt", "Give one"),
        ("--init_from={}/none.ckpt", "none.ckpt"),
        ("--trainer.default_root_dir={}", "already holds a run"),
    ],
)
def test_what_cannot_start_from_them_is_refused(trained, tmp_path, refused, flag, named):
    flags = start_from(trained / "last.ckpt", tmp_path / "new", 3, flag.format(trained))
    assert named in refused(*flags)


@pytest.mark.parametrize("how", ["from_config", "load_from_checkpoint"])
def test_pythons_record_says_so_too(trained, in_tmp_path, tmp_path, how):
    model, data = loga_pl.from_config(init_from=trained / "last.ckpt", data={"workers": 0})
    if how == "load_from_checkpoint":
        model = loga_pl.LoGModule.load_from_checkpoint(trained / "last.ckpt")
    torch.testing.assert_close(model.state_dict(), weights(trained), rtol=0, atol=0)
    callbacks = [loga_pl.RunFolder("new")]
    pl.Trainer(max_steps=2, logger=False, accelerator="cpu", callbacks=callbacks).fit(model, data)
    assert summary(tmp_path / "new")["init_from"]["games"] == ["tidemill"]


def test_a_recipe_replaces_that_of_the_weights(suite, tmp_path, refused):
    flags = start_from(ROOT / "checkpoints/zork1.ckpt", tmp_path, 1, "--data.game=[zork2, zork3]")
    assert "--config default" in refused(*flags)
    assert here(*flags, "--config=default", "--trainer.limit_val_batches=0") == 0
    record = summary(tmp_path)
    assert (record["recipe"], record["protocol"]["validation_greedy"]) == ("default", False)


def test_validate_play_and_an_agent_take_any_game(trained, suite, capsys):
    checkpoint = f"--ckpt_path={trained}/best.ckpt"
    assert here("validate", checkpoint, "--data.game=zork3") == 0
    assert "trained on tidemill, and not on zork3" in capsys.readouterr().out
    assert here("play", checkpoint, "--game=zork3") == 0
    assert "Score 0 of 7" in capsys.readouterr().out
    agent = loga_pl.Agent(ROOT / "checkpoints/zork1.ckpt")
    obs, info = agent.make_env(game="tidemill").reset()
    assert info["room"] == "Quay" and agent.act(obs, info) in info["valid_actions"]
