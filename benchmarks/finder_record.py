"""Record stock Jericho's valid actions in ten states of a game, for the finder's tests.

    python -m benchmarks.finder_record tests/games/recorded [GAME ...]

The states are five evenly spaced steps among the walkthrough's first 100, and the end of a detour
of three of Jericho's own valid actions from each. A line has the commands that lead to its state.
"""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.stock import Stock
from loga_pl.games.catalog import find_game

# The development games that are not among the paper's six.
RECORDED_GAMES = [
    "905", "advent", "balances", "deephome", "dragon", "enchanter", "library", "omniquest",
    "temple", "zenon", "ztuu",
]  # fmt: skip
POINTS, DETOUR, MOST_STEPS = 5, 3, 100


def record(game: str) -> Iterator[dict[str, object]]:
    stock, chooser = Stock(find_game(game)), random.Random(0)
    walkthrough = stock.env.get_walkthrough()[:-1][:MOST_STEPS]
    for point in range(POINTS):
        steps, detour = len(walkthrough) * (2 * point + 1) // (2 * POINTS), []
        stock.replay(walkthrough[:steps])
        valid, _ = stock.valid_actions()
        yield {"walkthrough_steps": steps, "then": [], "valid": sorted(valid)}
        # Each is drawn from the first state's actions, which saves asking again.
        for command in chooser.choices(sorted(valid) or ["wait"], k=DETOUR):
            stock.replay([*walkthrough[:steps], *detour, command])
            detour += [] if stock.env.game_over() or stock.env.victory() else [command]
        stock.replay([*walkthrough[:steps], *detour])
        yield {
            "walkthrough_steps": steps,
            "then": detour,
            "valid": sorted(stock.valid_actions()[0]),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("games", nargs="*", default=RECORDED_GAMES)
    args = parser.parse_args()
    args.folder.mkdir(exist_ok=True)
    for game in args.games:
        lines = [json.dumps(case) + "\n" for case in record(game)]
        (args.folder / f"{game}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
