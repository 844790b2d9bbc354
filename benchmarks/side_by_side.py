"""Time steps of the real `fit` beside those of another install, such as an earlier release.

    python -m benchmarks.side_by_side OTHER/.venv/bin/python

The other install trains each case up to its starting point. Both then resume from there, in turn,
several times. Keep the machine idle.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

# Each recipe's updates: before the resume, untimed after it, and timed.
CASES = {"paper": (1000, 50, 200), "default": (1000, 50, 200), "frontier": (200, 50, 100)}


def fit(python: str, cores: int, *flags: str) -> None:
    own = sorted(os.sched_getaffinity(0))[:cores]
    subprocess.run(
        [python, "-m", "loga_pl", "fit", *flags],
        check=True,
        capture_output=True,
        cwd=tempfile.gettempdir(),
        preexec_fn=lambda: os.sched_setaffinity(0, own),
    )


def step_ms(python: str, cores: int, start: Path, first: int, last: int) -> float:
    """By the run's own clock, between two points of its curve."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(start, Path(scratch, "run"))
        # It goes on for a little, so that nothing that ends a run is timed.
        flags = [f"--ckpt_path={folder}/last.ckpt", f"--trainer.max_steps={last + 5}"]
        fit(python, cores, *flags, "--trainer.limit_val_batches=0", "--save_every=9999")
        with (folder / "curve.csv").open() as file:
            seconds = {int(row["updates"]): float(row["seconds"]) for row in csv.DictReader(file)}
    return 1000 * (seconds[last] - seconds[first]) / (last - first)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", help="the other install's Python")
    parser.add_argument("--game", default="zork1")
    parser.add_argument("--recipes", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument("--cores", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder for the starting points, to reuse them")
    args = parser.parse_args()
    print("| Recipe | Cores | Other, ms a step | Ours | Ratio of medians |")
    print("| --- | ---: | --- | --- | ---: |")
    with tempfile.TemporaryDirectory() as scratch:
        for recipe in args.recipes:
            start = (args.keep or Path(scratch)).absolute() / f"{args.game}-{recipe}"
            before, untimed, timed = CASES[recipe]
            if not start.exists():
                flags = [f"--config={recipe}", f"--data.game={args.game}"]
                more = [f"--trainer.max_steps={before}", f"--trainer.default_root_dir={start}"]
                fit(args.other, 2, *flags, *more)
            span = (before + untimed, before + untimed + timed)
            for cores in args.cores:
                pairs = [
                    [
                        step_ms(python, cores, start, *span)
                        for python in (args.other, sys.executable)
                    ]
                    for _ in range(args.repeats)
                ]
                theirs, ours = zip(*pairs, strict=True)
                times = " | ".join(", ".join(f"{ms:.1f}" for ms in each) for each in (theirs, ours))
                ratio = median(theirs) / median(ours)
                print(f"| {recipe} | {cores} | {times} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
