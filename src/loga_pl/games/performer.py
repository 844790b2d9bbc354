"""Find the routine by which a story's main loop carries out what its parser understood.

It is Infocom's PERFORM and Inform's `begin_action`. No story says where it is. But every reply is
printed from inside it, and it is told the action and both objects, whichever command is typed.
"""

import ctypes
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise, product
from typing import NamedTuple

from loga_pl.games.actions import spell
from loga_pl.games.emulator import Scene
from loga_pl.games.syntax import Syntax
from loga_pl.games.zmachine import MAX_ROLES, Call, CallLog, Performer, Role, lib

_FIRST_GLOBAL = 16
_MOST_PAIRS = 8
_ON_ONE = ("take OBJ", "push OBJ", "search OBJ")
_ON_TWO = ("tie OBJ to OBJ", "put OBJ on OBJ", "take OBJ from OBJ", "ask OBJ about OBJ")


class _Sample(NamedTuple):
    action: int
    verb: int
    calls: dict[tuple[int, int], Call]
    """Those in which it printed, the outermost first, by routine and depth."""


def find_performer(scene: Scene, syntax: Syntax, names: Sequence[str]) -> Performer | None:
    """None unless two of `names` are objects that the parser accepts here."""
    for first, second in islice(pairwise(dict.fromkeys(names)), _MOST_PAIRS):
        ones = list(_samples(scene, syntax, ["examine OBJ"], first))
        twos = list(_samples(scene, syntax, _ON_ONE, second))
        for both in _samples(scene, syntax, _ON_TWO, first, second):
            trios = product(ones, twos, [both])
            if found := [each for trio in trios for each in _performers(scene, *trio)]:
                # The oldest Inform passes no arguments. Elsewhere they show the very routine.
                return max(found, key=lambda performer: performer.arguments > 0)
    return None


def _samples(
    scene: Scene, syntax: Syntax, templates: Iterable[str], *names: str
) -> Iterator[_Sample]:
    emulator = scene.emulator
    for template in templates:
        command, log = spell(template, names), CallLog()
        trial = (scene.state, command.encode(), emulator.trial_budget)
        lib.machine_calls(emulator.machine, *trial, ctypes.byref(log))
        by_place: dict[tuple[int, int], Call] = {}
        for call in log.printing[: log.count]:
            by_place.setdefault((call.pc, call.depth), call)
        for line in syntax.lines(template):
            yield _Sample(line.action, syntax.address(command.split()[0]), by_place)


def _performers(scene: Scene, *samples: _Sample) -> Iterator[Performer]:
    """The samples are commands on a first object, on a second, and on both."""
    most = len(scene.emulator.story.file.object_names)
    for place in samples[0].calls:
        if not all(place in sample.calls for sample in samples):
            continue
        held = list(zip(*(sample.calls[place].variables for sample in samples), strict=True))
        pairs = ((a, b) for a, b, again in held if 0 < a == again != b > 0 and max(a, b) < most)
        first, second = next(((a, b) for a, b in pairs if (0, 0, b) in held), (None, None))
        meanings = {
            tuple(sample.action for sample in samples): Role.ACTION,
            tuple(sample.verb for sample in samples): Role.VERB,
            (first, second, first): Role.FIRST,
            (0, 0, second): Role.SECOND,
        }
        roles = {i: meanings[values] for i, values in enumerate(held) if values in meanings}
        if {Role.ACTION, Role.FIRST, Role.SECOND} <= {*roles.values()}:
            passed = {role: i for i, role in roles.items() if i < _FIRST_GLOBAL}
            arguments = max(passed.values()) if {Role.ACTION, Role.SECOND} <= {*passed} else 0
            # Infocom leaves out the objects that a command lacks.
            arguments = arguments if scene.emulator.story.file.made_by_inform else 1
            # Arguments come last, since they are the ones to believe.
            order = [*roles][:MAX_ROLES][::-1]
            yield Performer(*place, arguments, len(order), (*order,), (*map(roles.get, order),))
