"""Two gloo ranks, started by Lightning and by torchrun."""

import os
import re
import socket
import subprocess
import sys

import pytest
from pytorch_lightning import Callback

from loga_pl.checkpoint import read_checkpoint
from loga_pl.training.ranks import gather
from tests.programs import (
    ROOT,
    TWO_RANKS,
    assert_same_run,
    episodes,
    here,
    resume,
    run,
    small,
    start,
    summary,
)

pytestmark = pytest.mark.slow
WITH_TESTS = {"env": {**os.environ, "PYTHONPATH": str(ROOT)}}


class CompareRanks(Callback):
    def on_train_end(self, trainer, pl_module):
        own = b"".join(weight.detach().numpy().tobytes() for weight in pl_module.parameters())
        copies = gather(own)
        print(f"{len(set(copies))} set of weights on {len(copies)} ranks")


def torchrun(nodes):
    """The command that starts two ranks in all, meeting on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shape = [f"--nnodes={nodes}", f"--nproc-per-node={2 // nodes}"]
    meeting = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    return [sys.executable, "-m", "torch.distributed.run", *shape, *meeting]


def replay_sizes(folder):
    ranks = read_checkpoint(folder / "last.ckpt")["GameData"]["ranks"]
    return [len(rank["shares"][0]["replay"]["recent"]["columns"]["reward"]) for rank in ranks]


def test_two_ranks_resume_exactly(tmp_path):
    flags = [*TWO_RANKS, "--trainer.val_check_interval=10"]
    _, err = run(*small(tmp_path / "straight", 26, *flags))
    assert err == f"Run folder: {tmp_path / 'straight'}\n"
    run(*small(tmp_path / "halves", 13, *flags))
    run(*resume(tmp_path / "halves", 26))
    assert_same_run(tmp_path / "straight", tmp_path / "halves")
    assert summary(tmp_path / "halves")["env_steps"] == 26 * 4 * 2


def test_ranks_keep_equal_weights_and_play_different_episodes(tmp_path, capsys):
    """For each kind of network. One launch runs them all, since starting ranks is slow."""
    # One rank validates nothing, or one episode fewer than the other.
    agents = {"log": 7, "log-no-att": 7, "drrn": 1, "obs-hash": 7, "log-no-text": 7}
    flags = [*TWO_RANKS, "--trainer.callbacks+=tests.cli.test_ddp.CompareRanks"]
    fits = [
        small(tmp_path / agent, 20, *flags, "-c", agent, f"--data.validation.episodes={count}")
        for agent, count in agents.items()
    ]
    script = tmp_path / "fits.py"
    script.write_text(f"from loga_pl.cli.main import main\nassert not any(map(main, {fits!r}))")
    out = subprocess.check_output([*torchrun(nodes=1), script], text=True, **WITH_TESTS)
    assert out.count("1 set of weights on 2 ranks") == 2 * len(agents)
    for folder in (tmp_path / agent for agent in agents):
        rows = episodes(folder)
        played = [[(r["updates"], r["env"]) for r in rows if r["rank"] == k] for k in "01"]
        assert all(played) and played[0] != played[1]
        assert here("validate", "--ckpt_path", folder / "last.ckpt") == 0
        alone = float(re.search(r"val/score +(\S+)", capsys.readouterr().out)[1])
        assert alone == pytest.approx(summary(folder)["validation_score"], abs=1e-4)


LIST_THREADS = """
import atexit, pathlib

def note(moment):
    names = [file.read_text() for file in pathlib.Path("/proc/self/task").glob("*/comm")]
    print(f"gloo {moment}: {any('gloo' in name for name in names)}", flush=True)

atexit.register(note, "at exit")  # the first registered is the last called
from loga_pl.cli.main import main
main()
note("after fit")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Threads are listed from /proc.")
def test_gloos_threads_end_before_python_does(tmp_path):
    """One that is still freeing a tensor by then would abort a run that has succeeded."""
    script = tmp_path / "fit.py"
    script.write_text(LIST_THREADS)
    command = [*torchrun(nodes=1), script, *small(tmp_path / "run", 2, *TWO_RANKS)]
    out = subprocess.check_output(command, text=True)
    assert out.count("gloo after fit: True") == out.count("gloo at exit: False") == 2


def test_another_number_of_devices_keeps_the_experience(tmp_path, capsys):
    assert here(*small(tmp_path, 10, "--data.replay.capacity=1000")) == 0
    _, err = run(*resume(tmp_path, 15, *TWO_RANKS))
    assert "not bit-exact: devices 1 -> 2" in err
    assert replay_sizes(tmp_path) == [60, 60]
    assert here(*resume(tmp_path, 20, "--trainer.devices=1", "--trainer.strategy=auto")) == 0
    assert "not bit-exact: devices 2 -> 1" in capsys.readouterr().err
    assert replay_sizes(tmp_path) == [140]
    assert summary(tmp_path)["env_steps"] == 4 * (10 + 2 * 5 + 5)


def slurm(tasks):
    """As in a batch script, which is task 0 of its job."""
    counts = dict.fromkeys(("SLURM_NTASKS", "SLURM_NTASKS_PER_NODE"), str(tasks))
    zeros = dict.fromkeys(("SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID"), "0")
    return {"SLURM_JOB_ID": "1234", "SLURM_JOB_NAME": "job", "SLURM_NNODES": "1", **counts, **zeros}


@pytest.mark.parametrize(
    ("job", "devices"),
    [(slurm(1), 2), (slurm(8), 1), (slurm(2) | {"ENVIRONMENT": "BATCH"}, 2)],
    ids=["one task", "eight tasks", "two tasks and no srun"],
)
def test_a_slurm_job_gets_the_devices_that_it_asks_for(tmp_path, job, devices):
    out, _ = run(*small(tmp_path, 8, *TWO_RANKS * (devices == 2)), env=job)
    assert f"Training on {'2 x ' * (devices == 2)}CPU" in out
    assert summary(tmp_path)["hardware"]["devices"] == devices
    assert {int(row["rank"]) for row in episodes(tmp_path)} == set(range(devices))


def test_tasks_that_srun_starts_are_the_ranks(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    job = slurm(2) | meeting | {"ENVIRONMENT": "BATCH", "SLURM_STEP_ID": "0"}
    own = ({"SLURM_PROCID": i, "SLURM_LOCALID": i} for i in "01")
    tasks = [start(*small(tmp_path, 8, *TWO_RANKS), env=job | each) for each in own]
    assert [task.wait(300) for task in tasks] == [0, 0]
    assert summary(tmp_path)["env_steps"] == 8 * 4 * 2


def test_a_plain_trainer_that_would_use_too_few_devices_is_refused(tmp_path):
    code = "import pytorch_lightning as pl, loga_pl as lp\n"
    code += (
        "pl.Trainer(accelerator='cpu', devices=2, max_steps=1).fit(lp.LoGModule(), lp.GameData())"
    )
    job = {**os.environ, **slurm(1), "MASTER_ADDR": "127.0.0.1"}
    del job["SLURM_NTASKS_PER_NODE"]
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=job, capture_output=True)
    assert b"asked for 2 devices, and the job has 1 task" in done.stderr


def test_validating_by_the_clock_is_refused_on_several_devices(tmp_path):
    _, err = run(
        *small(tmp_path, 8, *TWO_RANKS, "--trainer.val_check_interval={seconds: 1}"), status=2
    )
    assert "val_check_interval is a number of updates" in err


def test_two_nodes_by_torchrun_on_loopback(tmp_path):
    launch = torchrun(nodes=2)
    fit = small(tmp_path, 10, "--trainer.num_nodes=2", "--trainer.strategy=ddp")
    nodes = [subprocess.Popen([*launch, f"--node-rank={i}", "-m", "loga_pl", *fit]) for i in (0, 1)]
    assert [node.wait(300) for node in nodes] == [0, 0]
    assert summary(tmp_path)["env_steps"] == 10 * 4 * 2
    assert {row["rank"] for row in episodes(tmp_path)} == {"0", "1"}
