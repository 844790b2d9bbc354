"""How much faster one `open` run explores on two cores than on one.

    python -m benchmarks.scouts [--games zork1 deephome] [--updates 40]

It times whole updates of `fit`, so the learner and the demonstrations count. Start-up, the final
imitation and validation do not. The machine should be otherwise idle.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer


class Rate(Callback):
    """Just after a meeting, when every scout's steps are in but for one round of the leader's."""

    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        self.began = time.monotonic()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step == trainer.max_steps - 1:
            data = trainer.datamodule
            data.recorder.collect()
            figures = [data.env_steps, time.monotonic() - self.began]
            Path(trainer.default_root_dir, "rate.json").write_text(json.dumps(figures))
            os._exit(0)


def steps_a_second(game: str, updates: int, cores: list[int]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--config=open", f"--data.game={game}", f"--trainer.max_steps={updates + 2}"]
        flags += [f"--trainer.default_root_dir={folder}", "--trainer.accelerator=cpu"]
        flags += ["--trainer.callbacks=benchmarks.scouts.Rate", "--seed_everything=100"]
        subprocess.run(
            [sys.executable, "-m", "loga_pl", "fit", *flags],
            check=True,
            capture_output=True,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )
        steps, seconds = json.loads(Path(folder, "rate.json").read_text())
    return steps / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=["zork1", "deephome"])
    parser.add_argument("--updates", type=int, default=40, help="a multiple of 4")
    arguments, cores = parser.parse_args(), sorted(os.sched_getaffinity(0))
    print("| Game | Game steps a second: one core | Two | Ratio |\n| --- | ---: | ---: | ---: |")
    for game in arguments.games:
        one, two = (steps_a_second(game, arguments.updates, cores[:n]) for n in (1, 2))
        print(f"| {game} | {one:,.0f} | {two:,.0f} | {two / one:.2f} |", flush=True)


if __name__ == "__main__":
    main()
