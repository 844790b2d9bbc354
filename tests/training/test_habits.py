"""Other things that Lightning's users do."""

import random
from datetime import timedelta

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import (
    GradientAccumulationScheduler,
    LambdaCallback,
    WeightAveraging,
)
from pytorch_lightning.tuner import Tuner

from loga_pl import Agent, LoGModule, RunFolder, from_config
from loga_pl.errors import UserError
from loga_pl.networks import DRRN
from tests.programs import summary
from tests.training.test_trainer import QUIET, assert_same_weights, fit, small_data, small_model

pytestmark = pytest.mark.usefixtures("in_tmp_path")


class Noisy(LoGModule):
    def training_step(self, batch, batch_idx):
        outputs = super().training_step(batch, batch_idx)
        self.log("mine", 1.0, on_step=False, on_epoch=True)
        return outputs | {"loss": outputs["loss"] * np.random.rand() * random.random()}


def test_a_rate_from_numpy_and_draws_from_the_global_generators_resume_exactly():
    def run(steps, start=None):
        pl.seed_everything(0)
        model = small_model(Noisy, learning_rate=np.logspace(-4, -3, 2)[1])
        return fit(steps, model, ckpt_path=start)

    run(5).save_checkpoint("mine.ckpt")
    assert_same_weights(run(9), run(9, "mine.ckpt"))


def test_a_setting_changed_before_fit_is_used_and_recorded():
    model = small_model()
    model.discount, model.hparams.learning_rate, model.network = 0.5, 0.05, DRRN(2, size=8)
    trainer = fit(2, model, callbacks=[RunFolder("run")])
    assert trainer.optimizers[0].param_groups[0]["lr"] == 0.05
    loaded = Agent("run/last.ckpt").module
    assert (loaded.discount, loaded.learning_rate, loaded.network.size) == (0.5, 0.05, 8)
    assert trainer.validate(datamodule=small_data(), ckpt_path="best")
    data = small_data()
    data.hparams.batch_size = 2
    with pytest.raises(UserError, match="Build another"):
        fit(2, data=data)


def test_the_tuner_finds_a_rate_that_the_run_then_records():
    model, data, trainer = small_model(), small_data(), pl.Trainer(max_steps=3, **QUIET)
    rate = Tuner(trainer).lr_find(model, datamodule=data, num_training=20, max_lr=0.1).suggestion()
    trainer.fit(model, data)
    trainer.save_checkpoint("mine.ckpt")
    assert LoGModule.load_from_checkpoint("mine.ckpt").learning_rate == pytest.approx(rate)
    assert_same_weights(trainer, fit(3, small_model(learning_rate=rate)))


class Scored(LoGModule):
    def validation_step(self, *arguments):
        self.scored = self.network.output.weight.clone()
        return super().validation_step(*arguments)


def test_the_best_checkpoint_has_the_averaged_weights_that_were_scored(tmp_path):
    def check(trainer, module):
        best = torch.load("run/best.ckpt")["state_dict"]["network.output.weight"]
        assert best.equal(module.scored) and not best.equal(module.network.output.weight)

    watch = LambdaCallback(on_train_epoch_end=lambda t, m: t.current_epoch or check(t, m))
    fit(7, small_model(Scored), callbacks=[RunFolder("run"), WeightAveraging(), watch])
    assert summary(tmp_path / "run")["agent"] == "log-modified"


def test_validating_on_other_data_leaves_the_run_to_be_saved():
    trainer = fit(8)
    trainer.validate(trainer.lightning_module, small_data(step_limit=3))
    trainer.save_checkpoint("mine.ckpt")
    assert_same_weights(fit(10), fit(10, ckpt_path="mine.ckpt"))


class Headed(LoGModule):
    def __init__(self, head: torch.nn.Module = None, table=None, **kwargs):
        super().__init__(**kwargs)
        self.head = head


def test_an_argument_that_cannot_be_saved_is_named_and_can_be_given_again():
    given = {"head": torch.nn.Linear(2, 3), "table": np.arange(3)}
    with pytest.warns(UserWarning, match="cannot hold model.head"):
        fit(1, small_model(Headed, **given)).save_checkpoint("mine.ckpt")
    with pytest.raises(UserError, match="table could not be saved"):
        Headed.load_from_checkpoint("mine.ckpt", head=torch.nn.Linear(2, 3))
    loaded = Headed.load_from_checkpoint("mine.ckpt", head=torch.nn.Linear(2, 3), table=None)
    assert loaded.head.weight.equal(given["head"].weight)


@pytest.mark.parametrize(
    "how", [{"accumulate_grad_batches": 2}, {"callbacks": GradientAccumulationScheduler({0: 2})}]
)
def test_accumulating_gradients_is_refused_however_it_is_asked_for(how):
    with pytest.raises(UserError, match="batch_size"):
        fit(2, **how)


def test_validating_by_the_clock_works_on_one_device():
    trainer = fit(3, val_check_interval=timedelta(microseconds=1))
    assert list(trainer.datamodule.recorder.history.validations) == [1, 2, 3]


@pytest.mark.slow
def test_under_ddp_spawn_a_callback_saves_and_the_caller_is_told_that_it_cannot():
    trainer = fit(2, strategy="ddp_spawn", devices=2, callbacks=[RunFolder("run")])
    with pytest.raises(UserError, match="ddp_spawn"):
        trainer.save_checkpoint("mine.ckpt")
    found = [
        each.state_dict() for each in (trainer.lightning_module, Agent("run/last.ckpt").module)
    ]
    torch.testing.assert_close(*found, rtol=0, atol=0)


def test_configs_may_name_a_game_by_number_and_arguments_beside_their_class(suite, tmp_path):
    hashes = "{class_path: loga_pl.state.LocationGraph, depth: 2}"
    (tmp_path / "mine.yaml").write_text(f"data: {{game: 905, state_hash: {hashes}}}")
    _, data = from_config("mine.yaml", data={"updates_per_epoch": 20})
    assert (data.stories[0].name, data.env_settings["state_hash"].depth) == ("905", 2)
    assert data.hparams.updates_per_epoch == 20
