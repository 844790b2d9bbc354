"""The scripts in examples/, on our FrotzEnv and on stock Jericho with a cache by state hash.

    python -m benchmarks.frotz_env zork1 detective

Needs spaCy's English model. The stock run finds its own valid actions, but the script is then
handed those of our run, so that both runs play the same commands.
"""

import argparse
import contextlib
import io
import time
import timeit
from collections.abc import Callable
from types import ModuleType
from typing import Any
from unittest.mock import patch

import jericho

from benchmarks.stock import Stock
from examples import drrn_loop, tree_search
from loga_pl import FrotzEnv
from loga_pl.games.catalog import Story, find_game

CALLS = [
    *('step("look")', "get_state()", "set_state(state)", "get_player_location()"),
    *("get_world_state_hash()", "copy()", "reset()"),
]


def run(script: ModuleType, env: Callable[[str], Any], *arguments: Any) -> tuple[str, float]:
    """What the script prints, and its CPU seconds."""
    with patch.object(script, "FrotzEnv", env), contextlib.redirect_stdout(io.StringIO()) as out:
        start = time.process_time()
        print(script.main(*arguments))
        return out.getvalue(), time.process_time() - start


def compare(script: ModuleType, story: Story, *sizes: int) -> str:
    answers: list[list[str]] = []
    cache: dict[str, Any] = {}  # One for all of a script's environments.

    class Recording(FrotzEnv):
        def get_valid_actions(self, *_: Any) -> list[str]:
            answers.append(super().get_valid_actions())
            return answers[-1]

    def cached_stock(_: str) -> jericho.FrotzEnv:
        stock = Stock(story)

        def get_valid_actions() -> list[str]:
            if (key := stock.env.get_world_state_hash()) not in cache:
                with patch.object(stock.env, "get_valid_actions", search):
                    cache[key] = stock.valid_actions()
                if cache[key] is None:
                    raise SystemExit(f"Stock Jericho hung in {story.name}.")
            return next(recorded)

        search, stock.env.get_valid_actions = stock.env.get_valid_actions, get_valid_actions
        return stock.env

    printed, ours = run(script, Recording, str(story.path), *sizes)
    recorded = iter(answers)
    printed_by_stock, theirs = run(script, cached_stock, str(story.path), *sizes)
    assert printed_by_stock == printed, "The two runs played differently."
    name = script.__name__.rpartition(".")[2]
    return (
        f"| `{name}` | {story.name} | {len(answers):,} | {len(cache):,} "
        f"| {theirs:.1f} | {ours:.1f} | {theirs / ours:.1f} |"
    )


def time_calls(story: Story) -> None:
    """The other methods, ten steps into the walkthrough."""
    envs = [kind(str(story.path)) for kind in (jericho.FrotzEnv, FrotzEnv)]
    for env in envs:
        for command in env.get_walkthrough()[:10]:
            env.step(command)
    print(f"| Call, in {story.name} | Stock, µs | Ours, µs |\n| --- | ---: | ---: |")
    for call in CALLS:
        cells = []
        for env in envs:
            names = {"env": env, "state": env.get_state()}
            timer = timeit.Timer(f"env.{call}", timer=time.process_time, globals=names)
            cells.append(f"{min(timer.repeat(5, 10)) * 1e5:,.0f}")
        print(f"| `{call}` | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="+")
    parser.add_argument("--moves", type=int, default=5, help="of the tree search")
    parser.add_argument("--steps", type=int, default=200, help="of each of the loop's 8 games")
    parser.add_argument("--calls", action="store_true", help="time single calls instead")
    args = parser.parse_args()
    stories = [*map(find_game, args.games)]
    if args.calls:
        for story in stories:
            time_calls(story)
        return
    Stock(stories[0]).valid_actions()  # Loading spaCy is not counted.
    print("| Script | Game | Calls | Distinct states | Stock with a cache, s | Ours, s | Ratio |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: |")
    for script, size in ((tree_search, args.moves), (drrn_loop, args.steps)):
        for story in stories:
            print(compare(script, story, size), flush=True)


if __name__ == "__main__":
    main()
