"""Signals and crashes, in real processes."""

import os
import signal
import subprocess
import sys

import pytest

from loga_pl.checkpoint import KEY, read_checkpoint
from tests.programs import (
    ROOT,
    SMALL,
    TWO_RANKS,
    assert_same_run,
    curves,
    episodes,
    here,
    resume,
    session,
    small,
    start,
    summary,
    wait_for,
)

FOR_EVER = 10**7


@pytest.fixture
def training(tmp_path):
    """Starts an endless run with a worker, and returns once it has played an episode."""
    started = []

    def begin(*flags, **options):
        process = start(*small(tmp_path / "run", FOR_EVER, "--data.workers=1", *flags), **options)
        started.append(process)
        wait_for(lambda: episodes(tmp_path / "run"), process)
        return process

    yield begin
    for process in started:
        for pid in session(process):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    "number",
    [
        signal.SIGINT,
        *(
            pytest.param(number, marks=pytest.mark.slow)
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
        ),
    ],
)
def test_a_signal_saves_says_how_to_resume_and_loses_nothing(training, tmp_path, number):
    process, folder = training(), tmp_path / "run"
    os.killpg(process.pid, number)  # as a terminal or Slurm does: to the workers too
    _, err = process.communicate(timeout=120)
    assert process.returncode == 128 + number
    assert f"loga-pl fit --ckpt_path {folder}/last.ckpt" in err and "Traceback" not in err
    wait_for(lambda: not session(process))
    assert not summary(folder)["finished"] and summary(folder)["ended"] is None
    best = read_checkpoint(folder / "best.ckpt")
    assert best["global_step"] == summary(folder)["updates"] and best[KEY]["score"] >= 0
    steps = summary(folder)["updates"] + 5
    assert here(*resume(folder, steps, "--data.workers=0")) == 0
    assert here(*small(tmp_path / "straight", steps)) == 0
    assert_same_run(folder, tmp_path / "straight")


@pytest.mark.slow
def test_a_signal_cuts_a_validation_short_and_the_resume_makes_it_up(training, tmp_path):
    long = ["--trainer.val_check_interval=10", "--data.validation.episodes=100000"]
    process, folder = training(*long), tmp_path / "run"
    wait_for(lambda: int(episodes(folder)[-1]["updates"]) > 5, process)
    process.terminate()
    process.communicate(timeout=120)
    assert summary(folder)["updates"] == 10 and "val/score" not in curves(folder)
    assert here(*resume(folder, 12, "--data.validation.episodes=2")) == 0
    assert [step for step, _ in curves(folder)["val/score"]] == [10, 12]


@pytest.mark.slow
def test_under_nohup_a_closed_terminal_stops_nothing(training, tmp_path):
    process = training(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    os.killpg(process.pid, signal.SIGHUP)
    played = len(episodes(tmp_path / "run"))
    wait_for(lambda: len(episodes(tmp_path / "run")) > played + 30, process)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["fit", "sweep"])
def test_a_run_outlives_its_closed_output(tmp_path, command):
    folder = tmp_path / "tidemill-log-seed0"
    grid = ["sweep", f"--out={tmp_path}", *SMALL, "--trainer.max_steps=5"]
    process = start(*(small(folder, 5) if command == "fit" else grid))
    process.stdout.close()
    process.stderr.close()
    assert process.wait(300) == 0 and summary(folder)["finished"]


@pytest.mark.slow
def test_a_killed_actor_is_replaced(training, tmp_path):
    process, folder = training(), tmp_path / "run"
    (actor,) = (pid for pid, command in session(process).items() if "envs.worker" in command)
    os.kill(actor, signal.SIGKILL)
    played = len(episodes(folder))
    wait_for(lambda: len(episodes(folder)) > played + 30, process)
    process.terminate()
    assert "being replaced" in process.communicate(timeout=120)[1]
    assert curves(folder)["faults/actors_replaced"][-1][1] == 1


@pytest.mark.slow
def test_no_rank_or_actor_outlives_kill_9(training, tmp_path):
    process = training(*TWO_RANKS)
    assert len(session(process)) >= 4
    process.kill()
    wait_for(lambda: not session(process))
    assert read_checkpoint(tmp_path / "run/best.ckpt")["state_dict"]


@pytest.mark.slow
def test_a_signal_to_one_rank_stops_both(training, tmp_path):
    process = training(*TWO_RANKS)
    (other,) = (
        pid for pid, line in session(process).items() if " fit " in line and pid != process.pid
    )
    os.kill(other, signal.SIGTERM)
    _, err = process.communicate(timeout=120)
    assert process.returncode == 128 + signal.SIGTERM
    assert err.count("Resume with") == 1 and "Traceback" not in err
    assert summary(tmp_path / "run")["updates"] >= int(episodes(tmp_path / "run")[-1]["updates"])
    wait_for(lambda: not session(process))


@pytest.mark.slow
def test_a_short_soak():
    command = [sys.executable, "-m", "benchmarks.soak", "--kills=3"]
    assert "identical" in subprocess.check_output(command, cwd=ROOT, text=True)
