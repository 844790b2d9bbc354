"""Time each thing that a user calls, on a small input and on a large one.

    python -m benchmarks.interfaces

Commands are timed whole, from a new process. Keep the machine idle.
"""

import argparse
import json
import logging
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pytorch_lightning as pl

import loga_pl
from benchmarks.replay_size import GAMES, rounds


class Size(NamedTuple):
    game: str
    recipe: str
    updates: int
    capacity: int  # of the replay that is saved
    runs: int  # that are reported


SIZES = {
    "small": Size("zenon", "default", 100, 20_000, 6),
    "large": Size("enchanter", "paper", 200, 1_000_000, 336),
}


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def command(*arguments: object) -> float:
    words = [sys.executable, "-m", "loga_pl", *map(str, arguments)]
    return seconds(lambda: subprocess.run(words, check=True, capture_output=True))


def commands(size: Size, run: Path) -> Iterator[tuple[str, float]]:
    fit = ["fit", "-c", size.recipe, f"--data.game={size.game}", "--trainer.limit_val_batches=0"]
    yield "`loga-pl --help`, s", command("--help")
    yield (
        "`fit` of one update, s",
        command(*fit, "--trainer.max_steps=1", f"--trainer.default_root_dir={run}-short"),
    )
    command(*fit, f"--trainer.max_steps={size.updates}", f"--trainer.default_root_dir={run}")
    record = json.loads((run / "summary.json").read_text())
    yield "`fit`, ms an update from a cold start", 1000 * record["seconds"] / size.updates
    last = f"--ckpt_path={run}/last.ckpt"
    yield (
        "A resume for one update, s",
        command("fit", last, f"--trainer.max_steps={size.updates + 1}"),
    )
    yield "`validate` of 10 episodes, s", command("validate", last)


def report(size: Size, run: Path) -> Iterator[tuple[str, float]]:
    """Copies of one run's record, as three seeds of two agents in as many games as that takes."""
    record = json.loads((run / "summary.json").read_text())
    for i in range(size.runs):
        copy = run.with_name("runs") / str(i)
        shutil.copytree(run, copy, ignore=shutil.ignore_patterns("*.ckpt", "events*"))
        own = {"seed": i % 3, "agent": ("log", "other")[i // 3 % 2], "final_score": i % 7}
        own["game"] = f"game{i // 6}"
        (copy / "summary.json").write_text(json.dumps(record | own))
    yield "`report`, s", command("report", run.with_name("runs"))


def playing(run: Path, steps: int = 300) -> Iterator[tuple[str, float]]:
    loaded: list[loga_pl.Agent] = []
    yield "`Agent(...)`, s", seconds(lambda: loaded.append(loga_pl.Agent(run / "last.ckpt")))
    (agent,), acting, stepping = loaded, 0.0, 0.0
    env = agent.make_env()
    obs, info = env.reset()
    for _ in range(steps):
        start = time.perf_counter()
        action = agent.act(obs, info)
        chosen = time.perf_counter()
        obs, _, terminated, truncated, info = env.step(action)
        acting, stepping = acting + chosen - start, stepping + time.perf_counter() - chosen
        if terminated or truncated:
            obs, info = env.reset()
    yield "`Agent.act`, ms", 1000 * acting / steps
    yield "`env.step`, ms from a cold start", 1000 * stepping / steps


def saving(size: Size, run: Path) -> Iterator[tuple[str, float]]:
    """The replay is filled with made-up transitions, with a new text in every fourth."""
    settings = {"game": size.game, "replay": {"capacity": size.capacity}}
    model, data = loga_pl.from_config(size.recipe, data=settings)
    trainer = pl.Trainer(max_steps=1, barebones=True, limit_val_batches=0, accelerator="cpu")
    trainer.fit(model, data)
    for steps in islice(rounds(), size.capacity // GAMES):
        data.experience.stream.replay.add(steps)
    yield (
        "Saving with a full replay, s",
        seconds(lambda: trainer.save_checkpoint(run / "full.ckpt")),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=list(SIZES))
    names = parser.parse_args().sizes
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    columns = []
    for size in map(SIZES.__getitem__, names):
        with tempfile.TemporaryDirectory() as scratch:
            run = Path(scratch, "run")
            parts = (commands(size, run), report(size, run), playing(run), saving(size, run))
            columns.append({name: value for part in parts for name, value in part})
    print(f"| Call | {' | '.join(names)} |\n| --- |{' ---: |' * len(names)}")
    for row in columns[0]:
        print(f"| {row} | {' | '.join(f'{column[row]:.3g}' for column in columns)} |")


if __name__ == "__main__":
    main()
