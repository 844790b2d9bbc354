"""Time an update of MPRC-DQN and of KG-A2C beside their plain versions, with the paper's settings.

Both sides get the same weights and the same batches, in turn, on one thread. An update is the
forward pass with its targets, the backward pass, clipping and Adam's step.
"""

import argparse
import copy
import time
from collections.abc import Callable
from statistics import median

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor, nn

import loga_pl
from benchmarks import plain_kg, plain_mprc
from loga_pl.algorithms import KGA2C, Algorithm, LoGModule
from loga_pl.replay.batch import Batch
from loga_pl.training.rollouts import RolloutStream
from loga_pl.training.stream import ReplayStream

Update = Callable[..., None]


def cpu_ms(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return 1000 * (time.process_time() - start)


class Race(pl.Callback):
    """When a short run ends, times further updates from its stream."""

    def __init__(self, race: Callable[..., tuple[float, ...]], repeats: int) -> None:
        self.race, self.repeats = race, repeats

    def on_train_end(self, trainer: pl.Trainer, module: Algorithm) -> None:
        twin = copy.deepcopy(module.network)
        theirs = torch.optim.Adam(twin.parameters(), module.learning_rate)
        (ours,) = trainer.optimizers

        def fast(batch: object) -> None:
            ours.zero_grad()
            module.training_step(batch, 0)["loss"].backward()
            ours.step()

        def slow(loss: Callable[[nn.Module], Tensor]) -> None:
            theirs.zero_grad()
            loss(twin).backward()
            nn.utils.clip_grad_norm_(twin.parameters(), module.gradient_clip_val)
            theirs.step()

        stream = trainer.datamodule.experience.stream
        self.times = [self.race(module, stream, fast, slow) for _ in range(self.repeats)]


def mprc(module: LoGModule, stream: ReplayStream, fast: Update, slow: Update) -> tuple[float, ...]:
    """No target is remembered, as just after a copy. That is our slowest update."""
    while stream.replay.recent.size < 1000:
        stream.collector.collect(0, stream.replay.add)
    sample = stream.replay.sample(64, np.random.default_rng(stream.updates))
    stream.updates += 1
    moves, target = [move for (move,) in sample.segments], module.td_target
    target.begin_update(module.network, 0)
    ours = cpu_ms(lambda: fast(Batch(sample)))
    return cpu_ms(lambda: slow(lambda net: plain_mprc.loss(net, target.frozen, moves, 0.98))), ours


def kg(module: KGA2C, stream: RolloutStream, fast: Update, slow: Update) -> tuple[float, ...]:
    """The plain graph is dense over only this rollout's nodes, where the authors' has hundreds."""
    rollout = next(iter(stream))
    nodes = plain_kg.nodes_of(rollout)

    def loss(net: nn.Module) -> Tensor:
        return sum(plain_kg.losses(module, rollout, nodes, net).values())

    return cpu_ms(lambda: slow(loss)), cpu_ms(lambda: fast(rollout))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=["zork1"])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False)
    quiet |= {"enable_model_summary": False, "limit_val_batches": 0, "accelerator": "cpu"}
    for game in args.games:
        for agent, contest, updates in (("mprc-dqn", mprc, 2), ("kg-a2c", kg, 30)):
            data = {"game": game, "workers": 0, "threads": 1}
            race = Race(contest, args.repeats)
            trainer = pl.Trainer(max_steps=updates, callbacks=[race], **quiet)
            trainer.fit(*loga_pl.from_config(agent, "paper", data=data))
            plain, ours = zip(*race.times, strict=True)
            times = (", ".join(f"{ms:,.0f}" for ms in side) for side in (plain, ours))
            print(f"| `{agent}` | {game} |", *(f"{t} |" for t in times), end=" ")
            print(f"{median(plain) / median(ours):.1f} |", flush=True)


if __name__ == "__main__":
    main()
