"""Search the suite for wrong scores, missed endings, dead prompts and point farms.

    python -m benchmarks.truth                    # every game
    python -m benchmarks.truth night --detours 200 --seed 1

Each game's walkthrough is played, with detours of random commands from random steps. Every state
is held to what the game itself prints. A problem is listed with the commands that lead to it.
"""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import md5

from jericho import defines

from loga_pl.games.actions import fill, parse_action
from loga_pl.games.catalog import Story, find_game, suite
from loga_pl.games.emulator import Emulator, Scene
from loga_pl.games.finder import Finder
from loga_pl.games.grammar import arrange_templates
from loga_pl.games.nouns import Nouns

_TRIES = 40  # Random commands tried for each step of a detour, to find one that does something.
_MAX_ANSWERS = 300  # Followed from one question before it counts as dead.
_REPEATS = 4
_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_TEENS = "fifteen sixteen seventeen eighteen nineteen"
_WORDS = {word: n for n, word in enumerate(f"{_UNITS} {_TEENS}".split())}
_WORDS |= {word: 10 * n for n, word in enumerate(["twenty", "thirty", "forty", "fifty"], 2)}
_STATED = re.compile(
    r"(?:scored?(?: is| would be| of)?|potential is|Grunk have|You have|rating of) (-?\d+)\b"
    r"|scored ([a-z-]+) out of|stumbled into ([a-z]+) traps?"
)
_FINAL_QUESTION = re.compile(r"one of the answers above|restart\b.*\bquit\b|another game", re.I)


def walkthrough(story: Story) -> list[str]:
    digest = md5(story.file.data, usedforsecurity=False).hexdigest()
    return list(defines.BINDINGS_DICT[digest]["walkthrough"].split("/"))


def stated_score(scene: Scene) -> int | None:
    """What the game says in an ending, or in reply to `score`. None if it does not say."""
    text = scene.text
    if scene.asking:
        return None
    if not scene.ended:
        reply = scene.after("score")
        if reply.score != scene.score:
            return None  # Asking took a turn, which paid.
        text = reply.text + (reply.after("").text if reply.asking else "")
    if not (found := _STATED.findall(text)) or "possible 0" in text:  # It keeps no score.
        return None
    number, words, traps = found[-1 if scene.ended else 0]
    if number:
        return -int(number) if "rating of" in text else int(number)
    if traps:
        return 10 * _WORDS[traps] if traps in _WORDS else None
    return sum(_WORDS[word] for word in words.split("-"))


def _asks_to_restart(question: Scene) -> bool:
    again = question.after("xqzj")  # A last pause leads to an ending, and is not one.
    return bool(_FINAL_QUESTION.search(question.text + again.text * again.asking))


@dataclass
class Report:
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)


class Search:
    def __init__(self, game: str, seed: int = 0) -> None:
        story = find_game(game)
        self.emulator, self.report = Emulator(story), Report()
        self._finder, self._chooser = Finder(self.emulator), random.Random(f"{game} {seed}")
        self._nouns = Nouns(story.file, with_directions=False)
        self._templates = arrange_templates(story.file, self.emulator.frotz.templates)

    def run(self, detours: int, length: int) -> Report:
        commands = walkthrough(self.emulator.story)
        starts = Counter(self._chooser.choices(range(len(commands)), k=detours))
        scene = self.emulator.start(None)
        for step, command in enumerate(commands):
            for _ in range(starts[step]):
                self._detour(scene, step, length)
            scene = self._check(scene, command, f"step {step + 1}")
        if not scene.won:
            self.report.problems.append("the walkthrough does not win")
        return self.report

    def _detour(self, scene: Scene, step: int, length: int) -> None:
        path = []
        for _ in range(length):
            path.append(self._choose(scene))
            scene = self._check(scene, path[-1], f"step {step}, then {path}")
            if not scene.playable:
                return

    def _choose(self, scene: Scene) -> str:
        """Prefers what is rare: a command that changes the score, or raises a question."""
        choose = self._chooser.choice
        if scene.asking:
            return choose(self._finder.actions(scene))
        texts = scene.after("look").text, scene.after("inventory").text
        names = [*self._nouns.vocabulary(*texts).split(), "all", "me"]
        commands = [
            parse_action(fill(choose(self._templates), [choose(names), choose(names)]))
            for _ in range(_TRIES)
        ]
        trials = {command: scene.after(command) for command in commands}
        trials = {command: each for command, each in trials.items() if not each.faulted}
        rare = [command for command, t in trials.items() if t.score != scene.score or t.asking]
        usual = [command for command, trial in trials.items() if trial.effect]
        moves = [each for each in self._finder.directions.values() if scene.after(each).effect]
        return choose(choose([group for group in (rare, usual, moves) if group] or [["wait"]]))

    def _check(self, before: Scene, command: str, where: str) -> Scene:
        scene = self.emulator.play(before, command)
        if not scene.faulted:
            problems = self._problems(before, command, scene)
            self.report.problems += [f"{problem}: {where}" for problem in problems]
        return scene

    def _problems(self, before: Scene, command: str, scene: Scene) -> Iterator[str]:
        stated = stated_score(scene)
        seen = {"scores": stated is not None, "endings": scene.ended, "questions": scene.asking}
        self.report.counts.update(states=1, **seen)
        if stated not in (None, scene.score):
            yield f"the score is {scene.score}, but the game says {stated}"
        if scene.score > self.emulator.story.max_score:
            yield f"the score {scene.score} is over the maximum"
        if scene.asking and _asks_to_restart(scene):
            yield "a missed ending"
        elif scene.asking and not self._continues(scene):
            yield "a dead prompt"
        if scene.score > before.score and self._is_offered_farm(scene, command):
            yield "a point farm"

    def _continues(self, question: Scene) -> bool:
        """Whether the offered answers lead back to the game, or to its end."""
        queue = [question]
        for scene in queue:
            if not scene.asking:
                return True
            if len(queue) < _MAX_ANSWERS:
                queue += [scene.after(answer) for answer in self._finder.actions(scene)]
        return False

    def _is_offered_farm(self, scene: Scene, command: str) -> bool:
        for _ in range(_REPEATS):
            if not scene.playable or (again := scene.after(command)).score <= scene.score:
                return False
            before, scene = scene, again
        if self.emulator.world_state(before) != self.emulator.world_state(scene):
            return False  # Such as going north through new rooms.
        offered = self._finder.actions(before)
        return any(before.after(action).effect == scene.effect for action in offered)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=list(suite()))
    parser.add_argument("--detours", type=int, default=30, help="for each game")
    parser.add_argument("--length", type=int, default=15, help="the steps of a detour")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    totals, failures = Counter[str](), 0
    for game in args.games:
        report = Search(game, args.seed).run(args.detours, args.length)
        totals.update(report.counts)
        failures += len(report.problems)
        print(game, dict(report.counts), *report.problems, sep="\n    ", flush=True)
    print(f"In all: {dict(totals)}, {failures} problems, {time.process_time():.0f} CPU seconds")
    raise SystemExit(failures > 0)


if __name__ == "__main__":
    main()
