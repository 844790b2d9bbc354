"""Count how many of stock Jericho's effects the finder offers, in games it was not timed on.

    python -m benchmarks.finder_coverage [GAME ...]

The finder answers at every step of the game's walkthrough, so its memory is in use. At evenly
spaced steps, and again after three random moves from each, its answer is compared with Jericho's.
"""

import argparse
import random

from benchmarks.stock import Stock
from loga_pl.games.catalog import find_game
from loga_pl.games.emulator import Emulator, Scene
from loga_pl.games.finder import Finder

OTHER_GAMES = """
    905 advent adventureland balances deephome enchanter infidel library omniquest planetfall zork2
    acorncourt"""


def measure(game: str, points: int, max_steps: int, verbose: bool) -> str:
    story = find_game(game)
    stock, emulator, chooser = Stock(story), Emulator(story), random.Random(0)
    finder = Finder(emulator)
    walkthrough = stock.env.get_walkthrough()[:-1][:max_steps]
    sampled = {len(walkthrough) * (2 * n + 1) // (2 * points) for n in range(points)}
    states = wanted = offered = 0

    def compare(scene: Scene, path: list[str]) -> None:
        nonlocal states, wanted, offered
        stock.replay(path)
        if not scene.playable or not (answer := stock.valid_actions()):
            return
        theirs, ours = stock.effects(answer[0]), stock.effects(finder.valid_actions(scene))
        missed = [commands[0] for effect, commands in theirs.items() if effect not in ours]
        states, wanted = states + 1, wanted + len(theirs)
        offered += len(theirs) - len(missed)
        if verbose and missed:
            print(f"  {game}, step {len(path)}: missed {missed}")

    scene = emulator.start(None)
    for step, command in enumerate(walkthrough):
        if step in sampled:
            detour, path = scene, walkthrough[:step]
            compare(scene, path)
            for _ in range(3):
                if detour.playable:
                    path.append(chooser.choice(finder.valid_actions(detour)))
                    detour = emulator.play(detour, path[-1])
            compare(detour, path)
        else:
            finder.valid_actions(scene)
        scene = emulator.play(scene, command)
    return f"| {game} | {states} | {offered} of {wanted} | {offered / max(wanted, 1):.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=OTHER_GAMES.split())
    parser.add_argument("--points", type=int, default=5, help="sampled steps in each game")
    parser.add_argument("--max-steps", type=int, default=100, help="of each walkthrough")
    parser.add_argument("--verbose", action="store_true", help="list what was missed")
    args = parser.parse_args()
    print("| Game | States | Effects offered | Share |\n| --- | --- | --- | --- |")
    for game in args.games:
        print(measure(game, args.points, args.max_steps, args.verbose), flush=True)


if __name__ == "__main__":
    main()
