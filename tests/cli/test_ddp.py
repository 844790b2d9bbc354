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
    summary,
)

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
    return [len(rank["replay"]["recent"]["columns"]["reward"]) for rank in ranks]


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


def test_two_nodes_by_torchrun_on_loopback(tmp_path):
    launch = torchrun(nodes=2)
    fit = small(tmp_path, 10, "--trainer.num_nodes=2", "--trainer.strategy=ddp")
    nodes = [subprocess.Popen([*launch, f"--node-rank={i}", "-m", "loga_pl", *fit]) for i in (0, 1)]
    assert [node.wait(300) for node in nodes] == [0, 0]
    assert summary(tmp_path)["env_steps"] == 10 * 4 * 2
    assert {row["rank"] for row in episodes(tmp_path)} == {"0", "1"}
