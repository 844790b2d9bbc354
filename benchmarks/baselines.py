"""Time updates of MPRC-DQN and of KG-A2C beside their plain versions, with the paper's settings.

Both sides get the same weights and batches, in turn, on one thread. An update is the forward pass
with its targets, the backward pass, clipping and Adam's step. The plain side is timed on only some.
"""

import argparse
import copy
import time
from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any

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

PLAIN_SAMPLES = 3
Updates = Iterator[tuple[Any, Callable[[nn.Module], Tensor]]]  # a batch, and its plain loss


def mprc(module: LoGModule, stream: ReplayStream) -> Updates:
    """From a full queue of random play, which repeats fewer states than an agent's would."""
    pool, replay, rng = stream.collector.pool, stream.replay.parts[0], np.random.default_rng(0)
    while replay.recent.size < replay.recent.capacity:
        (step,), _ = pool.receive()
        replay.add([step])
        pool.send([step.observation.actions[rng.integers(len(step.observation.actions))]])
    module.td_target.begin_update(module.network, 0)
    frozen = module.td_target.frozen
    while True:
        sample = replay.sample(64, rng)
        moves = [move for (move,) in sample.segments]
        yield Batch(sample), lambda net, moves=moves: plain_mprc.loss(net, frozen, moves, 0.98)


def kg(module: KGA2C, stream: RolloutStream) -> Updates:
    """The plain graph is dense over only a rollout's nodes, where the authors' has hundreds."""
    for rollout in stream:

        def loss(net: nn.Module, rollout: Any = rollout) -> Tensor:
            return sum(plain_kg.losses(module, rollout, plain_kg.nodes_of(rollout), net).values())

        yield rollout, loss


class Race(pl.Callback):
    """When a short run ends, it times further updates."""

    def __init__(self, source: Callable[..., Updates], count: int) -> None:
        self.source, self.count = source, count
        self.ours: list[float] = []
        self.plain: list[float] = []

    def on_train_end(self, trainer: pl.Trainer, module: Algorithm) -> None:
        twin, (optimizer,) = copy.deepcopy(module.network), trainer.optimizers
        theirs = torch.optim.Adam(twin.parameters(), module.learning_rate)
        updates = self.source(module, trainer.datamodule.experience.stream)
        for number, (batch, loss) in zip(range(self.count), updates, strict=False):
            if number % (self.count // PLAIN_SAMPLES) == 0:
                twin.load_state_dict(module.network.state_dict())
                start = time.process_time()
                theirs.zero_grad()
                loss(twin).backward()
                nn.utils.clip_grad_norm_(twin.parameters(), module.gradient_clip_val)
                theirs.step()
                self.plain.append(1000 * (time.process_time() - start))
            start = time.process_time()
            optimizer.zero_grad()
            module.training_step(batch, 0)["loss"].backward()
            optimizer.step()
            self.ours.append(1000 * (time.process_time() - start))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=["zork1"])
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar"), False)
    quiet |= {"enable_model_summary": False, "limit_val_batches": 0, "accelerator": "cpu"}
    for game in parser.parse_args().games:
        # MPRC-DQN's 300 updates are all those between two copies of its target network.
        for agent, race, before in (("mprc-dqn", Race(mprc, 300), 2), ("kg-a2c", Race(kg, 30), 30)):
            data = {"game": game, "workers": 0, "threads": 1}
            trainer = pl.Trainer(max_steps=before, callbacks=[race], **quiet)
            trainer.fit(*loga_pl.from_config(agent, "paper", data=data))
            print(
                f"{agent} on {game}: plain {', '.join(f'{ms:,.0f}' for ms in race.plain)} ms; "
                f"ours {fmean(race.ours):.0f} ms, and {fmean(race.ours[:3]):.0f} in the first 3; "
                f"ratio {fmean(race.plain) / fmean(race.ours):.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
