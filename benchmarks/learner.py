"""Time a step of the `paper` recipe beside a plain baseline, on the same weights and replay.

    python -m benchmarks.learner [--game zork1] [--warm-up 1000]

Keep the machine idle. The baseline finds valid actions with stock Jericho, which needs spaCy's
`en_core_web_sm`.
"""

import argparse
import gc
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jericho
import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from benchmarks import plain
from loga_pl.cli.fit import FitCLI
from loga_pl.envs.experience import Observation, Step, Transition
from loga_pl.exploration import Explorer
from loga_pl.exploration.policy import boltzmann, draw
from loga_pl.processes import available_cores
from loga_pl.training.stream import ReplayStream

UPDATE = ("targets", "forward", "backward", "optimizer")
PARTS = ("acting", "environment", "replay", *UPDATE)
DIRECTIONS = ("n", "s", "e", "w", "ne", "nw", "se", "sw", "u", "d")


class Clock:
    """Seconds by name. Time in a nested part is not also counted in the part around it."""

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self._open = ["other"]
        self._since = time.perf_counter()

    def _charge(self) -> None:
        now = time.perf_counter()
        self.seconds[self._open[-1]] += now - self._since
        self._since = now

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        self._charge()
        self._open.append(name)
        yield
        self._charge()
        self._open.pop()

    def watch(self, owner: Any, attribute: str, name: str) -> None:
        function: Callable[..., Any] = getattr(owner, attribute)

        def timed(*arguments: Any, **keywords: Any) -> Any:
            with self.part(name):
                return function(*arguments, **keywords)

        setattr(owner, attribute, timed)


class Stopwatch(Callback):
    """Times the real `fit` over the steps after the warm-up."""

    def __init__(self, warm_up: int) -> None:
        self.warm_up = warm_up

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any) -> None:
        if trainer.global_step == self.warm_up:
            self.stream = stream = trainer.datamodule.experience.stream
            self.clock = clock = Clock()
            clock.watch(pl_module, "explore", "acting")
            clock.watch(stream.collector.pool, "receive", "environment")
            clock.watch(stream.collector.pool, "send", "environment")
            clock.watch(stream.replay, "add", "replay")
            clock.watch(stream.replay, "sample", "replay")
            clock.watch(pl_module, "training_step", "forward")
            clock.watch(pl_module, "next_values", "targets")
            clock.watch(pl_module, "backward", "backward")
            clock.watch(pl_module, "optimizer_step", "optimizer")
        if trainer.global_step == trainer.max_steps:
            self.seconds = self.clock.seconds.copy()


class Remembering(Explorer):
    """Plays as the default does, and keeps each episode's commands."""

    def __init__(self) -> None:
        self.paths: list[list[str]] = []

    def observe(self, game: int, step: Step) -> None:
        if step.episode:
            self.paths.append([command for command, _, _ in step.episode.transcript[1:]])


class StockGame:
    """A step as the paper's scripts take it: look, inventory, ten probes and the valid actions."""

    def __init__(self, path: str) -> None:
        self.env = jericho.FrotzEnv(path)

    def _try(self, *commands: str) -> str:
        state = self.env.get_state()
        replies = [self.env.step(command)[0] for command in commands]
        self.env.set_state(state)
        return replies[-1]

    def _observe(self, feedback: str) -> Observation:
        look, nearby = self._try("look"), [self._try(way, "look") for way in DIRECTIONS]
        actions = tuple(self.env.get_valid_actions(use_parallel=False)) or ("wait",)
        hashes = (hash(tuple(nearby)), hash(look))
        return Observation(feedback, self._try("inventory"), look, hashes, actions)

    def replay(self, commands: list[str]) -> None:
        feedback = self.env.reset()[0]
        for command in commands:
            feedback = self.env.step(command)[0]
        self.seen = self._observe(feedback)

    def step(self, action: str) -> Transition:
        before = self.seen
        feedback, reward, done, _ = self.env.step(action)
        self.seen = self._observe(self.env.reset()[0] if done else feedback)
        return Transition(before, action, reward, self.seen, done)


def sample(stream: ReplayStream, rng: np.random.Generator) -> list[Transition]:
    return [transition for (transition,) in stream.replay.sample(64, rng)[0]]


def baseline(cli: FitCLI, stream: ReplayStream, paths: list[list[str]], steps: int) -> Counter:
    """Each step starts its games from a state that the trained agent was really in."""
    net, rng, clock = cli.model.network, np.random.default_rng(0), Clock()
    optimizer = torch.optim.Adam(net.parameters(), 1e-4)
    data = cli.datamodule
    games = [StockGame(str(data.stories[0].path)) for _ in range(data.hparams.num_envs)]
    for _ in range(steps):
        for game in games:
            path = paths[rng.integers(len(paths))]
            game.replay(path[: rng.integers(len(path))])
        with clock.part("acting"), torch.no_grad():
            seen = [game.seen for game in games]
            values = plain.q_values(net, seen, [o.actions for o in seen])
            picks = [draw(boltzmann(q.numpy(), 1), rng) for q in values]
        with clock.part("environment"):
            moves = [g.step(g.seen.actions[i]) for g, i in zip(games, picks, strict=True)]
        with clock.part("acting"), torch.no_grad():
            plain.surprise(net, moves)
        with clock.part("replay"):
            batch = sample(stream, rng)
        with clock.part("targets"):
            targets = plain.td_targets(net, batch, 0.9)
        with clock.part("forward"):
            loss = sum(plain.losses(net, batch, targets).values())
        with clock.part("backward"):
            loss.backward()
        with clock.part("optimizer"):
            torch.nn.utils.clip_grad_norm_(net.parameters(), 5)
            optimizer.step()
            optimizer.zero_grad()
    del clock.seconds["other"]  # placing the games
    return clock.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="zork1")
    parser.add_argument("--warm-up", type=int, default=1000)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--baseline-steps", type=int, default=12)
    args = parser.parse_args()

    stopwatch = Stopwatch(args.warm_up)
    with tempfile.TemporaryDirectory() as folder:
        cli = FitCLI(
            [
                *("--config=paper", f"--data.game={args.game}", "--save_every=100000"),
                "--data.explorer=__main__.Remembering",
                f"--trainer.max_steps={args.warm_up + args.steps}",
                f"--trainer.default_root_dir={folder}",
            ]
        )
        explorer = cli.datamodule.explorer
        gc.freeze()  # as the `loga-pl` program does
        cli.trainer.callbacks.insert(0, stopwatch)
        cli.trainer.fit(cli.model, datamodule=cli.datamodule)
    torch.set_num_threads(available_cores())
    slow = baseline(cli, stopwatch.stream, explorer.paths[-16:], args.baseline_steps)

    print("| ms a step | Baseline | loga-pl | Ratio |\n| --- | ---: | ---: | ---: |")
    rows = {part: [part] for part in (*PARTS, "other")}
    for name, parts in {**rows, "**update**": UPDATE, "**whole step**": list(rows)}.items():
        theirs = 1000 * sum(slow[part] for part in parts) / args.baseline_steps
        ours = 1000 * sum(stopwatch.seconds[part] for part in parts) / args.steps
        print(f"| {name} | {theirs:.1f} | {ours:.1f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
