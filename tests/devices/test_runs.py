"""Whole runs on the pretend device, and what each of their steps asks of it."""

from collections import Counter

import pytest
import torch
from pytorch_lightning.callbacks import LambdaCallback

from loga_pl.algorithms import q_learning
from loga_pl.checkpoint import KEY, read_checkpoint
from loga_pl.cli.fit import FitCLI
from tests.cli.test_frontier import FRONTIER
from tests.devices.pretend import DEVICE
from tests.programs import assert_same_run, here, resume, small, small_baseline
from tests.test_docs import FILES

# Tensors of a subclass cannot be viewed in inference mode if they were made outside it.
NO_INFERENCE_MODE = "--trainer.inference_mode=false"
SLOW_AGENTS = ["log", "log-no-att", "log-no-invdy", "drrn", "obs-hash"]


def fit_resume_and_validate(folder, *flags, steps=8):
    assert here(*small(folder, steps // 2, NO_INFERENCE_MODE, *flags)) == 0
    assert here(*resume(folder, steps)) == 0
    assert here("validate", f"--ckpt_path={folder}/last.ckpt", NO_INFERENCE_MODE) == 0
    assert read_checkpoint(folder / "last.ckpt")[KEY]["accelerator"] == DEVICE.type


@pytest.mark.parametrize(
    "agent", ["log-no-text", *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_AGENTS)]
)
def test_each_kind_of_network_fits_resumes_exactly_and_validates(device, tmp_path, agent):
    fit_resume_and_validate(tmp_path / "halves", "-c", agent)
    assert here(*small(tmp_path / "straight", 8, NO_INFERENCE_MODE, "-c", agent)) == 0
    assert_same_run(tmp_path / "straight", tmp_path / "halves")


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["mprc-dqn", "kg-a2c"])
def test_a_baseline_fits_resumes_exactly_and_validates(device, tmp_path, agent):
    flags = [NO_INFERENCE_MODE, "--config=paper", "--data.validation.episodes=1"]
    flags += ["--data.step_limit=2", "--data.num_envs=2", "--trainer.limit_val_batches=0"]
    flags += {"mprc-dqn": ["--model.network.most_tokens=9"], "kg-a2c": ["--data.invalid_limit=3"]}[
        agent
    ]
    halves, straight = tmp_path / "halves", tmp_path / "straight"
    assert here(*small_baseline(agent, halves, 2, *flags)) == 0
    assert here(*resume(halves, 5)) == 0
    assert here("validate", f"--ckpt_path={halves}/last.ckpt", NO_INFERENCE_MODE) == 0
    assert here(*small_baseline(agent, straight, 5, *flags)) == 0
    assert read_checkpoint(halves / "last.ckpt")[KEY]["accelerator"] == DEVICE.type
    assert_same_run(straight, halves)


@pytest.mark.slow
def test_the_frontier_and_its_final_imitation(device, tmp_path, monkeypatch):
    learn, taught = q_learning.learn_by_heart, []

    def watched(network, examples, learning_rate, most_norm):
        before = network.output.weight.cpu()
        learn(network, examples, 0.02, most_norm)
        taught.append(not torch.equal(before, network.output.weight.cpu()))

    monkeypatch.setattr(q_learning, "learn_by_heart", watched)
    fit_resume_and_validate(tmp_path, *FRONTIER, steps=20)
    assert any(taught)


@pytest.mark.slow
def test_the_double_q_example(device, tmp_path, monkeypatch):
    (tmp_path / "double_q.py").write_text(FILES["double_q.py"])
    monkeypatch.syspath_prepend(tmp_path)
    fit_resume_and_validate(tmp_path / "run", "--model=double_q.DoubleQ", "--model.sync_every=3")


def test_what_a_step_of_the_default_run_asks_of_the_device(device, tmp_path, in_tmp_path):
    """Acting and an update. The optimizer's own step, which CUDA fuses, is left out."""
    flags = ["--trainer.max_steps=5", "--trainer.limit_val_batches=0", "--trainer.accelerator=cpu"]
    flags += ["--data.workers=0", "--data.threads=1", f"--trainer.default_root_dir={tmp_path}"]
    cli, steps = FitCLI([*flags, NO_INFERENCE_MODE, "--optimizer=SGD"]), []
    optimizer = Counter(ops=len(list(cli.model.parameters())))  # one for each weight

    def count(*_):
        steps.append(device.counts - optimizer)
        device.counts.clear()

    cli.trainer.callbacks.append(LambdaCallback(on_train_batch_end=count))
    cli.trainer.fit(cli.model, datamodule=cli.datamodule)
    assert cli.datamodule.experience.stream.replay.settings.priority_exponent  # errors come back
    for step in steps[1:]:  # the first includes moving the weights
        assert step["copies"] <= 4 and step["waits"] <= 1 and 0 < step["ops"] <= 259, step
