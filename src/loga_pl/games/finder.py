"""Find the valid actions: one readable command for each distinct change to the world."""

import ctypes
import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, get_args

from loga_pl.errors import UserError, did_you_mean
from loga_pl.games import saved
from loga_pl.games.actions import Action, parse_action, split_actions
from loga_pl.games.blanks import ORDER
from loga_pl.games.emulator import Emulator, Scene
from loga_pl.games.forms import Forms
from loga_pl.games.grammar import arrange_templates, spell_directions
from loga_pl.games.memory import Memory
from loga_pl.games.nouns import INFERENCE, Nouns, Reach
from loga_pl.games.prompts import RANDOM
from loga_pl.games.questions import answers
from loga_pl.games.search import Search
from loga_pl.games.syntax import Syntax
from loga_pl.games.trials import Finding
from loga_pl.games.zmachine import PAYS, Noise
from loga_pl.hashing import stable_hash

ActionSet = Literal["default", "extended", "full"]

_REACH = dict(zip(get_args(ActionSet), Reach, strict=True))
_LAYOUT = 4  # Change it with `memory.py` or with what a search finds, to drop saved memories.
_CHANCY = "?"  # In place of an answer that is filed under the game's random numbers too.
_WALLS = 3
_FARM_REPEATS = 6
_COMMAND = r"[\t -\[\]-~]{1,256}"  # What can be typed, and the marks around its objects.
_ANSWER = re.compile(rf"{_COMMAND}(?:\n{_COMMAND})*")


def check_action_set(action_set: object) -> None:
    if action_set not in get_args(ActionSet):
        hint = did_you_mean(str(action_set), get_args(ActionSet))
        raise UserError(f"action_set is 'default', 'extended' or 'full', not {action_set!r}.{hint}")


class Finder:
    """Valid actions for the scenes of one emulator.

    Directions and `wait` are tried in every scene. The rest comes from a search, which depends on
    nothing but the scene, or from the memory of one. `remember=False` is the plain version: it
    tries every command, every time.
    """

    def __init__(
        self, emulator: Emulator, action_set: str = "default", remember: bool = True
    ) -> None:
        check_action_set(action_set)
        self.emulator = emulator
        self.action_set = action_set
        file, templates = emulator.story.file, emulator.frotz.templates
        self.directions = spell_directions(file, templates)
        self._always = ("wait", *self.directions.values())
        # Inform makes directions objects, and Jericho counts what can be done to them.
        self._nouns = Nouns(file, with_directions=emulator.story.profile is None)
        cheats = emulator.facts.cheats.split()
        syntax = Syntax(file)
        if action_set == "full":
            templates = [*templates, *syntax.missing_templates(templates)]
        arranged = [t for t in arrange_templates(file, templates) if t not in self._always]
        arranged = [t for t in arranged if t.split()[0] not in cheats]
        arranged += [ORDER] * (action_set == "full")
        self.templates = tuple(dict.fromkeys([*self._always, "look", *arranged]))
        self._search = Search(
            emulator, Forms(arranged, syntax), self._nouns, _REACH[action_set], remember
        )
        self._memory, self._remembers = Memory(), remember
        self._calls = self._hits = 0
        self._fault_offset = -emulator.faults

    def valid_actions(self, scene: Scene) -> list[str]:
        """The commands of `actions`, as plain strings."""
        return list(map(str, self.actions(scene)))

    def actions(self, scene: Scene) -> tuple[Action, ...]:
        """Never empty: where nothing changes the world, a player can still wait."""
        self._calls += 1
        if scene.asking:
            return answers(scene, self._nouns)
        return self._commands(scene)

    def synonym(self, scene: Scene, command: str, among: Sequence[str]) -> str | None:
        """The first of `among` that would change the world just as `command` would."""
        effect, *effects = scene.effects_of([command, *among])
        alike = [each for each, its in zip(among, effects, strict=True) if its == effect]
        if self.action_set != "full":
            return alike[0] if effect and alike else None
        # It offers commands that Jericho cannot tell from idle ones, or from each other.
        if command.lower() in among:
            return command.lower()

        def reply(text: str) -> str:
            return INFERENCE.sub("", self.emulator.attempt(scene, text).text)

        wanted = reply(command)
        return next((each for each in alike if reply(each) == wanted), None)

    def _commands(self, scene: Scene) -> tuple[Action, ...]:
        look, inventory = scene.after("look"), scene.after("inventory")
        words = self._nouns.vocabulary(look.text, inventory.text)
        effects = scene.quick_effects(self._always)
        idle_effect = look.effect if look.effect == inventory.effect else 0
        look_effect = look.effect if self.action_set != "default" else idle_effect
        # The heading tells light from dark, which the object table may not.
        heading = look.text.strip().partition("\n")[0][:20]
        # Which effects coincide decides the answer. What they are also depends on rooms visited.
        pattern = [*effects, look_effect, 0]
        seen = f"{heading}\n{words}\n".encode() + bytes(map(pattern.index, pattern))
        key = stable_hash(seen + self.emulator.nearby_bytes(scene))

        text = self._memory.recall(key, scene)
        if is_marked := text == _CHANCY:
            text = self._memory.recall(_with_luck(key, scene), scene)
        if text is not None:
            self._hits += 1
            return split_actions(text)

        found = self._search.run(scene, idle_effect, self._always)
        always = map(Finding, effects, found.signatures, self._always)
        last = Finding(look_effect, 0, "look")
        text = "\n".join(self._choose(scene, [*always, *found.findings, last]))
        if self._remembers:
            # Where the turn itself does something by chance, so may it do after any command.
            is_fickle = (idle_effect or effects[0]) and look.state[RANDOM] != scene.state[RANDOM]
            is_chancy = found.is_chancy or is_fickle
            if is_chancy and not is_marked:
                self._memory.store(key, found.condition, _CHANCY)
            key = _with_luck(key, scene) if is_chancy else key
            self._memory.store(key, found.condition, text)
        return split_actions(text)

    def _choose(self, scene: Scene, findings: list[Finding]) -> list[str]:
        """The first command that makes each change, unless it is a point farm."""
        # Where several directions change nothing but the same variable, they are walls.
        idle = Counter(each.signature for each in findings[: len(self._always)] if not each.effect)
        commands, effects, signatures = [], {0}, {0, *(s for s, n in idle.items() if n >= _WALLS)}
        for effect, signature, command in findings:
            is_new = signature not in signatures if signature else effect not in effects
            if is_new and not (effect & PAYS and is_farm(scene, parse_action(command))):
                commands.append(command)
            effects.add(effect)
            signatures.add(signature)
        if "wait" not in commands and (self.action_set != "default" or not commands):
            commands.append("wait")
        return commands

    def stats(self) -> dict[str, int]:
        """Totals: `calls`, the `hits` among them, and the `faults` of any command, even a probe."""
        faults = self._fault_offset + self.emulator.faults
        return {"calls": self._calls, "hits": self._hits, "faults": faults}

    def state_dict(self) -> bytes:
        fields = {"layout": self._layout(), "stats": self.stats(), "answers": self._memory.texts}
        return saved.pack("finder", fields, b"".join([self._search.noise, *self._memory.pieces()]))

    def load_state_dict(self, data: bytes) -> None:
        """Raises `UserError`, and changes nothing, if `data` is damaged."""
        fields, raw = saved.unpack("finder", data)
        memory, noise, size = Memory(), Noise(), ctypes.sizeof(Noise)
        # The memory is only a cache: one made for other templates is dropped, not refused.
        if fields["layout"] == self._layout():
            if not all(isinstance(t, str) and _ANSWER.fullmatch(t) for t in fields["answers"]):
                raise saved.damaged("finder", "an answer is not a list of commands")
            if len(raw) < size:
                raise saved.damaged("finder", "its memory is cut short")
            memory, noise = Memory.read(fields["answers"], raw[size:]), Noise.from_buffer_copy(raw)
        self._memory, self._search.noise = memory, noise
        stats = fields["stats"]
        self._calls, self._hits = stats["calls"], stats["hits"]
        self._fault_offset = stats["faults"] - self.emulator.faults

    def _layout(self) -> int:
        story, revision = self.emulator.story, self.emulator.facts.revision
        return stable_hash(
            repr((story.checksum, self.action_set, self.templates, _LAYOUT, revision))
        )


def _with_luck(key: int, scene: Scene) -> int:
    return stable_hash(repr((key, scene.state[RANDOM])))


def is_farm(scene: Scene, command: str) -> bool:
    """Whether a command that pays has the very same effect again and again."""
    effect = scene.after(command).effect
    for _ in range(_FARM_REPEATS):
        scene = scene.after(command)
        if not scene.playable or scene.effect != effect:
            return False
    return True
