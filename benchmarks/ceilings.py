"""The score that each game's walkthrough reaches with only the offered commands. Prints CSV.

    python -m benchmarks.ceilings [GAME ...]

Each command of the walkthrough is replaced by offered ones that do the same. Where there are none,
the offered command is played that lets the rest of the walkthrough score most, or none at all.
Every score was really reached, so it is a lower bound on what an action set allows: a walkthrough
that has lost a turn or a random number may fail where a player would find another way.
"""

import argparse
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import get_args

import jericho
import numpy as np

from loga_pl.games.catalog import find_game, suite
from loga_pl.games.emulator import Emulator, Scene
from loga_pl.games.finder import ActionSet, Finder
from loga_pl.games.grammar import SHORT_DIRECTIONS
from loga_pl.games.nouns import INFERENCE

LOOKAHEAD, MOST_STAND_INS, MOST_GUESSES = 80, 30, 4
PATIENCE = 25  # After so many steps in another room than the walkthrough's, it has lost its way.


def score_ahead(scene: Scene, commands: Sequence[str]) -> int:
    best = scene.score
    for command in commands:
        if not scene.playable:
            break
        scene = scene.emulator.attempt(scene, command)
        best = max(best, scene.score)
    return best


def reply(scene: Scene) -> str:
    return INFERENCE.sub("", scene.text).strip()


def distance(scene: Scene, other: Scene) -> int:
    """How many objects are in different places, or have different attributes."""
    file = scene.emulator.story.file
    start, count = file.object_address(1) - file.memory_bytes, len(file.object_names) - 1
    a, b = (
        np.frombuffer(each.state[start:], np.uint8, count * file.object_bytes).reshape(count, -1)
        for each in (scene, other)
    )
    flipped, width = a ^ b, file.attribute_bytes
    mask = np.array(scene.emulator.rules.attribute_mask[:width], np.uint8)
    parents = flipped[:, width : width + 1 + (file.version > 3)]
    return int(2 * parents.any(1).sum() + (flipped[:, :width] & mask).any(1).sum())


def stand_ins(
    scene: Scene, command: str, rest: Sequence[str], offered: Callable[[Scene], list[str]]
) -> Iterator[str]:
    """The offered commands that are played in place of `command`."""

    def outlook(choice: list[str]) -> int:
        return score_ahead(scene, [*choice, *rest[:LOOKAHEAD]])

    target = scene.after(command)
    options = {each: scene.after(each) for each in offered(scene)}
    same = [c for c, s in options.items() if (s.effect, reply(s)) == (target.effect, reply(target))]
    if same:
        # Two buttons may both say "Click."
        yield same[0] if len(same) == 1 else max(same, key=lambda each: outlook([each]))
        return

    # A command may first pick its object up, which under `full` takes a command of its own.
    for take in (c for c in options if c.startswith("take ") and c.split()[-1] in command.lower()):
        held = options[take]
        if held.playable and (
            then := [c for c in offered(held) if reply(held.after(c)) == reply(target)]
        ):
            yield from [take, then[0]]
            return

    # A command may do the work of several: `take lamp and sword`.
    at, path = scene, []
    while len(path) < MOST_STAND_INS and at.playable and (apart := distance(at, target)):
        nearest = min(offered(at), key=lambda each: distance(at.after(each), target))
        if distance(at.after(nearest), target) >= apart:
            break
        at, path = at.after(nearest), [*path, nearest]

    words = set(re.findall(r"\w+", f"{command} {target.text}".lower()))

    def likeness(each: str) -> tuple[bool, int]:
        said = re.findall(r"\w+", options[each].text.lower())
        return each == "wait", 4 * len(words.intersection(each.split())) - len(words ^ {*said})

    guesses = [[each] for each in sorted(options, key=likeness, reverse=True)[:MOST_GUESSES]]
    # Passing the turn keeps in step with the game's clock, so at a tie that is next best.
    choices = [path] * bool(path) + guesses[: "wait" in options] + [[]] + guesses
    yield from max(choices, key=outlook)


def ceiling(game: str, action_set: str) -> int:
    story = find_game(game)
    emulator = Emulator(story)
    finder, scene = Finder(emulator, action_set), emulator.start(None)
    offered, best, lost = cache(finder.valid_actions), scene.score, 0
    walkthrough = jericho.FrotzEnv(str(story.path)).get_walkthrough()
    ways = {short: finder.directions[word] for word, short in SHORT_DIRECTIONS.items()}
    original = scene
    for step, command in enumerate(walkthrough):
        offered.cache_clear()
        original = emulator.play(original, command) if original.playable else original
        way = ways.get(command.lower(), finder.directions.get(command.lower()))
        # A direction that changes something is always offered, or else its synonym is.
        is_plain = (
            way
            and not scene.asking
            and scene.after(way).effect not in (0, scene.after("wait").effect)
        )
        for each in (
            [way] if is_plain else stand_ins(scene, command, walkthrough[step + 1 :], offered)
        ):
            scene = emulator.play(scene, each)
        best = max(best, scene.score)
        is_astray = emulator.nearby(scene)[0].number != emulator.nearby(original)[0].number
        lost = (lost + 1) * is_astray
        if not scene.playable or lost == PATIENCE:
            break
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=list(suite()))
    games = parser.parse_args().games
    print("game", "maximum", *get_args(ActionSet), sep=",")
    for game in games:
        scores = [ceiling(game, each) for each in get_args(ActionSet)]
        print(game, find_game(game).max_score, *scores, sep=",", flush=True)


if __name__ == "__main__":
    main()
