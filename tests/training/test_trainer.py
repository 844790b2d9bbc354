"""A plain `Trainer`, as a Lightning user would drive it."""

import csv
import subprocess
import sys

import pytest
import pytorch_lightning as pl
import torch
import yaml
from pytorch_lightning.callbacks import EarlyStopping, LambdaCallback, ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger
from pytorch_lightning.plugins import AsyncCheckpointIO

from loga_pl import Agent, GameData, LoGModule, RunFolder, from_config
from loga_pl.config_files import flatten, read_config
from loga_pl.errors import UserError
from loga_pl.networks import DRRN
from loga_pl.state import LocationGraph
from tests.programs import assert_same_run, here, summary, weights

pytestmark = [
    pytest.mark.usefixtures("in_tmp_path"),
    pytest.mark.filterwarnings("ignore:.*LeafSpec"),
]
QUIET = {"enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
DATA = {"num_envs": 4, "batch_size": 8, "step_limit": 7, "workers": 0, "threads": 1}
DATA |= {"replay": {"capacity": 60}, "validation": {"episodes": 3}}


def small_model(kind=LoGModule, **settings):
    torch.manual_seed(0)
    return kind(network=DRRN(2, size=16), **settings)


def small_data(**settings):
    return GameData(**DATA | {"updates_per_epoch": 6} | settings)


def fit(steps, model=None, data=None, ckpt_path=None, **settings):
    trainer = pl.Trainer(max_steps=steps, **QUIET | settings)
    trainer.fit(model or small_model(), data or small_data(), ckpt_path=ckpt_path)
    return trainer


def assert_same_weights(one, other):
    found = [trainer.lightning_module.state_dict() for trainer in (one, other)]
    torch.testing.assert_close(*found, rtol=0, atol=0)


def rows(logger):
    with open(f"{logger.log_dir}/metrics.csv") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def test_the_defaults_train_what_the_command_line_does(tmp_path):
    assert here("fit", "--trainer.max_steps=8", "--trainer.default_root_dir=cli") == 0
    torch.manual_seed(123)  # with no seed_everything, the seed is still 0
    trainer = pl.Trainer(max_steps=8, callbacks=[RunFolder("mine")])
    trainer.fit(LoGModule(), GameData())
    mine, cli = tmp_path / "mine", tmp_path / "cli"
    torch.testing.assert_close(weights(mine), weights(cli), rtol=0, atol=0)
    costs = {"seconds": 0, "peak_memory_mib": 0}
    assert summary(mine) | costs == summary(cli) | costs
    assert 100 < summary(cli)["peak_memory_mib"] < 10_000
    assert (summary(mine)["agent"], summary(mine)["recipe"]) == ("log", "default")
    settings = flatten(yaml.safe_load((mine / "config.yaml").read_text()))
    shipped = flatten(read_config("log")) | flatten(read_config("default"))
    assert {name: settings[name] for name in shipped} == shipped | {"trainer.max_steps": 8}


def test_from_config_and_its_seed_are_the_command_lines(tmp_path):
    (tmp_path / "mine.yaml").write_text("trainer: {gradient_clip_val: 0.01}\nagent: mine")
    settings = {"data": DATA, "model": {"network": {"init_args": {"size": 16}}}}
    configs = ["drrn", "paper", tmp_path / "mine.yaml"]
    fit(9, *from_config(*configs, seed_everything=3, **settings), callbacks=[RunFolder("mine")])
    flags = [f"--config={name}" for name in (*configs, settings)]
    flags += ["--seed_everything=3", "--trainer.max_steps=9"]
    assert here("fit", *flags, "--trainer.default_root_dir=cli") == 0
    assert_same_run(tmp_path / "mine", tmp_path / "cli")
    assert (summary(tmp_path / "mine")["agent"], summary(tmp_path / "mine")["seed"]) == ("mine", 3)
    fit(9, *from_config(tmp_path / "mine/config.yaml"), callbacks=[RunFolder("again")])
    assert_same_run(tmp_path / "mine", tmp_path / "again")


def test_seed_everything_decides_the_weights_and_the_play():
    def first(seed):
        pl.seed_everything(seed)
        return LoGModule().network.output.bias.item(), GameData().seed

    assert first(1) == first(1) != first(2) and first(2)[1] == 2


def test_callbacks_and_loggers_get_every_figure_and_the_hyperparameters():
    logger, seen = CSVLogger("logs"), {}
    watch = LambdaCallback(on_train_epoch_end=lambda t, _: seen.update(t.callback_metrics))
    trainer = fit(14, logger=logger, log_every_n_steps=5, callbacks=[watch])
    table = rows(logger)
    assert [int(row["step"]) for row in table if row["loss/td"]] == [5, 10, 14]
    assert [int(row["step"]) for row in table if row["val/score"]] == [6, 12, 14]
    assert set(table[0]) - {"step"} == set(seen) > {"train/final_score", "speed/updates_per_second"}
    last = [row for row in table if row["train/final_score"]][-1]["train/final_score"]
    assert float(last) == pytest.approx(trainer.callback_metrics["train/final_score"].item())
    with open(f"{logger.log_dir}/hparams.yaml") as file:  # noqa: PTH123
        shown = flatten(yaml.safe_load(file))
    assert (shown["game"], shown["discount"], shown["network.size"]) == ("tidemill", 0.95, 16)


def test_early_stopping_works_even_before_an_episode_ends(tmp_path):
    stop = EarlyStopping("train/final_score", mode="max", patience=2, min_delta=1000)
    data = small_data(updates_per_epoch=1, step_limit=50)
    trainer = fit(100, data=data, callbacks=[stop, RunFolder("run")], log_every_n_steps=1)
    assert trainer.global_step == 3
    record = summary(tmp_path / "run")
    assert (record["ended"], record["finished"]) == ("early_stopping", False)
    assert record["validation_score"] is not None


def test_model_checkpoint_keeps_the_best_and_validate_repeats_its_score():
    keep = ModelCheckpoint("kept", monitor="val/score", mode="max", save_weights_only=True)
    trainer = fit(20, callbacks=[keep])
    best = max(
        each["val/score"] for each in trainer.datamodule.recorder.history.validations.values()
    )
    assert keep.best_model_score.item() == pytest.approx(best)
    model = LoGModule.load_from_checkpoint(keep.best_model_path)
    data = GameData.load_from_checkpoint(keep.best_model_path)
    (found,) = pl.Trainer(**QUIET).validate(model, data)
    assert found["val/score"] == pytest.approx(best) and found["val/episodes"] == 3
    assert trainer.validate(datamodule=small_data(), ckpt_path="best") == [found]
    assert "GameData" not in torch.load(keep.best_model_path)


class Trace(pl.Callback):
    """Where the loops say they are, at each update, validation and end of an epoch."""

    def __init__(self):
        self.events = []

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        self.events.append((trainer.global_step, trainer.current_epoch, batch_idx))
        module.log("mine", float(trainer.global_step))

    def on_validation_end(self, trainer, module):
        if not trainer.sanity_checking:
            self.events.append((trainer.global_step, "validation"))

    def on_train_epoch_end(self, trainer, module):
        self.events.append((trainer.global_step, "epoch"))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"val_check_interval": 4},
        {"val_check_interval": 4, "check_val_every_n_epoch": None, "limit_train_batches": 5},
    ],
)
def test_a_resume_from_any_step_is_the_run_that_never_stopped(settings):
    def run(name, start=None, every_step=False):
        trace, logger = Trace(), CSVLogger(name)
        saver = ModelCheckpoint("steps", "{step}", save_top_k=-every_step, every_n_train_steps=1)
        more = {"callbacks": [trace, saver], "logger": logger, "log_every_n_steps": 1}
        return fit(15, ckpt_path=start, **settings, **more), trace.events, rows(logger)

    straight, events, table = run("straight", every_step=True)
    for step in (4, 5, 6, 7):
        resumed, later, logged = run(f"from{step}", f"steps/step={step}.ckpt")
        assert_same_weights(straight, resumed)
        assert resumed.datamodule.recorder.history.episodes
        for name in ("episodes", "validations"):
            ours, theirs = (vars(t.datamodule.recorder.history)[name] for t in (resumed, straight))
            assert ours == theirs
        assert later == events[[event[0] for event in events].index(step) + 1 :]
        mine = [[(r["step"], r["mine"]) for r in each if r["mine"]] for each in (table, logged)]
        assert mine[1] == mine[0][step:]


def test_a_checkpoint_saved_after_fit_and_validate_resumes_exactly():
    model, data = small_model(), small_data(workers=1)
    trainer = fit(8, model, data)
    trainer.validate(model, data)
    trainer.save_checkpoint("mine.ckpt")
    straight = fit(15)
    pl.seed_everything(77)  # a resume has the run's own seed
    assert_same_weights(straight, fit(15, ckpt_path="mine.ckpt"))
    assert here("fit", "--ckpt_path=mine.ckpt", "--trainer.max_steps=15") == 0
    found = Agent("last.ckpt").module.state_dict()
    torch.testing.assert_close(found, straight.lightning_module.state_dict(), rtol=0, atol=0)


def test_the_same_trainer_goes_on_and_the_same_data_starts_afresh_for_another(tmp_path):
    model, data = small_model(), small_data()
    trainer = pl.Trainer(max_epochs=1, callbacks=[RunFolder("run")], **QUIET)
    trainer.fit(model, data)
    trainer.fit_loop.max_epochs = 2
    trainer.fit(model, data)
    assert summary(tmp_path / "run")["updates"] == 12 and summary(tmp_path / "run")["finished"]
    assert data.experience.stream.replay.parts[0].recent.next_id == 12 * 4
    fit(9, data=data, callbacks=[RunFolder("reused")])
    fit(9, callbacks=[RunFolder("new")])
    assert_same_run(tmp_path / "reused", tmp_path / "new")


class OwnOptimizer(LoGModule):
    def __init__(self, momentum: float = 0.9, **kwargs):
        super().__init__(**kwargs)
        self.save_hyperparameters()

    def configure_optimizers(self):
        optimizer = torch.optim.SGD(self.parameters(), 0.05, self.hparams.momentum)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)]


def test_a_subclasss_own_optimizer_and_schedule_survive_a_resume():
    fit(8, small_model(OwnOptimizer, momentum=0.5)).save_checkpoint("mine.ckpt")
    model = LoGModule.load_from_checkpoint("mine.ckpt")
    assert type(model) is OwnOptimizer and model.hparams.momentum == 0.5
    resumed = fit(20, model, ckpt_path="mine.ckpt")
    assert resumed.optimizers[0].param_groups[0]["lr"] == pytest.approx(0.05 / 2**3)
    assert_same_weights(resumed, fit(20, small_model(OwnOptimizer, momentum=0.5)))


@pytest.mark.parametrize("saved", ["at the step", "at the epoch's end"])
def test_a_plateau_scheduler_misses_no_epoch_in_a_resume(saved):
    watch = {"monitor": "train/env_steps", "patience": 0, "factor": 0.5}  # which never falls
    plateau = {"class_path": "pytorch_lightning.cli.ReduceLROnPlateau", "init_args": watch}
    when = {"every_n_train_steps": 6} if saved == "at the step" else {}
    saver = ModelCheckpoint("steps", "{step}", save_top_k=-1, **when)
    straight = fit(20, small_model(lr_scheduler=plateau), callbacks=[saver])
    resumed = fit(20, small_model(lr_scheduler=plateau), ckpt_path="steps/step=12.ckpt")
    assert resumed.optimizers[0].param_groups[0]["lr"] == pytest.approx(1e-3 / 4)
    assert_same_weights(straight, resumed)


def test_loading_takes_changes_and_keeps_the_parts_that_were_passed():
    torch.manual_seed(0)
    model = LoGModule(DRRN(1, "gru", False, size=16), 0.5)
    data = small_data(state_hash=LocationGraph(2, last_look=False))
    fit(2, model, data, plugins=[AsyncCheckpointIO()]).save_checkpoint("mine.ckpt")
    data.trainer.strategy.teardown()  # waits for the write
    loaded = LoGModule.load_from_checkpoint("mine.ckpt", temperature=2.0)
    assert (loaded.discount, loaded.temperature, loaded.network.attention) == (0.5, 2, None)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)
    agent = Agent("mine.ckpt")
    assert agent.state_hash.depth == 2 and agent.act(*agent.make_env().reset()) == "north"


@pytest.mark.parametrize(
    ("model", "data", "named"),
    [
        ({}, {"step_limit": 9}, "data.step_limit"),
        ({}, {"seed": 4}, "seed_everything"),
        ({}, {"frontier": {"pace": 2}}, "data.frontier"),
        ({}, {"state_hash": None}, "hash_count"),
        ({"optimizer": {"class_path": "torch.optim.SGD"}}, {}, "optimizer.class_path"),
    ],
)
def test_a_resume_with_other_parts_is_refused_by_name(model, data, named):
    fit(1).save_checkpoint("mine.ckpt")
    with pytest.raises(UserError, match=named):
        fit(2, small_model(**model), small_data(**data), "mine.ckpt")


def test_fast_dev_run_makes_one_update_and_writes_nothing(tmp_path):
    trainer = fit(-1, fast_dev_run=True, callbacks=[RunFolder("run")])
    assert trainer.global_step == 1 and "val/score" in trainer.callback_metrics
    assert here("fit", "--trainer.fast_dev_run=true", "--data.step_limit=5") == 0
    assert not list(tmp_path.iterdir())


SCRIPT = """
import os, signal
import pytorch_lightning as pl
import loga_pl
from loga_pl.state import StateHash

print("the script runs")

class Score(StateHash):
    size = 2
    def update(self, view):
        return view.score, 0

class Mine(loga_pl.LoGModule):
    def on_train_batch_start(self, batch, batch_idx):
        if self.global_step == 2:
            os.kill(os.getpid(), signal.SIGTERM)

trainer = pl.Trainer(max_steps=9, callbacks=[loga_pl.StopOnSignal()], accelerator="cpu")
try:
    trainer.fit(Mine(), loga_pl.GameData(state_hash=Score(), workers=1, threads=1))
except SystemExit as exit:
    agent = loga_pl.Agent("stopped-at-3.ckpt")
    print(exit.code, type(agent.module).__name__, agent.act(*agent.make_env().reset()))
"""


def test_a_script_with_its_own_classes_needs_no_guard_and_stops_on_a_signal(tmp_path, refused):
    (tmp_path / "script.py").write_text(SCRIPT)
    out = subprocess.check_output([sys.executable, "script.py"], text=True)
    assert out.count("the script runs") == 1 and out.endswith("143 Mine north\n")
    assert "PYTHONPATH" in refused("validate", "--ckpt_path=stopped-at-3.ckpt")
