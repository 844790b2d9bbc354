"""`fit` and `validate` as a first-time user meets them."""

import re
from pathlib import Path
from statistics import fmean

import pytest
import torch
import yaml

from loga_pl.config_files import flatten
from tests.programs import (
    SMALL,
    assert_same_run,
    curves,
    episodes,
    here,
    resume,
    run,
    small,
    summary,
)


def config(folder):
    return flatten(yaml.safe_load((folder / "config.yaml").read_text()))


def test_a_run_fills_a_new_folder_and_prints_no_warning(tmp_path):
    _, err = run("fit", *SMALL, "--trainer.max_steps=200", "--data.workers=1", cwd=tmp_path)
    assert err == "Run folder: checkpoints/tidemill-log-seed0\n"
    folder = tmp_path / "checkpoints/tidemill-log-seed0"
    names = {re.sub(r"\.out\..*", "", file.name) for file in folder.glob("[!.]*")}
    assert names == {
        "account.json",
        *("config.yaml", "last.ckpt", "best.ckpt", "events"),
        *("episodes.csv", "curve.csv", "summary.json"),
    }
    rows, record = episodes(folder), summary(folder)
    assert len(rows) > 100
    assert record["final_score"] == pytest.approx(fmean(int(row["score"]) for row in rows[-100:]))
    assert record["max_score"] == max(int(row["max_score"]) for row in rows)
    assert (record["updates"], record["env_steps"], record["finished"]) == (200, 800, True)
    assert 800 - 4 * 7 < sum(int(row["steps"]) for row in rows) <= 800
    assert record["versions"]["torch"] == torch.__version__

    shown = curves(folder)
    assert shown["train/final_score"][-1] == (200, pytest.approx(record["final_score"]))
    assert shown["val/score"] == [(200, pytest.approx(record["validation_score"]))]
    assert shown["best_episode/text_summary"][-1][1].startswith("    ")
    assert {
        *("loss/td", "loss/inverse_dynamics", "loss/rebuild_action", "train/q", "train/entropy"),
        *("train/rooms", "speed/env_steps_per_second", "finder/hit_rate", "faults/emulator"),
    } < set(shown)

    checkpoint = torch.load(folder / "last.ckpt", weights_only=True)
    assert checkpoint["global_step"] == 200 and checkpoint["hyper_parameters"]["discount"] == 0.95


def test_a_second_run_gets_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        assert here("fit", *SMALL, "--trainer.max_steps=1", "--config=drrn") == 0
    names = sorted(folder.name for folder in Path("checkpoints").iterdir())
    assert names == ["tidemill-drrn-seed0", "tidemill-drrn-seed0-2"]


@pytest.mark.slow
def test_log_learns_the_bundled_game_and_cannot_without_its_hashes(tmp_path):
    quick = ["--model.network.size=32", "--data.threads=1", "--data.workers=0"]
    for name, more in {"log": [], "blind": ["--data.state_hash=null"]}.items():
        folder = f"--trainer.default_root_dir={tmp_path / name}"
        assert here("fit", *quick, "--trainer.max_steps=600", folder, *more) == 0
    assert summary(tmp_path / "log")["validation_score"] >= 45
    assert summary(tmp_path / "log")["final_score"] >= 45
    assert summary(tmp_path / "blind")["final_score"] <= 20


def test_validate_repeats_the_runs_score_and_changes_nothing(trained, capsys, monkeypatch):
    monkeypatch.chdir(trained)
    before = {file: file.read_bytes() for file in trained.rglob("*")}
    assert here("validate", "--ckpt_path", "best.ckpt") == 0
    score = re.search(r"val/score +(\S+)", capsys.readouterr().out)[1]
    assert float(score) == pytest.approx(summary(trained)["validation_score"], abs=1e-4)
    assert {file: file.read_bytes() for file in trained.rglob("*")} == before


def test_validate_takes_another_protocol_and_reports_the_spread(trained, capsys):
    def figures(*flags):
        assert here("validate", f"--ckpt_path={trained}/last.ckpt", *flags) == 0
        return {k: float(v) for k, v in re.findall(r"val/(\w+) +(\S+)", capsys.readouterr().out)}

    many = ["--data.validation.episodes=70", "--data.game_seed=random"]
    sampled = figures(*many, "--data.step_limit=40")
    assert sampled["episodes"] == 70 and sampled["score_std"] > 0
    assert sampled["score_min"] < sampled["score"] < sampled["score_max"]
    assert figures(*many, "--data.step_limit=40", "--data.validation.greedy=true")["score_std"] == 0
    assert figures(*many, "--data.step_limit=2")["score_max"] == 0


def test_validate_plays_the_checkpoints_own_game(suite, tmp_path, capsys):
    assert here(*small(tmp_path, 2, "--data.game=Detective.z5")) == 0
    assert here("validate", f"--ckpt_path={tmp_path}/best.ckpt") == 0
    out = capsys.readouterr().out
    assert "detective (maximum 360)" in out
    assert float(re.search(r"val/score_min +(\S+)", out)[1]) >= 10  # its score starts there


def test_agents_recipes_and_flags_combine_in_any_order(tmp_path):
    rate = "--model.learning_rate=3e-4"
    orders = [["-c", "gt-state", "--config=paper", rate], [rate, "-c", "paper", "-c", "gt-state"]]
    for i, order in enumerate(orders):
        assert here(*small(tmp_path / str(i), 1, *order)) == 0
    found = config(tmp_path / "0")
    assert found == config(tmp_path / "1")
    assert found["model.learning_rate"] == 3e-4
    assert found["data.state_hash.class_path"].endswith("WorldState")


def test_a_shipped_name_is_kept_only_by_its_own_settings(tmp_path):
    quick = ["--trainer.max_steps=1", "--data.workers=0", "--data.step_limit=2", "-c", "paper"]
    changes = {"same": [], "other": ["--model.network.attention=false", "--model.discount=0.5"]}
    for name, flags in changes.items():
        assert here("fit", *quick, f"--trainer.default_root_dir={tmp_path / name}", *flags) == 0
    labels = [(summary(tmp_path / n)["agent"], summary(tmp_path / n)["recipe"]) for n in changes]
    assert labels == [("log", "paper"), ("log-modified", "paper-modified")]


def test_a_runs_config_repeats_it_on_a_machine_with_other_cores(tmp_path, monkeypatch):
    flags = [
        flag for flag in small(tmp_path / "first", 8) if not re.search("workers|threads", flag)
    ]
    monkeypatch.setenv("LOGA_PL_CORES", "1")
    assert here(*flags) == 0
    monkeypatch.setenv("LOGA_PL_CORES", "16")
    again = ["-c", tmp_path / "first/config.yaml", f"--trainer.default_root_dir={tmp_path / 'b'}"]
    assert here("fit", *again) == 0
    assert summary(tmp_path / "b")["hardware"] == summary(tmp_path / "first")["hardware"]
    assert_same_run(tmp_path / "first", tmp_path / "b")


def test_a_runs_config_repeats_it(trained, tmp_path):
    again = tmp_path / "again"
    assert here("fit", "-c", trained / "config.yaml", "--trainer.default_root_dir", again) == 0
    assert episodes(again) == episodes(trained)


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        (b"\xef\xbb\xbf# mine\r\nmodel:\r\n  learning_rate: 2e-4  # lower\r\n", 2e-4),
        ("model:\n  learning_rate: 2E-4\n".encode("utf-16"), 2e-4),
        (b"model.learning_rate: 0.0002", 2e-4),
        (b'{"model": {"learning_rate": 2e-4}}', 2e-4),
        (b"model:\n  # learning_rate: 0.5\n", 1e-4),
        (b"", 1e-4),
        (b"agent:\nrecipe:\n", 1e-4),
        (b"model: {class_path: loga_pl.LoGModule, init_args: {learning_rate: 2e-4}}", 2e-4),
        (b"optimizer: {class_path: Adam, init_args: {lr: 2e-4}}", 2e-4),
    ],
)
def test_config_files_as_people_save_them(tmp_path, text, rate):
    (tmp_path / "mine.yaml").write_bytes(text)
    assert here(*small(tmp_path / "run", 1, "-c", "paper", "-c", tmp_path / "mine.yaml")) == 0
    assert config(tmp_path / "run")["model.learning_rate"] == rate


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (b"model:\n\tdiscount: 1", "line 2"),
        (b"model: {discount: 1}\nmodel: {temperature: 2}", "'model' is set twice"),
        (b"- model", "'name: value'"),
        (b"# caf\xe9", "UTF-8"),
        (b"model: {learning_rat: 1}", "learning_rate"),
        (b"#" * 2**21, "1 MB"),
    ],
    ids=range(6),
)
def test_bad_config_files_name_the_cause(tmp_path, refused, text, named):
    (tmp_path / "mine.yaml").write_bytes(text)
    assert named in refused(*small(tmp_path / "run", 1, "-c", tmp_path / "mine.yaml"))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("fti", ["'fti'", "fit"]),
        ("fit --data.game zrok1", ["zrok1", "zork1"]),
        ("fit --config papr", ["papr", "paper"]),
        ("fit --data.gmae zork1", ["--data.gmae", "--data.game"]),
        ("fit --game zork1", ["--game", "--data.game"]),
        ("fit --model.network.atention false", ["atention", "attention"]),
        ("fit --data.num_envs lots", ["num_envs", "lots"]),
        ("fit --data.num_envs 0", ["data.num_envs", "not 0"]),
        ("fit --data.game_seed -3", ["game_seed", "-3"]),
        ("fit --data.replay.best_fraction 2", ["best_fraction", "not 2"]),
        ("fit --data.replay.capacity 100000000", ["capacity", "20,000,000"]),
        ("fit --data.state_hash.depth 50", ["depth", "50"]),
        ("fit --trainer.max_steps 0", ["max_steps", "not 0"]),
        ("fit --trainer.val_check_interval 0.5", ["val_check_interval"]),
        ("fit --trainer.accelerator abacus", ["abacus"]),
        ("fit --config obs-hash --model.network.attention true", ["attention", "'hash'"]),
        ("fit --config log-no-text --data.state_hash null", ["sees nothing"]),
        ("fit --config log-no-cur-room --data.state_hash.last_look false", ["both false"]),
        ("fit --ckpt_path nowhere/last.ckpt", ["nowhere/last.ckpt"]),
        ("validate --ckpt_path last", ["No checkpoint at last"]),
        ("validate", ["--ckpt_path"]),
        ("report runs more", ["'more'", "too many"]),
        ("play --ckpt best.ckpt", ["--ckpt'", "--ckpt_path"]),
    ],
)
def test_mistakes_get_a_short_error_and_leave_no_folder(
    arguments, named, refused, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    message = refused(*arguments.split())
    assert all(name in message for name in named), message
    assert not list(tmp_path.iterdir())


def test_another_logger_works_from_the_config(tmp_path):
    logger = ["--trainer.logger=CSVLogger", f"--trainer.logger.save_dir={tmp_path / 'logs'}"]
    assert here(*small(tmp_path / "run", 10, *logger)) == 0
    (table,) = tmp_path.glob("logs/**/metrics.csv")
    assert {"loss/td", "val/score"} < set(table.read_text().splitlines()[0].split(","))


@pytest.mark.parametrize("precision", ["bf16-mixed", "bf16-true", "64-true"])
def test_other_precisions_cover_acting(tmp_path, precision):
    seen = set()

    def note(module, inputs, output):
        if isinstance(module, torch.nn.Linear) and not torch.is_grad_enabled():
            seen.add(output.dtype)

    with torch.nn.modules.module.register_module_forward_hook(note):
        assert here(*small(tmp_path, 3, f"--trainer.precision={precision}")) == 0
    assert seen == {torch.float64 if precision == "64-true" else torch.bfloat16}
    assert here(*resume(tmp_path, 5, "--trainer.precision=32")) == 0


def test_an_agent_given_a_hash_loses_its_name(tmp_path):
    assert (
        here(*small(tmp_path, 1, "-c", "drrn", "--data.state_hash=loga_pl.state.WorldState")) == 0
    )
    assert summary(tmp_path)["agent"] == "drrn-modified"


def test_a_users_callback_finds_the_logger(tmp_path):
    assert here(*small(tmp_path, 10, "--trainer.callbacks=LearningRateMonitor")) == 0
    assert curves(tmp_path)["lr-Adam"][0][1] == pytest.approx(1e-3)


def test_a_dangling_link_for_the_runs_is_an_error(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("checkpoints").symlink_to("gone")
    assert here("fit", *SMALL) == 1
    assert "checkpoints" in capsys.readouterr().err
