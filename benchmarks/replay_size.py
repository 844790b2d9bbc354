"""Time the replay's part of a step at several sizes. Nothing else in a step sees its size.

    python -m benchmarks.replay_size

The transitions are made up, with a new text in every fourth, which is more than games give.
"""

import time
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from loga_pl.envs.experience import Episode, Observation, Step, Transition
from loga_pl.replay.batch import Batch
from loga_pl.replay.replay import Replay, ReplaySettings

GAMES, BATCH, TIMED_STEPS = 8, 64, 1000
ACTIONS = tuple(f"take thing {i}" for i in range(12))


def rounds() -> Iterator[list[Step]]:
    def seen(n: int) -> Observation:
        look = f"Room {n % 80}. " + "Nothing much is here. " * 8
        return Observation(f"Reply {n // 4}. {look}", f"{n % 300} coins", look, (n, n), ACTIONS)

    for first in count(0, GAMES):
        end = Episode(0, 0, 100, 1, "step_limit", []) if first // GAMES % 100 == 99 else None
        moves = [
            Transition(seen(n), "wait", 0, seen(n + 1), False) for n in range(first, first + GAMES)
        ]
        yield [Step(move, end, move.after) for move in moves]


def step_seconds(replay: Replay, steps: list[Step], rng: np.random.Generator) -> float:
    start = time.process_time()
    replay.add(steps)
    batch = Batch(replay.sample(BATCH, rng))
    replay.update_priorities(batch.ids, rng.normal(size=len(batch.ids)))
    return time.process_time() - start


def main() -> None:
    print(
        "| Priorities | ms a step at 10,000 | at 100,000 | at 1,000,000 |",
        "| --- | ---: | ---: | ---: |",
        sep="\n",
    )
    for name, exponent in (("Best episodes", 0.0), ("Best episodes and TD error", 0.6)):
        replays = [
            Replay(ReplaySettings(10**power, 0.4, exponent, n_step=1), 2) for power in (4, 5, 6)
        ]
        plays, rng = [rounds() for _ in replays], np.random.default_rng(0)
        for replay, play in zip(replays, plays, strict=True):
            for steps in islice(play, replay.recent.capacity // GAMES + 100):
                replay.add(steps)
        seconds = [
            [
                step_seconds(replay, next(play), rng)
                for replay, play in zip(replays, plays, strict=True)
            ]
            for _ in range(TIMED_STEPS)
        ]
        print(f"| {name} | {' | '.join(f'{ms:.2f}' for ms in 1000 * np.mean(seconds, 0))} |")


if __name__ == "__main__":
    main()
