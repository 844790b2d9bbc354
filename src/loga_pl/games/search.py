"""Search one scene for the commands that change the world, and the best name for each change.

A screen says which commands may do something, and which of those do the same. One of each kind is
then tried in earnest. The result depends on nothing but the scene.
"""

import ctypes
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from loga_pl.games.actions import SLOT
from loga_pl.games.blanks import Blanks
from loga_pl.games.candidates import Candidates
from loga_pl.games.emulator import Emulator, Scene
from loga_pl.games.forms import Forms
from loga_pl.games.meanings import Meanings
from loga_pl.games.memory import CLAUSE_BYTES
from loga_pl.games.nouns import Noun, Nouns, Reach
from loga_pl.games.performer import find_performer
from loga_pl.games.screens import Screens
from loga_pl.games.trials import AS_TYPED, Finding, Synonyms, Trials
from loga_pl.games.words import Words
from loga_pl.games.zmachine import Noise, lib

_CHOOSY_VERBS = ("take", "drop", "climb down")


class Result(NamedTuple):
    findings: list[Finding]
    """The best names first."""
    signatures: list[int]
    """Under `full`, those of the commands that the finder always tries. Otherwise zeros."""
    condition: bytes
    """The clauses on which all that rests."""
    is_chancy: bool
    """It also rests on the game's next random numbers."""


class Search:
    """Without `screens` it tries every template on every object, and nothing else."""

    def __init__(
        self, emulator: Emulator, forms: Forms, nouns: Nouns, reach: Reach, screens: bool
    ) -> None:
        self._emulator, self._nouns, self._reach = emulator, nouns, reach
        self._is_full = reach is Reach.EVERY_OBJECT
        self._forms = forms
        self._blanks = Blanks(emulator.story.file, forms, self._is_full, emulator.facts.cheats)
        self._screens = Screens(emulator) if screens else None
        self._clauses = ctypes.create_string_buffer(CLAUSE_BYTES * 2**15)
        self.noise = Noise()
        if first := emulator.first_prompt:
            self._find_performer(first)

    def run(self, scene: Scene, idle_effect: int, always: Sequence[str]) -> Result:
        """`idle_effect` is what a turn changes by merely passing."""
        self._find_performer(scene)
        nouns, idle = self._begin(scene)
        nouns = [_with_other_meanings(scene, noun) if noun.is_unclear else noun for noun in nouns]
        names = [*(noun.name for noun in nouns), "all"]
        meanings = Meanings(scene, nouns)
        trials = Trials(scene, self._forms.templates, meanings, names, idle_effect, self._is_full)
        command = "examine " + next((noun.name for noun in nouns if noun.number), "me")
        screens, signatures = self._screens, [0] * len(always)
        if screens and screens.begin(scene, command, idle[:2] if self._is_full else ()):
            synonyms = self._screened(screens, scene, meanings, names, command, idle)
        else:
            is_terse = bool(screens) and _reads_two_words(scene)
            screens, synonyms = None, self._every_command(len(names), is_terse)
        for signature, candidates in synonyms:
            trials.confirm(signature, candidates)
        if screens and self._is_full:
            signatures = [0 if c == "wait" else screens.signature(scene, c) for c in always]
        clauses = lib.search_condition(self._emulator.machine, scene.state, self._clauses)
        condition = ctypes.string_at(self._clauses, CLAUSE_BYTES * clauses)
        return Result(trials.findings(), signatures, condition, bool(screens and screens.is_chancy))

    def _every_command(self, names: int, is_terse: bool) -> Iterator[Synonyms]:
        for rank, template in enumerate(self._forms.templates):
            if is_terse and template.count(" ") > 1:
                continue
            for objects in permutations(range(names), template.count(SLOT)):
                yield 0, [(rank, objects, AS_TYPED)]

    def _screened(
        self,
        screens: Screens,
        scene: Scene,
        meanings: Meanings,
        names: list[str],
        command: str,
        idle: list[Scene],
    ) -> Iterator[Synonyms]:
        forms = self._forms
        candidates = Candidates(scene, forms, screens, meanings, command)
        yield from candidates.by_net_change() if self._is_full else candidates.by_logged_change()
        if self._blanks.blanks:
            text = " ".join(each.text for each in idle) if self._is_full else ""
            yield from Words(scene, self._blanks, screens, meanings, names).synonyms(text)
        for rank in forms.unread:
            # A screen stops after the first of "all".
            is_screened = self._is_full and "all" not in forms.templates[rank].split()
            signature = screens.signature(scene, forms.templates[rank]) if is_screened else 0
            yield signature, [(rank, (), AS_TYPED)]

    def _find_performer(self, scene: Scene) -> None:
        """Nearly always the first prompt shows it. If not, some later scene will."""
        if self._forms.plain and not self._emulator.knows_performer:
            names = [noun.name for noun in self._begin(scene)[0]]
            if performer := find_performer(scene, self._forms.syntax, ["me", *names, "floor"]):
                self._emulator.set_performer(performer)

    def _begin(self, scene: Scene) -> tuple[list[Noun], list[Scene]]:
        """The nouns, and where the idle commands lead. What those read is the background."""
        emulator, idle = self._emulator, []

        def attempt(command: str, is_background: bool = True) -> Scene:
            idle.append(emulator.attempt(scene, command, idle=is_background))
            return idle[-1]

        noise = ctypes.byref(self.noise)
        lib.search_begin(emulator.machine, scene.state, emulator.trial_budget, noise)
        room, *things = emulator.nearby(scene)
        nouns = self._nouns.identify(
            [attempt("look").text, attempt("inventory").text],
            room.number,
            [thing for thing in things if thing.number != emulator.player],
            lambda name: attempt(f"examine {name}", not self._is_full),  # It may change a variable.
            self._reach,
        )
        return nouns, idle


def _reads_two_words(scene: Scene) -> bool:
    """The oldest parsers take a verb and a noun, and ignore the rest."""
    replies = [scene.after(f"take {rest}").text for rest in ("all", "all xqzjv", "xqzjv all")]
    return replies[0] == replies[1] != replies[2]


def _with_other_meanings(scene: Scene, noun: Noun) -> Noun:
    """A verb that looks only in the hands, or only in the room, may find one thing of that name."""
    trials = (scene.emulator.attempt(scene, f"{verb} {noun.name}") for verb in _CHOOSY_VERBS)
    return noun._replace(meanings=(*sorted({*noun.meanings, *(t.object for t in trials)} - {0}),))
