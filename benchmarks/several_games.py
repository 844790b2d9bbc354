"""What eight games cost in one run, in two, and in a run each.

    python -m benchmarks.several_games [--steps 4000]

Each game gets the same steps every time, with the default recipe, one thread and no workers.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer

from benchmarks.learner import Clock
from loga_pl.games.sets import PAPER6

GAMES, ENVS = (*PAPER6, "library", "omniquest"), 16


class Split(Callback):
    def on_train_start(self, trainer: Trainer, _: Any) -> None:
        stream, self.clock = trainer.datamodule.experience.stream, Clock()
        self.clock.watch(stream.collector.pool, "send", "games")
        for method in ("add", "sample"):
            self.clock.watch(stream.replay, method, "replay")

    def on_train_end(self, trainer: Trainer, _: Any) -> None:
        Path(trainer.default_root_dir, "split.json").write_text(json.dumps(self.clock.seconds))


def fit(games: Sequence[str], steps: int) -> tuple[dict[str, float], int]:
    """The seconds of each part of training, and the peak memory in MiB."""
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--data.game=[{','.join(games)}]", f"--trainer.default_root_dir={folder}"]
        flags += [f"--trainer.max_steps={steps * len(games) // ENVS}", "--data.workers=0"]
        flags += ["--data.threads=1", "--trainer.accelerator=cpu", "--trainer.limit_val_batches=0"]
        flags += ["--trainer.callbacks=benchmarks.several_games.Split"]
        subprocess.run(
            [sys.executable, "-m", "loga_pl", "fit", *flags], check=True, capture_output=True
        )
        split, summary = (
            json.loads(Path(folder, f"{name}.json").read_text()) for name in ("split", "summary")
        )
    return split, summary["peak_memory_mib"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=4000, help="of each game")
    steps = parser.parse_args().steps
    _, floor = fit(["tidemill"], ENVS)
    print("| Games in a run | The games, ms | Replay | Network and the rest | In all | MiB |")
    print("| ---: " * 6 + "|")
    for size in (1, 4, 8):
        seconds, memory = Counter(), 0
        for first in range(0, len(GAMES), size):
            split, peak = fit(GAMES[first : first + size], steps)
            seconds.update(split)
            memory += peak - floor
        parts = (seconds["games"], seconds["replay"], seconds["other"], seconds.total())
        cells = (f"{1e3 * part / steps / len(GAMES):.2f}" for part in parts)
        print(f"| {size} | {' | '.join(cells)} | {memory} |", flush=True)
    print(f"\nMemory is the sum of each run's peak, less the {floor} MiB of an empty run.")


if __name__ == "__main__":
    main()
