"""Play valid actions at random through `TextGameEnv`: the cost of a whole step, faults, memory.

    python -m benchmarks.random_play                          # 500 steps in each suite game
    python -m benchmarks.random_play zork1 --steps 1000000

It prints CSV. Peak memory is the process's so far, so it means most with one game.
"""

import argparse
import random
import resource
import time

from loga_pl import TextGameEnv
from loga_pl.games.catalog import suite


def measure(game: str, steps: int, action_set: str) -> str:
    env, chooser = TextGameEnv(game, action_set=action_set), random.Random(0)
    start, rooms, cut_short = time.process_time(), set(), 0
    _, info = env.reset()
    for _ in range(steps):
        _, _, terminated, truncated, info = env.step(chooser.choice(info["valid_actions"]))
        rooms.add(info["room"])
        cut_short += info["emulator_fault"]
        if terminated or truncated:
            _, info = env.reset()
    ms = 1e3 * (time.process_time() - start) / steps
    stats, peak = env.finder.stats(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    hits = stats["hits"] / stats["calls"]
    return (
        f"{game},{steps},{ms:.2f},{hits:.3f},{len(rooms)},{stats['faults']},{cut_short},{peak:.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=list(suite()))
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--action_set", default="default")
    args = parser.parse_args()
    print("game,steps,ms,hits,rooms,faults,faults_played,peak_mib")
    for game in args.games:
        print(measure(game, args.steps, args.action_set), flush=True)


if __name__ == "__main__":
    main()
