"""Try the commands that a search proposes, and rank the names of what they do."""

import ctypes
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from loga_pl.games.actions import fill, spell
from loga_pl.games.bindings import is_understood
from loga_pl.games.emulator import Scene
from loga_pl.games.meanings import Meanings
from loga_pl.games.zmachine import PAYS, Outcome, Status, lib

Performed = tuple[int, ...]
"""The action and the two objects that the parser made of a command."""
ANY_OBJECT: Performed = (-1,)
"""In place of those: the parser must accept the command, as whatever it will."""
AS_TYPED: Performed = ()
"""In place of those: the parser has had its say already."""

Candidate = tuple[int, tuple[int, ...], Performed]
"""A template's rank; its objects, as places in the list of names; and what must be performed."""

Synonyms = tuple[int, Iterable[Candidate]]
"""A signature, or 0; and commands that should all have it, the best name first."""

_MOST_REFUSALS = 12  # In one list of synonyms.
_MOST_DOUBTS = 2  # Of a name's less usual meaning, in one template.


class Finding(NamedTuple):
    effect: int
    signature: int
    """If it is not 0, it tells the command's change from others in place of `effect`."""
    command: str
    """In its marked form."""


class Trials:
    """`names` begin with the nouns'. With `by_signature`, a signature is itself a change."""

    def __init__(
        self,
        scene: Scene,
        templates: Sequence[str],
        meanings: Meanings,
        names: Sequence[str],
        idle_effect: int,
        by_signature: bool,
    ) -> None:
        self._scene, self._templates, self._names = scene, templates, names
        self._nouns = meanings.nouns
        self._loose = {place for place, is_loose in enumerate(meanings.is_loose) if is_loose}
        self._idle_effect, self._by_signature = idle_effect, by_signature
        self._outcome = Outcome()
        self._tried: dict[tuple[int, tuple[int, ...]], tuple[Performed, int]] = {}
        self._doubts = Counter[tuple[int, int, int]]()
        self._found: dict[tuple[int, tuple[int, ...]], tuple[int, int]] = {}

    def confirm(self, signature: int, synonyms: Iterable[Candidate]) -> None:
        """Tries them in turn, until the parser accepts one."""
        refusals = 0
        for rank, objects, expected in synonyms:
            suspects = self._suspects(rank, objects, expected)
            if any(self._doubts[each] >= _MOST_DOUBTS for each in suspects):
                continue
            refusals += (rank, objects) not in self._tried
            performed, effect = self._tried.get((rank, objects)) or self._try(rank, objects)
            is_accepted = performed[1] if expected == ANY_OBJECT else expected in (performed, ())
            if self._by_signature and signature:
                if is_accepted := is_accepted and effect >= 0:
                    self._found[rank, objects] = (effect, signature)
            elif effect > 0:
                self._found.setdefault((rank, objects), (effect, 0))
            for each in suspects:
                self._doubts[each] += -(2**30) if is_accepted else 1
            if is_accepted or refusals >= _MOST_REFUSALS:
                return

    def _suspects(
        self, rank: int, objects: tuple[int, ...], expected: Performed
    ) -> list[tuple[int, int, int]]:
        """The names that would have to mean something else than they do after `examine`."""
        meant = expected[1:]
        nouns = (
            (i, self._nouns[i]) for i in objects if meant and self._nouns[i].number not in meant
        )
        return [
            (rank, i, number) for i, noun in nouns for number in meant if number in noun.meanings
        ]

    def _try(self, rank: int, objects: tuple[int, ...]) -> tuple[Performed, int]:
        """The effect is 0 if it is an idle turn's, and -1 if the command is not to be offered."""
        emulator, outcome = self._scene.emulator, self._outcome
        command = spell(self._templates[rank], [self._names[i] for i in objects])
        trial = (self._scene.state, command.encode(), emulator.trial_budget, self._idle_effect)
        lib.search_try(emulator.machine, *trial, ctypes.byref(outcome))
        effect = 0 if outcome.effect == self._idle_effect else outcome.effect
        is_dropped = outcome.took or outcome.status >= Status.FAULT
        if self._by_signature and max(objects, default=0) > len(self._nouns) and not effect & PAYS:
            # A story may note a word even as it says that it sees no such thing.
            is_dropped |= not is_understood(emulator.frotz.text())
        result = (outcome.action, outcome.first, outcome.second), -1 if is_dropped else effect
        self._tried[rank, objects] = result
        return result

    def findings(self) -> list[Finding]:
        """The best names first: the fewest objects, the plainest verb, and "all" last."""
        ranked = []
        for (rank, objects), found in self._found.items():
            command = fill(self._templates[rank], [self._names[i] for i in objects])
            is_odd = len(objects) == 2 and objects[0] in self._loose
            ranked.append(
                ("all" in command.split(), rank, is_odd, objects, Finding(*found, command))
            )
        return [finding for *_, finding in sorted(ranked)]
