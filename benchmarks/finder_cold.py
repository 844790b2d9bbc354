"""Time the finder on new states, beside stock `get_valid_actions`. Prints CSV.

    python -m benchmarks.finder_cold [GAME ...]

A finder with an empty memory answers at each of the first 50 steps of a game's walkthrough, under
each action set. Stock Jericho answers at up to five of those steps, in a fixed order, until it has
used 4 seconds. The ratio and the effects compare the two at the same steps. Times are CPU time.
"""

import argparse
import csv
import sys
import time
from statistics import mean

import benchmarks.stock
from benchmarks.stock import Stock
from loga_pl.games.catalog import find_game, suite
from loga_pl.games.emulator import Emulator, Scene
from loga_pl.games.finder import Finder

STEPS, STOCK_SECONDS = 50, 4
SAMPLES = (0.5, 0.1, 0.9, 0.3, 0.7)  # Of the way through the steps.
HANGS = {"sherlock"}  # Stock Jericho halts on some commands there, and never returns from others.
COMPARED_EVERY = 5  # The larger sets answer at every fifth step.


def answers(scenes: list[Scene], action_set: str) -> tuple[list[list[str]], list[float]]:
    emulator, lists, seconds = scenes[0].emulator, [], []
    finder = Finder(emulator, action_set)
    for scene in scenes:
        fresh, start = emulator.restore(scene.state, scene.text), time.process_time()
        lists.append(finder.valid_actions(fresh))
        seconds.append(time.process_time() - start)
    return lists, seconds


def measure(game: str) -> dict[str, object]:
    story = find_game(game)
    stock, emulator = Stock(story), Emulator(story)
    walkthrough, scenes = stock.env.get_walkthrough()[:-1][: STEPS - 1], [emulator.start(None)]
    for command in walkthrough:
        scenes.append(emulator.play(scenes[-1], command))
    lists, seconds = answers(scenes, "default")

    # At a question Jericho has no objects to try, so there is nothing to compare.
    steps = [step for step, scene in enumerate(scenes) if scene.playable and not scene.asking]
    samples, theirs, ours, wanted, offered = 0, 0.0, 0.0, 0, 0
    for step in (steps[int(share * len(steps))] for share in SAMPLES * (game not in HANGS)):
        stock.replay(walkthrough[:step])
        if theirs < STOCK_SECONDS and (answer := stock.valid_actions()):
            samples, theirs, ours = samples + 1, theirs + answer[1], ours + seconds[step]
            effects = stock.effects(answer[0]).keys()
            wanted += len(effects)
            offered += len(effects & stock.effects(lists[step]).keys())
    row: dict[str, object] = {"game": game, "ms": f"{1e3 * mean(seconds):.1f}", "samples": samples}
    if samples:
        row["stock_sample_ms"] = f"{1e3 * theirs / samples:.0f}"
        row["sample_ms"] = f"{1e3 * ours / samples:.1f}"
        row |= {"ratio": f"{theirs / ours:.0f}", "stock_effects": wanted, "offered": offered}
    for action_set in ("extended", "full"):
        lists, seconds = answers(scenes[COMPARED_EVERY // 2 :: COMPARED_EVERY], action_set)
        row[f"{action_set}_actions"] = f"{mean(map(len, lists)):.1f}"
        row[f"{action_set}_ms"] = f"{1e3 * mean(seconds):.1f}"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=list(suite()))
    games = parser.parse_args().games
    benchmarks.stock.HANG_SECONDS = 240  # One state can take it a minute.
    Stock(find_game("zork1")).valid_actions()  # Loads spaCy, which is not charged to it.
    columns = (
        "game ms samples stock_sample_ms sample_ms ratio stock_effects offered "
        "extended_actions extended_ms full_actions full_ms"
    )
    table = csv.DictWriter(sys.stdout, columns.split(), lineterminator="\n")
    table.writeheader()
    for game in games:
        table.writerow(measure(game))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
