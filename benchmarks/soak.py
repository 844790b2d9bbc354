"""Kill a run at random moments, half of them during a save, and resume it each time.

    python -m benchmarks.soak [--kills 20] [any flags of `loga-pl fit`]

At the end its weights and episodes must be those of a run that was never killed.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch

from loga_pl.checkpoint import read_checkpoint

FIT = [sys.executable, "-m", "loga_pl", "fit"]
SMALL = [
    *("--model.network.size=32", "--data.num_envs=4", "--data.batch_size=16", "--data.workers=1"),
    *("--data.step_limit=20", "--data.validation.episodes=2", "--trainer.val_check_interval=15"),
    *("--trainer.log_every_n_steps=3", "--save_every=0.3"),
]


def wait_for(condition: Callable[[], bool], process: subprocess.Popen[bytes]) -> None:
    while not condition():
        if process.poll() is not None:
            sys.exit(f"The run failed, with status {process.returncode}.")
        time.sleep(0.0005)


def kill_once(command: list[str], folder: Path, delay: float, in_save: bool) -> bool:
    """Returns whether the kill left a half-written checkpoint."""
    last, partial = folder / "last.ckpt", folder / ".last.ckpt.partial"
    saved = last.stat().st_mtime_ns if last.exists() else 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    wait_for(lambda: last.exists() and last.stat().st_mtime_ns > saved, process)
    time.sleep(delay)
    if in_save:
        wait_for(partial.exists, process)
    process.kill()
    process.wait()
    return partial.exists()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args, flags = parser.parse_known_args()
    rng = random.Random(args.seed)
    with tempfile.TemporaryDirectory() as scratch:
        killed, straight = Path(scratch, "killed"), Path(scratch, "straight")
        fresh, resume = [*FIT, *SMALL, *flags], [*FIT, f"--ckpt_path={killed / 'last.ckpt'}"]
        first = [*fresh, f"--trainer.default_root_dir={killed}", "--trainer.max_steps=10000000"]
        in_saves = sum(
            kill_once(resume if i else first, killed, rng.uniform(0, 2), in_save=i % 2 == 1)
            for i in range(args.kills)
        )
        steps = read_checkpoint(killed / "last.ckpt")["global_step"] + 20
        for command in (resume, [*fresh, f"--trainer.default_root_dir={straight}"]):
            subprocess.run([*command, f"--trainer.max_steps={steps}"], check=True)
        weights = [read_checkpoint(run / "last.ckpt")["state_dict"] for run in (killed, straight)]
        torch.testing.assert_close(*weights, rtol=0, atol=0)
        if (killed / "episodes.csv").read_text() != (straight / "episodes.csv").read_text():
            sys.exit("episodes.csv differs.")
    print(f"{args.kills} kills, {in_saves} of them in a save; identical after {steps} updates.")


if __name__ == "__main__":
    main()
