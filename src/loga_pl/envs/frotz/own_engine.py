"""The engine for nearly every story: the emulator and the finder that `TextGameEnv` uses."""

import ctypes
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from loga_pl.envs.frotz.engine import Engine
from loga_pl.envs.frotz.moment import Moment
from loga_pl.games.catalog import Story
from loga_pl.games.emulator import Emulator, Scene
from loga_pl.games.finder import Finder
from loga_pl.games.profile import Profile
from loga_pl.games.prompts import PROMPT, place
from loga_pl.games.zmachine import Status, lib

_RESTART = 0xB7


class OwnEngine(Engine):
    def __init__(self, story: Story) -> None:
        if not (story.in_suite or story.profile):
            _OpeningCheck(replace(story, profile=Profile(1, 0, 0, 1, ())))
        self.emulator = Emulator(story)
        super().__init__(story, self.emulator.frotz._library)
        # For TextWorld, Jericho reads these off the last status line, whichever game printed it.
        self._score, self._moves = (
            ctypes.c_int.in_dll(self.library, name) for name in ("tw_score", "move_count")
        )
        self._latest: tuple[Moment, Scene] | None = None
        self._opening: tuple[int, Moment] | None = None

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.emulator)

    def start(self, seed: int) -> Moment:
        if self._opening is None or self._opening[0] != seed:
            # Run it afresh, since only then does it set TextWorld's counts.
            self._score.value = self._moves.value = 0
            self.emulator._opening = None
            self._opening = seed, self._moment(self.emulator.start(seed))
        return self._opening[1]

    def play(self, moment: Moment, command: str, trial: bool = False) -> Moment:
        before = self.scene(moment)
        self._score.value, self._moves.value = moment.score, moment.moves
        scene = (self.emulator.attempt if trial else self.emulator.play)(before, command)
        if self.emulator.facts.score_reply:  # Asking for the score has overwritten the log.
            self.emulator.effects(before, [command.lower()])
        return moment.halt() if scene.faulted else self._moment(scene)

    def restarts(self, moment: Moment) -> bool:
        """Whether the game has stopped only in order to begin again."""
        return moment.over and self.story.file.data[place(moment.snapshot)[0]] == _RESTART

    def show(self, moment: Moment) -> ctypes.CDLL:
        self._score.value, self._moves.value = moment.score, moment.moves
        self._load(moment.snapshot, moment.narrative)
        return self.library

    def judge(self, moment: Moment) -> Moment:
        # An ending that Jericho misses shows by putting its question again.
        again = self.scene(moment).after("")
        ended = again.ended and again.state[PROMPT] == moment.snapshot[PROMPT]
        library = self.show(moment)
        status = (
            Status.ENDED if ended or library.game_over() or library.victory() else Status.WAITING
        )
        return self._moment(self.emulator.restore(moment.snapshot, moment.text, status))

    def check(self, moment: Moment) -> None:
        self.scene(moment)

    def fit(self, moment: Moment, command: str) -> str:
        scene = self.scene(moment)
        while command and self.emulator.attempt(scene, command).status == Status.TOO_LONG:
            command = command[:-1]
        return command

    def may_change(self, moment: Moment, commands: Sequence[str]) -> list[bool]:
        self.show(moment)
        return [*map(bool, self.scene(moment).quick_effects([*map(str.lower, commands)]))]

    def scene(self, moment: Moment) -> Scene:
        if self._latest is None or self._latest[0] is not moment:
            status = Status.ENDED if moment.over else Status.WAITING
            self._latest = moment, self.emulator.restore(moment.snapshot, moment.text, status)
        return self._latest[1]

    def _load(self, snapshot: bytes, narrative: bytes) -> None:
        lib.machine_load(self.emulator.machine, snapshot)
        self.library.set_narrative_text(narrative)

    def _moment(self, scene: Scene) -> Moment:
        won = scene.won
        self._load(scene.state, scene.text.encode("latin-1"))
        # In many games Jericho's `game_over` holds after a win too, and loops rely on that.
        lost = scene.ended and (not won or bool(self.library.game_over()))
        moves = self.library.get_moves()
        moment = Moment(scene.state, scene.text, scene.status, scene.score, moves, won, lost)
        self._latest = moment, scene
        return moment


class _OpeningCheck(Emulator):
    """Jericho runs an opening unguarded. That of a story with a profile, ours runs first."""

    def _check_profile(self, opening: Scene) -> None:
        pass
