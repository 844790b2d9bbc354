"""Play and try commands. A `Scene` is a moment of a game that nothing can change."""

import ctypes
import re
import struct
import weakref
from collections.abc import Sequence
from typing import NamedTuple

from loga_pl.errors import UserError
from loga_pl.games import saved
from loga_pl.games.bindings import Frotz
from loga_pl.games.catalog import Story
from loga_pl.games.commands import MAX_COMMAND_LENGTH as MAX_COMMAND_LENGTH
from loga_pl.games.commands import encode, require_text
from loga_pl.games.facts import facts_of
from loga_pl.games.prompts import KEYS, PROMPT, Parser, place, wants_key
from loga_pl.games.rules import profiled_reply, profiled_world, rules_for
from loga_pl.games.zmachine import Outcome, Performer, Status, lib

# Budgets count jumps, never seconds, so a busy machine cannot turn a slow command into a fault.
PLAY_BUDGET = 20_000_000
_TRIAL_BUDGET_BASE = 200_000
_TRIAL_BUDGET_LOOKS = 100
_MAX_OPENING_QUESTIONS = 12
_ASIDES = ("look", "inventory")
_HEADER_BYTES: int = lib.snapshot_header_bytes()


class Thing(NamedTuple):
    """A row of the story's object table."""

    number: int
    parent: int
    attributes: int


class Scene:
    """A game waiting for input, and what the command that led there printed and did."""

    __slots__ = (
        "_after", "_asking", "effect", "emulator", "object", "score", "state", "status", "text"
    )  # fmt: skip

    def __init__(self, emulator: "Emulator", state: bytes, text: str, outcome: Outcome) -> None:
        self.emulator = emulator
        self.state = state
        self.text = text
        self.score: int = outcome.score
        self.status: int = outcome.status
        self.effect: int = outcome.effect
        """Equal for commands that change the world alike, and 0 for no change."""
        self.object: int = outcome.first
        """Hidden state: the first object of the command, if the story went on to carry it out."""
        self._after: dict[str, Scene] = {}
        self._asking: bool | None = None

    @property
    def playable(self) -> bool:
        return self.status == Status.WAITING

    @property
    def asking(self) -> bool:
        """The story wants a key, or an answer such as "yes", rather than a command."""
        if self._asking is None:
            self._asking = self.emulator.is_question(self)
        return self._asking

    @property
    def ended(self) -> bool:
        return self.status == Status.ENDED

    @property
    def won(self) -> bool:
        """The game has ended in victory, rather than by a death or by quitting."""
        return self.ended and self.emulator.is_victory(self)

    @property
    def faulted(self) -> bool:
        """The command hung or halted, so the state is still the one before it."""
        return self.status >= Status.FAULT

    def effects_of(self, commands: Sequence[str]) -> list[int]:
        """The effect that each would have if played. Refuses what `Emulator.play` would."""
        effects = []
        for command in commands:
            require_text(command)
            trial = self._after.get(command) or self.emulator.attempt(self, command)
            self.emulator.require_room(command, trial.status)
            effects.append(trial.effect)
        return effects

    def quick_effects(self, commands: Sequence[str]) -> list[int]:
        """The same without making scenes, for commands known to be plain lower-case words."""
        known = self._after
        fresh = iter(self.emulator.effects(self, [each for each in commands if each not in known]))
        return [known[each].effect if each in known else next(fresh) for each in commands]

    def variables(self) -> tuple[int, ...]:
        """Hidden state: the story's global variables."""
        start = _HEADER_BYTES + self.emulator.story.file.globals_address
        return struct.unpack(">240H", self.state[start : start + 480].ljust(480, b"\0"))

    def after(self, command: str) -> "Scene":
        """Where `command` would lead. Kept, since the finder and the hashes ask alike.

        A question would take `look` or `inventory` for its answer, so there they are not typed:
        `look` gives the room's name, as a status line would, and `inventory` nothing.
        """
        if command not in self._after:
            if command in _ASIDES and self.asking:
                return self._aside(command)
            self._after[command] = self.emulator.attempt(self, command)
        return self._after[command]

    def _aside(self, command: str) -> "Scene":
        file, things = self.emulator.story.file, self.emulator.nearby(self)
        room = things[0].number if things and command == "look" else 0
        # Inform's status line shows the first variable, which in the dark is not the true room.
        is_shown = not file.made_by_inform or room == self.variables()[0]
        name = "".join(file.object_names[room : room + is_shown])
        # Inform calls an object that has no name by its identifier, in brackets.
        text = "" if name.startswith("(") else name
        return Scene(self.emulator, self.state, text, Outcome(score=self.score))


class Emulator:
    """One story in one copy of Frotz. It keeps no game of its own, so any number can share it."""

    def __init__(self, story: Story) -> None:
        self.story = story
        self.facts = facts_of(story)
        self.frotz = Frotz(story)
        self.machine = lib.machine_new(self.frotz.handle)
        if not self.machine:
            raise ImportError("Jericho's library lacks a symbol we need: install jericho==3.3.1")
        weakref.finalize(self, lib.machine_free, self.machine).atexit = False
        self.state_bytes: int = _HEADER_BYTES + story.file.memory_bytes
        self._state = ctypes.create_string_buffer(self.state_bytes)
        self._outcome = Outcome()
        self._outcome_ref = ctypes.byref(self._outcome)
        self._things = (ctypes.c_uint64 * (3 * 2001))()
        self._opening: tuple[int, bytes, str] | None = None
        self._parser: Parser | None = None
        self._prompt = b""
        self.knows_performer = False

        opening = self.start(None)
        self.player = self.frotz.player()
        self.rules = rules_for(story, self.frotz)
        lib.machine_set_rules(self.machine, ctypes.byref(self.rules))
        self.trial_budget = PLAY_BUDGET
        # A `look` that hangs would otherwise let every trial hang a hundred times as long.
        look_cost = 0 if opening.after("look").faulted else self._outcome.cost
        self.trial_budget = _TRIAL_BUDGET_BASE + _TRIAL_BUDGET_LOOKS * look_cost
        self._find_parser(opening)
        if story.profile:
            self._check_profile(opening)

    def _find_parser(self, scene: Scene) -> None:
        """Answer any opening questions. A story that never takes a command has no questions."""
        for reply in ("no", "yes", "1") * (_MAX_OPENING_QUESTIONS // 3):
            looked = self.attempt(scene, "look")
            if looked.state[PROMPT] == scene.state[PROMPT] and self._takes_commands(scene):
                counts = self.story.file.version >= 5
                buffer = lib.machine_input_buffer(self.machine)
                if buffer + 1 < self.story.file.memory_bytes:
                    self._parser = Parser(scene.state, buffer + 1 if counts else None)
                    self._prompt = scene.state[PROMPT]
                    self.rules.parser_pc, self.rules.parser_frames = place(scene.state)
                    lib.machine_set_rules(self.machine, ctypes.byref(self.rules))
                return
            if not (scene := self.attempt(scene, reply)).playable:
                return

    @property
    def first_prompt(self) -> Scene | None:
        """The first scene that takes commands, under the standard seed."""
        return self.restore(self._parser.state, "") if self._parser else None

    def set_performer(self, performer: Performer) -> None:
        lib.machine_set_performer(self.machine, ctypes.byref(performer))
        self.knows_performer = True

    def _takes_commands(self, scene: Scene) -> bool:
        if wants_key(self.story.file, scene.state):
            return False
        look, inventory = (self.attempt(scene, command).text for command in _ASIDES)
        return look != inventory

    def is_question(self, scene: Scene) -> bool:
        """Not every other prompt is one: "Which key do you mean?" takes a new command too."""
        if scene.state[PROMPT] == self._prompt or not (self._parser and scene.playable):
            return False
        return not self._takes_commands(scene)

    def start(self, seed: int | None) -> Scene:
        """The opening. As in Jericho, None and 0 mean the game's standard seed."""
        seed = seed or self.frotz.standard_seed
        if self._opening is None or self._opening[0] != seed:
            uncut = not (self.story.profile or self.facts.as_published)
            self.frotz.setup(seed, uncut)
            unstarted = self.story.file.data if self.story.profile else None
            if lib.machine_start(self.machine, seed, unstarted, PLAY_BUDGET, self._state):
                raise UserError(f"{self.story.path} hangs, halts or quits before its first prompt.")
            if uncut:
                lib.machine_cut_opening(self.machine)
            self._opening = (seed, self._state.raw, self._text())
        return self.restore(*self._opening[1:])

    def restore(self, state: bytes, text: str, status: int = Status.WAITING) -> Scene:
        """The scene with this `state`. Raises `UserError` unless the emulator can safely run it."""
        if len(state) != self.state_bytes:
            raise UserError(f"That saved game is not one of {self.story.name}.")
        if problem := lib.snapshot_problem(self.machine, state):
            raise saved.damaged("game", problem.decode())
        if not Status.WAITING <= status <= Status.ENDED:
            raise saved.damaged("game", "it is neither waiting for input nor over")
        lib.machine_load(self.machine, state)
        if status == Status.ENDED:
            self.frotz.set_text(text)
        outcome = Outcome(score=lib.machine_score(self.machine), status=status)
        return self._scored(Scene(self, state, text, outcome))

    def play(self, scene: Scene, command: str) -> Scene:
        """Make a move, with Jericho's own interpreter."""
        require_text(command)
        typed = self._typed(scene, command)
        lib.machine_play(
            self.machine, scene.state, typed, PLAY_BUDGET, self._state, self._outcome_ref
        )
        self.require_room(command, self._outcome.status)
        return self._scored(self._result(scene), scene)

    def require_room(self, command: str, status: int) -> None:
        """Raises `UserError` if `status` says that `command` overflows the story's input line."""
        if status == Status.TOO_LONG:
            raise UserError(f"The command {command!r} is too long for {self.story.name}.")

    def attempt(self, scene: Scene, command: str, idle: bool = False) -> Scene:
        """Try a command in the fast loop. What an `idle` one reads becomes the background."""
        typed = self._typed(scene, command) if command in KEYS else encode(command)
        budget = self.trial_budget
        lib.machine_try(
            self.machine, scene.state, typed, budget, idle, self._state, self._outcome_ref
        )
        trial = self._result(scene)
        if not trial.text and command == "look":
            trial.text = self._text()  # If it halted, the room's name will have come first.
        return self._scored(trial, scene) if self.facts.score_reply else trial

    def _typed(self, scene: Scene, command: str) -> bytes:
        is_key = command in KEYS and wants_key(self.story.file, scene.state)
        return encode(KEYS[command] if is_key else command)

    def _scored(self, scene: Scene, before: Scene | None = None) -> Scene:
        """Asks a story that keeps no score for it. An ending states its own."""
        if not (pattern := self.facts.score_reply) or not self._parser:
            return scene
        if before and scene.faulted:
            scene.score = before.score
            return scene
        stated = re.findall(pattern, scene.text)[-1:] if scene.ended else []
        if not stated:
            waiting, budget = self._parser.resume(scene.state), self.trial_budget
            lib.machine_try(self.machine, waiting, b"score", budget, False, None, self._outcome_ref)
            stated = re.findall(pattern, self._text())
        scene.score = int(stated[0]) if stated else 0
        return scene

    def effects(self, scene: Scene, commands: list[str]) -> list[int]:
        """For the finder's own commands, which are in lower case."""
        count, packed = len(commands), "\0".join(commands).encode()
        effects = (ctypes.c_uint64 * count)()
        lib.machine_effects(self.machine, scene.state, packed, count, self.trial_budget, effects)
        return effects[:]

    def nearby(self, scene: Scene) -> list[Thing]:
        """Hidden state: the player's room, then everything in it, in order of number."""
        flat = self._things[: 3 * lib.machine_nearby(self.machine, scene.state, self._things)]
        return list(map(Thing, flat[::3], flat[1::3], flat[2::3]))

    def nearby_bytes(self, scene: Scene) -> bytes:
        """The same, more quickly, for use as a key."""
        count = lib.machine_nearby(self.machine, scene.state, self._things)
        return ctypes.string_at(self._things, 24 * count)

    def world_state(self, scene: Scene) -> bytes:
        """Hidden state: bytes that differ exactly when Jericho's world state hash does."""
        if profile := self.story.profile:
            return profiled_world(self.story.file, profile, scene.state[_HEADER_BYTES:])
        lib.machine_load(self.machine, scene.state)
        return self.frotz.world_state()

    def is_victory(self, ending: Scene) -> bool:
        """By Inform's usual banner; or else by Jericho's rule, or a profile's maximum score."""
        if "*** You have won" in ending.text:
            return True
        if self.story.profile:
            return ending.score >= self.story.max_score
        return self.frotz.is_victory(ending.text)

    @property
    def faults(self) -> int:
        """How many commands, played or tried, have hung or halted."""
        return int(lib.machine_faults(self.machine))

    @property
    def routine_calls(self) -> int:
        """By all its commands so far: a measure of time that repeats exactly, as jumps do not."""
        return int(lib.machine_routines(self.machine))

    def _result(self, before: Scene) -> Scene:
        if self._outcome.status >= Status.FAULT:
            return Scene(self, before.state, "", self._outcome)
        return Scene(self, self._state.raw, self._text(), self._outcome)

    def _text(self) -> str:
        text = self.frotz.text()
        return profiled_reply(self.story.file, text) if self.story.profile else text

    def _check_profile(self, opening: Scene) -> None:
        """A wrong `score_global` would score 0 for ever, so see that the story reports it."""
        story = self.story
        assert story.profile
        where = story.profile_path
        if opening.after("look").ended:
            raise UserError(f"{where}: end_global must be 0 while the game goes on, but is not.")
        if "score" not in story.file.dictionary or not opening.after("score").text.strip():
            return
        at = _HEADER_BYTES + self.rules.score_address
        marked = opening.state[:at] + (1237).to_bytes(2) + opening.state[at + 2 :]
        before, after = (self.restore(s, "").after("score").text for s in (opening.state, marked))
        if any(map(str.isdigit, before)) and "1237" not in after:
            raise UserError(f"{where}: score_global is not the number that `score` reports.")
