"""Drive the real command line, in this process or as a user would."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import torch
from pytorch_lightning import Callback
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from loga_pl.checkpoint import read_checkpoint
from loga_pl.cli.main import main
from loga_pl.processes import STOP_SIGNALS

ROOT = Path(__file__).parent.parent
PROGRAM = [sys.executable, "-m", "loga_pl"]
SMALL = [
    *("--model.network.size=16", "--data.num_envs=4", "--data.batch_size=8", "--data.threads=1"),
    *("--data.step_limit=7", "--data.replay.capacity=60", "--data.validation.episodes=3"),
    *("--data.workers=0", "--trainer.log_every_n_steps=5", "--trainer.accelerator=cpu"),
]
TWO_RANKS = ["--trainer.devices=2", "--trainer.strategy=ddp"]


class StopAt(Callback):
    """Ends a run short of its budget, as a time limit would."""

    def __init__(self, updates: list[int]):
        self.updates = updates

    def on_train_batch_end(self, trainer, *_):
        trainer.should_stop |= trainer.global_step in self.updates


def stop_at(*updates):
    spec = {"class_path": "tests.programs.StopAt", "init_args": {"updates": updates}}
    return f"--trainer.callbacks={json.dumps(spec)}"


def here(*arguments):
    """The exit status of `loga-pl`, run in this process to save importing torch again."""
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    environment = dict(os.environ)
    try:
        return main([str(argument) for argument in arguments])
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        os.environ.clear()
        os.environ.update(environment)


def small(folder, steps, *more):
    return [
        "fit",
        *SMALL,
        f"--trainer.default_root_dir={folder}",
        f"--trainer.max_steps={steps}",
        *more,
    ]


def small_baseline(agent, folder, steps, *more):
    """The same for `mprc-dqn`, or for `kg-a2c`, which has no replay."""
    flags, own = small(folder, steps, f"--config={agent}"), "--model.td_target.copy_every=4"
    if agent == "kg-a2c":
        flags = [flag for flag in flags if "replay" not in flag and "batch_size" not in flag]
        own = "--data.rollout_steps=3"
    return [*flags, own, *more]


def resume(folder, steps, *more):
    return ["fit", f"--ckpt_path={folder}/last.ckpt", f"--trainer.max_steps={steps}", *more]


def start(*arguments, **options):
    """`loga-pl` as the leader of a new session, by which all that it starts can be found."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*PROGRAM, *map(str, arguments)]
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **options.pop("env", {})}
    return subprocess.Popen(command, start_new_session=True, env=environment, **pipes | options)


def run(*arguments, status=0, **options):
    process = start(*arguments, **options)
    out, err = process.communicate(timeout=600)
    assert process.returncode == status, err
    return out, err


def wait_for(condition, process=None):
    deadline = time.monotonic() + 300
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline, "waited five minutes"
        time.sleep(0.05)


def session(process):
    """The command line of each live process in this one's session, by pid."""
    columns = ["ps", "-A", "-ww", "-o", "pid=,sess=,stat=,args="]
    rows = (
        line.split(None, 3) for line in subprocess.check_output(columns, text=True).splitlines()
    )
    return {int(r[0]): r[3] for r in rows if int(r[1]) == process.pid and not r[2].startswith("Z")}


def episodes(folder):
    if not (folder / "episodes.csv").exists():
        return []
    with (folder / "episodes.csv").open() as file:
        return list(csv.DictReader(file))


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def curves(folder):
    """Every scalar that TensorBoard was given, by tag, as (step, value) in order of step."""
    found = {}
    for file in folder.glob("events.out.*"):
        for event in LegacyEventFileLoader(str(file)).Load():
            for value in (each for each in event.summary.value if "_hparams_" not in each.tag):
                text = value.tensor.string_val
                point = (event.step, text[0].decode() if text else value.simple_value)
                found.setdefault(value.tag, []).append(point)
    return {tag: sorted(points) for tag, points in sorted(found.items())}


def weights(folder):
    return read_checkpoint(folder / "last.ckpt")["state_dict"]


def assert_same_run(one, other):
    torch.testing.assert_close(weights(one), weights(other), rtol=0, atol=0)
    assert episodes(one) and episodes(one) == episodes(other)
