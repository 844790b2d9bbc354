"""What eight games in one run cost, beside a run for each.

    python -m benchmarks.several_games [--steps 4000]

Each game gets the same steps either way, with the default recipe, one thread and no workers.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from loga_pl.games.sets import PAPER6

GAMES, ENVS = (*PAPER6, "library", "omniquest"), 16


def fit(game: str, steps: int) -> tuple[float, int]:
    """The seconds of training, and the peak memory in MiB."""
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--data.game={game}", f"--trainer.max_steps={steps // ENVS}"]
        flags += ["--data.workers=0", "--data.threads=1", "--trainer.accelerator=cpu"]
        flags += ["--trainer.limit_val_batches=0", f"--trainer.default_root_dir={folder}"]
        subprocess.run(
            [sys.executable, "-m", "loga_pl", "fit", *flags], check=True, capture_output=True
        )
        summary = json.loads(Path(folder, "summary.json").read_text())
    return summary["seconds"], summary["peak_memory_mib"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=4000, help="of each game")
    steps = parser.parse_args().steps
    _, floor = fit("tidemill", ENVS)
    seconds, peaks = zip(*(fit(game, steps) for game in GAMES), strict=True)
    together, peak = fit(f"[{', '.join(GAMES)}]", steps * len(GAMES))
    rows = {
        "A run for each": (sum(seconds), sum(each - floor for each in peaks)),
        "One run": (together, peak - floor),
    }
    print(f"| Eight games | ms a game step | MiB in all, above an empty run's {floor} |")
    print("| --- | ---: | ---: |")
    for name, (total, memory) in rows.items():
        print(f"| {name} | {1e3 * total / steps / len(GAMES):.2f} | {memory} |")


if __name__ == "__main__":
    main()
