"""Screen the commands on objects, and group those that may work by what each should do."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations_with_replacement, product
from typing import Any, NamedTuple

import numpy as np

from loga_pl.games.emulator import Scene
from loga_pl.games.forms import Form, Forms, Lines
from loga_pl.games.meanings import NOTHING, Meanings
from loga_pl.games.screens import Screens
from loga_pl.games.trials import ANY_OBJECT, AS_TYPED, Candidate, Synonyms
from loga_pl.games.zmachine import PARTNER, Measure

_TIDY = ("take ", "drop ", "put ")
_IDLE_FORMS = 12  # Among the best so many, one does nothing.
_SAMPLE = 8  # First objects: enough to show what their pairs all change.
_EACH = -2  # In place of a meaning.


class _Rows(NamedTuple):
    """One command for each place in these arrays."""

    signature: np.ndarray
    form: Any
    """A `Form` of arrays."""
    first: np.ndarray
    """The meaning that is the action's first object."""
    second: np.ndarray


class Candidates:
    """`idle` examines something."""

    def __init__(
        self, scene: Scene, forms: Forms, screens: Screens, meanings: Meanings, idle: str
    ) -> None:
        self._scene, self._forms, self._screens = scene, forms, screens
        self._meanings, self._nouns, self._idle_command = meanings, meanings.nouns, idle
        self._is_takeable = np.zeros(len(meanings.place), np.int64)
        self._screened: list[tuple[int, int, int]] = []  # A first line, and two meanings.

    def by_logged_change(self) -> list[Synonyms]:
        """As Jericho tells changes apart, which takes in what the parser itself does."""
        is_loud = self._screen_objects()
        rows = self._rows(leads := self._screens.take_leads())
        if self._screen_taken(rows):
            rows = self._rows(np.concatenate([leads, self._screens.take_leads()]))
        # These two reach things that have no name, too.
        many = self._of_many(rows)
        for rank in {self._forms.take, self._forms.drop} - {-1}:
            many.setdefault((rank, NOTHING), set()).add(rank)
        return [*self._sorted(rows, is_loud), *self._on_groups(many), *self._idle(rows, is_loud)]

    def by_net_change(self) -> list[Synonyms]:
        """A first round finds the scratch: the bytes that many actions change."""
        self._screens.measure(Measure.WRITERS)
        self._screen_objects(paired=_SAMPLE)
        self._screens.measure(Measure.NET)
        self._screen_objects()
        rows = self._rows(self._screens.take_leads())
        many = {
            (rank, partner): signatures
            for (rank, partner), signatures in self._of_many(rows).items()
            if len(signatures) > 1 and self._forms.templates[rank].startswith(_TIDY)
        }
        return [*self._sorted(rows, False), *self._on_groups(many)]

    def _screen_objects(self, paired: int | None = None) -> bool:
        """Returns whether Jericho takes a parse for a change. `paired` limits the first objects.

        Each name is parsed for its own screens, since a parser may note which word was used.
        """
        alone, single, pairs = self._forms.by_objects
        self._screens.parse(self._scene, parsed := self._idle_command)
        is_loud = self._screens.is_parser_loud
        self._screen(alone, NOTHING, NOTHING)
        examined = [noun.number for noun in self._nouns]
        for meaning, (place, number) in enumerate(self._meanings.pairs):
            noun = self._nouns[place]
            command = f"examine {noun.name}" if noun.number else self._idle_command
            if command != parsed and not self._screens.parse(self._scene, command):
                parsed = ""
                continue
            parsed = command
            self._screen(single, meaning, NOTHING)
            if paired is not None and meaning >= paired:
                continue
            self._screen(pairs, meaning, _EACH)
            # One object may stand for all the scenery, and then only the parser tells it apart.
            if examined.count(number) > 1 and not noun.things:
                self._screen(pairs, _EACH, meaning)
        return is_loud

    def _screen_taken(self, rows: _Rows) -> bool:
        """A command may work only because the parser first picks its object up."""
        forms, emulator = self._forms, self._scene.emulator
        loose = rows.first[
            (rows.form.rank == forms.take) & (self._meanings.is_held[rows.first] == 0)
        ]
        for meaning in dict.fromkeys(loose.tolist()):
            place, number = self._meanings.pairs[meaning]
            taken = emulator.attempt(self._scene, f"take {self._nouns[place].name}")
            held = (
                each.number for each in emulator.nearby(taken) if each.parent == emulator.player
            )
            if not (taken.playable and number in held):
                continue
            self._is_takeable[meaning] = 1
            if self._screens.parse(taken, f"examine {self._nouns[place].name}"):
                self._screen(forms.taking_only, meaning, NOTHING)
                self._screen(forms.taking_first, meaning, _EACH)
                self._screen(forms.taking_second, _EACH, meaning)
        return bool(self._is_takeable.any())

    def _screen(self, lines: Lines, first: int, second: int) -> None:
        if lines.actions:
            a, b = (
                PARTNER if m == _EACH else int(self._meanings.number[m]) for m in (first, second)
            )
            partners = self._meanings.packed if _EACH in (first, second) else b""
            self._screens.actions(len(self._screened), lines, a, b, partners)
            self._screened.append((lines.start, first, second))

    def _rows(self, leads: np.ndarray) -> _Rows:
        """A lead's line has several forms, and each gives a command."""
        forms = self._forms
        start, first, second = np.array(self._screened, np.int64).reshape(-1, 3)[leads["screen"]].T
        first, second = (
            np.where(each == _EACH, leads["partner"], each) for each in (first, second)
        )
        line, place = start + leads["line"], self._meanings.place
        counts = forms.counts[line] * ((place[first] != place[second]) | (first < 0))
        lead = np.repeat(np.arange(len(leads)), counts)
        form = np.arange(len(lead)) + (forms.starts[line] - counts.cumsum() + counts)[lead]
        return _Rows(
            leads["signature"][lead], Form(*forms.table[:, form]), first[lead], second[lead]
        )

    def _sorted(self, rows: _Rows, is_loud: bool) -> Iterator[Synonyms]:
        """What the parser does first is part of an effect, so it parts one signature's commands."""
        form, first, second, meanings = rows.form, rows.first, rows.second, self._meanings
        lacks = (
            form.takes_first > meanings.is_held[first],
            form.takes_second > meanings.is_held[second],
        )
        lifts = lacks[0] * self._is_takeable[first], lacks[1] * self._is_takeable[second]
        numbers = meanings.number[first], meanings.number[second]
        noise = is_loud * (meanings.loudness[first] + meanings.loudness[second])
        parsing = noise << 32 | lifts[0] * numbers[0] << 16 | lifts[1] * numbers[1]
        # Where a screen could not tell, each command stands alone.
        parsing = np.where(rows.signature == 0, np.arange(len(first)), parsing)
        typed = np.where(form.reverse, (second, first), (first, second))
        odd = (form.objects == 2) > meanings.in_hand[typed[0]]
        places = meanings.place[typed]
        order = np.lexsort((places[1], places[0], odd, form.rank, parsing, rows.signature))
        if self._scene.emulator.story.file.made_by_inform:  # It refuses what it cannot pick up.
            order = order[((lacks[0] == lifts[0]) & (lacks[1] == lifts[1]))[order]]
        table = np.stack([form.rank, form.objects, *places, form.action, *numbers], 1)[order]
        signature, parsing = rows.signature[order], parsing[order]
        differs = (signature[1:] != signature[:-1]) | (parsing[1:] != parsing[:-1])
        bounds = sorted({0, *(np.flatnonzero(differs) + 1).tolist(), len(order)})

        def synonyms(start: int, end: int) -> Iterator[Candidate]:
            for row in range(start, end):
                rank, objects, a, b, action, one, other = table[row].tolist()
                yield rank, (a, b)[:objects], (action, one, other) if objects else AS_TYPED

        return zip(signature[bounds[:-1]].tolist(), map(synonyms, bounds, bounds[1:]), strict=True)

    def _of_many(self, rows: _Rows) -> dict[tuple[int, int], set[int]]:
        """By template and second object: the signatures where the first could be "all"."""
        form, meanings = rows.form, self._meanings
        many = (form.many > form.reverse) & (meanings.is_usual[rows.second] == 1)
        many &= meanings.number[rows.first] != meanings.number[rows.second]
        columns = (each[many].tolist() for each in (form.rank, rows.second, rows.signature))
        leads: dict[tuple[int, int], set[int]] = {}
        for rank, partner, signature in zip(*columns, strict=True):
            leads.setdefault((rank, partner), set()).add(signature)
        return leads

    def _on_groups(self, leads: dict[tuple[int, int], set[int]]) -> Iterable[Synonyms]:
        """A command on "all" or on a plural does what it does on each, so the same leads count."""
        plurals = (i for i, noun in enumerate(self._nouns) if noun.is_plural)
        found: dict[object, list[Candidate]] = {}
        for group in [*plurals, len(self._nouns)]:
            for (rank, partner), signatures in sorted(leads.items()):
                places = (group, self._meanings.pairs[partner][0]) if partner >= 0 else (group,)
                key = (group, len(places), frozenset(signatures))
                found.setdefault(key, []).append((rank, places, ANY_OBJECT))
        return ((0, synonyms) for synonyms in found.values())

    def _idle(self, rows: _Rows, is_loud: bool) -> Iterator[Synonyms]:
        """An action that does nothing still has the effect of what the parser did."""
        nouns, (single, pairs) = self._nouns, self._forms.straight
        if self._scene.emulator.story.file.made_by_inform:
            # The story's own code may change something as it tries to settle a name.
            for place in (i for i, n in enumerate(nouns) if n.is_unclear and n.effect):
                yield from ((0, [(form.rank, (place,), AS_TYPED)]) for form in single)
        meanings = range(len(self._meanings.pairs))
        loose = [
            m
            for m in meanings
            if self._is_takeable[m] or (is_loud and not self._meanings.is_held[m])
        ]
        if not (is_loud or loose):
            return
        columns = (
            rows.form.rank,
            self._meanings.place[rows.first],
            self._meanings.place[rows.second],
        )
        busy = {*zip(*(each.tolist() for each in columns), strict=True)}

        def commands(forms: list[Form], *places: Sequence[int]) -> Iterator[Candidate]:
            for form, objects in product(forms[:_IDLE_FORMS], product(*places)):
                if len({*objects}) == len(objects) and (form.rank, *objects, -1)[:3] not in busy:
                    yield form.rank, objects, AS_TYPED

        alike: dict[int, list[int]] = {}
        for place, noun in enumerate(nouns if is_loud else ()):
            alike.setdefault(noun.effect, []).append(place)
        for places in alike.values():
            yield 0, commands(single, places)
        for both in combinations_with_replacement(alike.values(), 2):
            yield 0, commands(pairs, *both)
        for meaning in loose:
            place = self._meanings.pairs[meaning][0]
            yield 0, commands([form for form in single if form.takes_first], [place])
            for places in alike.values() if self._is_takeable[meaning] else ():
                yield 0, commands([form for form in pairs if form.takes_first], [place], places)
