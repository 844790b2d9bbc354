"""Find the valid actions: one readable command for each distinct change to the world."""

import ctypes
import re
from itertools import chain
from typing import Any, Literal, get_args

import numpy as np

from loga_pl.errors import UserError, did_you_mean
from loga_pl.games import saved
from loga_pl.games.actions import Action, fill, has_objects, parse_action, split_actions
from loga_pl.games.emulator import Emulator, Scene, Thing
from loga_pl.games.grammar import arrange_templates, spell_directions
from loga_pl.games.marking import marker
from loga_pl.games.nouns import Nouns
from loga_pl.games.questions import answers
from loga_pl.games.storyfile import StoryFile
from loga_pl.games.topics import topic_keys
from loga_pl.games.zmachine import PAYS, Finding, Search, lib
from loga_pl.hashing import stable_hash

ActionSet = Literal["default", "extended"]

MEMORY_WORDS = 48 * 2**20
MAX_ANSWERS = 200_000
_LAYOUT = 12_582_912  # Change it with the records in memo.h, so that saved memories are dropped.
_MAX_FINDINGS = 2**16
_META_VERB = 0x02
_FARM_REPEATS = 6
_COMMAND = r"[\t -\[\]-~]{1,256}"  # What can be typed, and the marks around its objects.
_ANSWER = re.compile(rf"{_COMMAND}(?:\n{_COMMAND})*")


def check_action_set(action_set: object) -> None:
    if action_set not in get_args(ActionSet):
        hint = did_you_mean(str(action_set), get_args(ActionSet))
        raise UserError(f"action_set is 'default' or 'extended', not {action_set!r}.{hint}")


class Finder:
    """Valid actions for the scenes of one emulator.

    Directions and `wait` are tried in every scene. The rest is remembered at two levels: whole
    answers, by the state of the room; and, for each object or pair, the templates that did
    nothing. Each memory holds only while the bytes that its commands read stay as they were.
    `remember=False` tries everything every time.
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
        arranged = [t for t in arrange_templates(file, templates) if t not in self._always]
        arranged = [t for t in arranged if t.split()[0] not in cheats]
        self._templates = [[t for t in arranged if t.count("OBJ") == n] for n in range(3)]
        self.templates = tuple(dict.fromkeys(chain(self._always, ["look"], *self._templates)))

        self._search = Search(remember=remember, budget=emulator.trial_budget)
        for objects, group in enumerate(self._templates):
            formats = [_format(file, template) for template in group]
            self._search.templates[objects] = (ctypes.c_char_p * len(group))(*formats)
            self._search.template_count[objects] = len(group)
        self._search_ref = ctypes.byref(self._search)
        self._findings = (Finding * _MAX_FINDINGS)()
        self._calls = self._hits = 0
        self._fault_offset = -emulator.faults
        self._forget()

    def valid_actions(self, scene: Scene) -> list[str]:
        """The commands of `actions`, as plain strings."""
        return list(map(str, self.actions(scene)))

    def actions(self, scene: Scene) -> tuple[Action, ...]:
        """Never empty: where nothing changes the world, a player can still wait."""
        self._calls += 1
        if scene.asking:
            return answers(scene, self._nouns)
        return self._commands(scene)

    def _commands(self, scene: Scene) -> tuple[Action, ...]:
        if self._memo[0] > 0.95 * MEMORY_WORDS or len(self._answers) > MAX_ANSWERS:
            self._forget()
        look, inventory = scene.after("look"), scene.after("inventory")
        words = self._nouns.vocabulary(look.text, inventory.text)
        effects = scene.quick_effects(self._always)
        idle_effect = look.effect if look.effect == inventory.effect else 0
        look_effect = look.effect if self.action_set == "extended" else idle_effect
        # The heading tells light from dark, which the object table may not.
        heading = look.text.strip().partition("\n")[0][:20]
        # Which effects coincide decides the answer. What they are also depends on rooms visited.
        pattern = [*effects, look_effect, 0]
        seen = f"{heading}\n{words}\n".encode() + bytes(map(pattern.index, pattern))
        key = stable_hash(seen + self.emulator.nearby_bytes(scene))

        known: int = lib.search_recall(self._search_ref, scene.state, key)
        # Loading cannot tell every answer's number from a mask, so some are first checked here.
        if 0 <= known < len(self._answers):
            self._hits += 1
            return split_actions(self._answers[known])
        self._search.idle_effect = idle_effect
        found, condition = self._sweep(scene, self.emulator.nearby(scene), heading)
        found = [*zip(effects, self._always, strict=True), *found, (look_effect, "look")]
        answer = self._choose(scene, found)
        text = "\n".join(answer)
        if condition:
            if self._answer_ids.setdefault(text, len(self._answers)) == len(self._answers):
                self._answers.append(text)
            lib.search_store(self._search_ref, key, condition, self._answer_ids[text])
        return split_actions(text)

    def _sweep(
        self, scene: Scene, things: list[Thing], heading: str
    ) -> tuple[list[tuple[int, str]], int]:
        """(effect, marked command) for all that works, best name first; and what that rests on."""
        emulator = self.emulator

        def idle(command: str) -> Scene:
            return emulator.attempt(scene, command, idle=True)

        prelude = lib.search_begin(emulator.machine, self._search_ref, scene.state)
        nouns = self._nouns.identify(
            [idle("look").text, idle("inventory").text],
            [thing for thing in things[1:] if thing.number != emulator.player],
            lambda name: idle(f"examine {name}"),
            reveal=self.action_set == "extended",
        )
        names = [noun.name for noun in nouns] + ["all"]
        place, keys = topic_keys(things, emulator.player, nouns, heading, prelude)
        condition = ctypes.c_uint32()
        count = lib.search_sweep(
            emulator.machine,
            self._search_ref,
            scene.state,
            place,
            len(names),
            (ctypes.c_char_p * len(names))(*(name.encode() for name in names)),
            (ctypes.c_uint64 * len(keys))(*keys),
            self._findings,
            _MAX_FINDINGS,
            ctypes.byref(condition),
        )
        ranked = []
        in_hand = [any(t.parent == emulator.player for t in noun.things) for noun in nouns] + [True]
        for each in self._findings[:count]:
            template = self._templates[each.objects][each.template]
            command = fill(template, [names[each.first], names[each.second]][: each.objects])
            vague = "all" in command.split()
            odd = each.objects == 2 and not in_hand[each.first]
            order = (vague, each.objects, each.template, odd, each.first, each.second)
            ranked.append((order, each.effect, command))
        return [(effect, command) for _, effect, command in sorted(ranked)], condition.value

    def _choose(self, scene: Scene, candidates: list[tuple[int, str]]) -> list[str]:
        """The first command with each effect, unless it is a point farm."""
        names: dict[int, str] = {}
        for effect, command in candidates:
            names.setdefault(effect, command)
        commands = [
            command
            for effect, command in names.items()
            if effect and not (effect & PAYS and _is_farm(scene, parse_action(command)))
        ]
        if "wait" not in commands and (self.action_set == "extended" or not commands):
            commands.append("wait")
        return commands

    def _forget(self) -> None:
        """Emptying the memory when it is full is what bounds it."""
        memo = np.zeros(MEMORY_WORDS, "<u8")
        memo[0] = lib.memo_header_words()
        self._adopt(memo, np.zeros(0, np.uint8), [])

    def _adopt(self, memo: np.ndarray, uses: np.ndarray, answers: list[str]) -> None:
        """`uses` is what the check found each loaded word of `memo` to be."""
        self._memo, self._uses, self._answers = memo, uses, answers
        self._answer_ids = {text: i for i, text in enumerate(answers)}
        self._search.words, self._search.capacity = memo.ctypes.data, len(memo)
        self._search.uses, self._search.loaded = uses.ctypes.data, len(uses)

    def stats(self) -> dict[str, int]:
        """Totals: `calls`, the `hits` among them, and the `faults` of any command, even a probe."""
        faults = self._fault_offset + self.emulator.faults
        return {"calls": self._calls, "hits": self._hits, "faults": faults}

    def state_dict(self) -> bytes:
        fields = {"layout": self._layout(), "stats": self.stats(), "answers": self._answers}
        return saved.pack("finder", fields, self._memo[: self._memo[0]].data)

    def load_state_dict(self, data: bytes) -> None:
        """Raises `UserError`, and changes nothing, if `data` is damaged."""
        fields, words = saved.unpack("finder", data)
        # The memory is only a cache: one made for other templates is dropped, not refused.
        if fields["layout"] == self._layout():
            answers = self._read_answers(fields["answers"])
            self._adopt(*self._read_memo(words, len(answers)), answers)
        else:
            self._forget()
        stats = fields["stats"]
        self._calls, self._hits = stats["calls"], stats["hits"]
        self._fault_offset = stats["faults"] - self.emulator.faults

    def _read_memo(self, words: memoryview, answers: int) -> tuple[np.ndarray, np.ndarray]:
        count, odd_bytes = divmod(len(words), 8)
        if odd_bytes or count > MEMORY_WORDS:
            raise saved.damaged("finder", f"no memory is {len(words):,} bytes long")
        memo, uses = np.zeros(MEMORY_WORDS, "<u8"), np.zeros(count, np.uint8)
        memo[:count] = np.frombuffer(words, "<u8")
        machine = self.emulator.machine
        if problem := lib.memo_problem(machine, memo.ctypes.data, uses.ctypes.data, count, answers):
            raise saved.damaged("finder", problem.decode())
        return memo, uses

    def _read_answers(self, answers: list[Any]) -> list[str]:
        """Older finders saved commands without marking their objects, so those are marked now."""
        if not all(isinstance(text, str) and _ANSWER.fullmatch(text) for text in answers):
            raise saved.damaged("finder", "an answer is not a list of commands")
        mark = marker(self.templates, lambda name: name == "all" or self._nouns.is_name(name))
        return [
            text if has_objects(text) else "\n".join(map(mark, text.split("\n")))
            for text in answers
        ]

    def _layout(self) -> int:
        story = self.emulator.story
        shape = (lib.memo_header_words(), _LAYOUT + self.emulator.facts.revision)
        return stable_hash(repr((story.checksum, self.action_set, self._templates, shape)))


def _is_farm(scene: Scene, command: str) -> bool:
    """Whether a command that pays has the very same effect again and again."""
    effect = scene.after(command).effect
    for _ in range(_FARM_REPEATS):
        scene = scene.after(command)
        if not scene.playable or scene.effect != effect:
            return False
    return True


def _format(file: StoryFile, template: str) -> bytes:
    """A template as `search.h` wants it."""
    flags = file.dictionary.get(template.split()[0][: file.word_length], 0)
    mark = "!" if template == "diagnose" or (file.made_by_inform and flags & _META_VERB) else ""
    return (mark + template.replace("%", "").replace("OBJ", "%s")).encode()
