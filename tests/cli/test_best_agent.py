"""However a frontier run ends, it leaves the best agent that it can."""

import re
import signal

import pytest
from pytorch_lightning import Callback

from loga_pl.checkpoint import KEY, read_checkpoint
from tests.programs import assert_same_run, episodes, here, resume, stop_at, summary

QUICK = ["fit", "-c", "frontier", "--data.workers=0", "--data.threads=1"]
QUICK += ["--model.network.size=32", "--data.step_limit=30", "--data.validation.episodes=1"]


@pytest.fixture
def score(capsys):
    def of(checkpoint):
        assert here("validate", "--ckpt_path", checkpoint) == 0
        return float(re.findall(r"val/score +(\S+)", capsys.readouterr().out)[-1])

    return of


@pytest.mark.parametrize(
    "game", ["tidemill", *(pytest.param(g, marks=pytest.mark.slow) for g in ("zork1", "detective"))]
)
def test_a_budget_that_ends_before_any_imitation_leaves_the_best_episode_learned(
    tmp_path, score, game, request
):
    if game != "tidemill":
        request.getfixturevalue("suite")
    flags = [f"--data.game={game}", f"--trainer.default_root_dir={tmp_path}"]
    assert here(*QUICK, *flags, "--trainer.max_steps=26") == 0
    record = summary(tmp_path)
    best = max(int(row["score"]) for row in episodes(tmp_path))  # `max_score` ignores a later death
    assert record["validation_score"] >= best > 10
    assert score(tmp_path / "best.ckpt") == score(tmp_path / "last.ckpt") >= best
    assert record["env_steps"] <= record["protocol"]["env_steps"] == 26 * 128


def test_so_does_a_stop_short_of_the_budget_and_the_run_still_resumes_exactly(tmp_path, score):
    def fit(name, *more):
        folder = f"--trainer.default_root_dir={tmp_path / name}"
        assert here(*QUICK, "--trainer.max_steps=12", "--data.frontier.pace=8", folder, *more) == 0
        return tmp_path / name

    stopped = fit("stopped", stop_at(8))
    assert score(stopped / "best.ckpt") >= summary(stopped)["max_score"] > 10
    assert here(*resume(stopped, 12)) == 0
    assert_same_run(stopped, straight := fit("straight"))
    assert summary(stopped)["env_steps"] == summary(straight)["env_steps"]


class SpoilAndSignal(Callback):
    """Once a second demonstration has come, the network is made to forget the first."""

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        if batch.replaces_demonstration:
            module.network.output.weight.data.zero_()
            signal.raise_signal(signal.SIGTERM)


def test_a_signal_between_two_demonstrations_keeps_the_agent_that_knew_the_first(tmp_path, score):
    flags = ["--data.frontier.pace=1", "--data.frontier.lesson_every=60", "--data.step_limit=12"]
    flags += [f"--trainer.callbacks={__name__}.SpoilAndSignal", "--trainer.max_steps=1000"]
    with pytest.raises(SystemExit, match="143"):
        here(*QUICK, *flags, f"--trainer.default_root_dir={tmp_path}")
    best = read_checkpoint(tmp_path / "best.ckpt")
    assert best["global_step"] == summary(tmp_path)["updates"] - 1
    assert score(tmp_path / "best.ckpt") == best[KEY]["score"] > score(tmp_path / "last.ckpt")
