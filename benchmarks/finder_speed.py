"""Time the finder beside stock `get_valid_actions`, from a cold start, on training-like play.

    python -m benchmarks.finder_speed [GAME ...]

The finder answers at every step, and pays for every command it tries, `look` and `inventory`
included. Stock Jericho answers at evenly spaced steps of the same play. Times are CPU time.
"""

import argparse
import random
import time

from benchmarks.stock import Stock
from loga_pl.games.catalog import find_game
from loga_pl.games.emulator import Emulator
from loga_pl.games.finder import Finder

PAPER_GAMES = ["zork1", "zork3", "pentari", "detective", "ludicorp", "inhumane"]
EPISODE_STEPS = 100


class Player:
    """Stands in for a learning agent: half of its episodes retrace some of the best one so far,
    and then it picks among the valid actions at random."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._best: list[str] = []
        self._plan: list[str] = []
        self.best_score = -(2**15)
        self.path: list[str] = []

    def choose(self, valid_actions: list[str], score: int) -> str:
        if (score, -len(self.path)) > (self.best_score, -len(self._best)):
            self.best_score, self._best = score, [*self.path]
        step = len(self.path)
        retracing = step < len(self._plan)
        self.path.append(self._plan[step] if retracing else self._random.choice(valid_actions))
        return self.path[-1]

    def new_episode(self) -> None:
        retraces = self._random.random() < 0.5
        self._plan = self._best[: self._random.randint(0, len(self._best))] if retraces else []
        self.path = []


def measure(game: str, steps: int, samples: int, seed: int) -> str:
    story = find_game(game)
    stock, player, sampler = Stock(story), Player(seed), random.Random(seed)
    if samples:
        stock.valid_actions()  # Loads spaCy, which is not charged to it.
    stride = steps // max(samples, 1)
    sampled = {n * stride + sampler.randrange(stride) for n in range(samples)}
    start = time.process_time()
    emulator = Emulator(story)
    finder = Finder(emulator)
    our_seconds = time.process_time() - start
    stock_seconds, wanted, offered = [], 0, 0
    scene = emulator.start(None)
    for step in range(steps):
        start = time.process_time()
        actions = finder.valid_actions(scene)
        our_seconds += time.process_time() - start
        if step in sampled:
            stock.replay(player.path)
            if answer := stock.valid_actions():
                stock_seconds.append(answer[1])
                theirs = stock.effects(answer[0]).keys()
                wanted += len(theirs)
                offered += len(theirs & stock.effects(actions).keys())
        scene = scene.after(player.choose(actions, scene.score))
        if not scene.playable or len(player.path) == EPISODE_STEPS:
            player.new_episode()
            scene = emulator.start(None)

    ours, theirs_mean = our_seconds / steps, sum(stock_seconds) / max(len(stock_seconds), 1)
    return (
        f"| {game} | {1e3 * theirs_mean:.0f} | {1e3 * ours:.2f} | {theirs_mean / ours:.0f}x "
        f"| {finder.stats()['hits'] / steps:.1%} | {offered} of {wanted} | {len(stock_seconds)} "
        f"| {player.best_score} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=PAPER_GAMES)
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--samples", type=int, default=50, help="states given to stock Jericho")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print("| Game | Stock ms | Ours ms | Ratio | Hits | Effects offered | Samples | Best score |")
    print("| --- " * 8 + "|")
    for game in args.games:
        print(measure(game, args.steps, args.samples, args.seed), flush=True)


if __name__ == "__main__":
    main()
