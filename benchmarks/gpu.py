"""Time a whole step of `fit` on the CPU and on the GPU, at three sizes.

    python -m benchmarks.gpu [--seconds 8]

Zork I is timed too if it is on disk; nothing is downloaded. `LOGA_PL_TEST_DEVICE=cpu` puts the CPU
in the GPU's place, to try this script where there is none.
"""

import argparse
import sys
import tempfile
import time
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer

from benchmarks.accelerator import accelerator
from loga_pl.cli.fit import FitCLI
from loga_pl.games import catalog

SIZES = {
    "default": [],
    "paper": ["--config=paper"],
    "large": ["--model.network.size=512", "--data.batch_size=256", "--data.num_envs=32"],
}


class Stopwatch(Callback):
    """Warms up for half of `seconds`, times the steps of the next `seconds`, and stops the run."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.steps = seconds, 0
        self._timed_from: float | None = None

    def on_train_start(self, *_: Any) -> None:
        self._start = time.perf_counter()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        # Acting waits for the last update, so the device is never more than one step behind.
        now = time.perf_counter()
        if self._timed_from is not None:
            self.steps += 1
            self.milliseconds = 1000 * (now - self._timed_from) / self.steps
            trainer.should_stop = now - self._timed_from >= self.seconds
        elif now - self._start >= self.seconds / 2:
            self._timed_from = now


def time_steps(flags: list[str], seconds: float) -> tuple[Stopwatch, str]:
    """The timing of one run, and what it ran on."""
    stopwatch = Stopwatch(seconds)
    with tempfile.TemporaryDirectory() as folder:
        quiet = ["--trainer.limit_val_batches=0", "--trainer.enable_progress_bar=false"]
        endless = ["--trainer.max_steps=1000000", "--save_every=1000000", "--trainer.devices=1"]
        cli = FitCLI([*flags, *quiet, *endless, f"--trainer.default_root_dir={folder}"])
        cli.trainer.callbacks.insert(0, stopwatch)
        cli.trainer.fit(cli.model, datamodule=cli.datamodule)
    machine = cli.datamodule.machine
    return stopwatch, f"{machine.device_name} with {machine.threads} thread(s)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="to time each run for")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    args, devices = parser.parse_args(), ("cpu", accelerator())
    games = ["tidemill", *["zork1"] * bool(catalog.on_disk(catalog.suite()["zork1"]))]
    rows = ["| Game | Size | CPU, ms a step | GPU, ms a step | Ratio | Steps timed |"]
    rows.append("| --- | --- | ---: | ---: | ---: | ---: |")
    for game in games:
        for size in args.sizes:
            flags = [*SIZES[size], f"--data.game={game}"]
            (cpu, here), (gpu, there) = (
                time_steps([*flags, f"--trainer.accelerator={device}"], args.seconds)
                for device in devices
            )
            slow, fast = cpu.milliseconds, gpu.milliseconds
            figures = f"{slow:.1f} | {fast:.1f} | {slow / fast:.2f} | {cpu.steps}, {gpu.steps}"
            rows.append(f"| {game} | {size} | {figures} |")
            print(rows[-1], file=sys.stderr, flush=True)  # in case a time limit ends the rest
    print("", *rows, f"\nCPU: {here}. GPU: {there}. torch {torch.__version__}.", sep="\n")


if __name__ == "__main__":
    main()
