"""Python's side of `zmachine/screen.h`: which of many commands may do something."""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from loga_pl.games.emulator import Emulator, Scene
from loga_pl.games.forms import Lines
from loga_pl.games.zmachine import MAX_CHOICES, Lead, Measure, Survey, lib

_MAX_LEADS = 2**21  # More than there are commands in any room of the suite.


class Filling(NamedTuple):
    values: bytes
    """Numbers, or the dictionary addresses of words."""
    placeholder: int
    """The typed value that they replace once it is parsed; or 0, for an unknown word, before."""
    are_words: bool


class Screens:
    """Leads pile up until they are taken. Each bears the number that its screen was given."""

    def __init__(self, emulator: Emulator) -> None:
        self._machine, self._budget = emulator.machine, emulator.trial_budget
        self._leads: np.ndarray[Any, Any] = np.zeros(_MAX_LEADS, np.dtype(Lead))
        self._survey = Survey(leads=self._leads.ctypes.data, capacity=_MAX_LEADS)
        self._reference = ctypes.byref(self._survey)

    def begin(self, scene: Scene, command: str, idle: Sequence[Scene]) -> bool:
        """Learn what a turn reads from an idle command on an object. False if it has none.

        What the `idle` scenes differ in from `scene` is scratch, and they are needed for `NET`.
        """
        self._survey.is_chancy = self._survey.count = 0
        self.measure(Measure.LOGGED)
        trial = (scene.state, command.encode(), self._budget)
        if not lib.search_learn_turn(self._machine, *trial, bool(idle)):
            return False
        for each in idle:
            lib.search_ignore(self._machine, scene.state, each.state)
        return True

    def measure(self, measure: Measure) -> None:
        self._survey.measure = measure

    @property
    def measures_net(self) -> bool:
        return bool(self._survey.measure == Measure.NET)

    @property
    def is_chancy(self) -> bool:
        """Whether other random numbers would have changed any leads since `begin`."""
        return bool(self._survey.is_chancy)

    def take_leads(self) -> np.ndarray:
        leads, self._survey.count = self._leads[: self._survey.count].copy(), 0
        return leads

    def parse(self, scene: Scene, command: str) -> int:
        """The object that `command` is about, or 0. If there is one, `actions` may follow."""
        return int(lib.search_parse(self._machine, scene.state, command.encode(), self._budget))

    @property
    def is_parser_loud(self) -> bool:
        """Whether Jericho takes the last parse itself for a change, as in most Infocom stories."""
        return bool(lib.search_is_parser_loud(self._machine))

    def actions(self, number: int, lines: Lines, first: int, second: int, partners: bytes) -> None:
        """Each line in place of the parsed command. Either object may be `PARTNER`."""
        survey = self._prepare(number, lines.actions, lines.verbs, partners)
        survey.is_meta, survey.stand_in, survey.placeholder = lines.is_meta, 0, 0
        survey.first, survey.second, survey.is_order = first, second, False
        survey.has_words = False
        lib.search_actions(self._machine, self._reference)

    def words(
        self, scene: Scene, command: str, filling: Filling, stand_in: int = 0, objects: bytes = b""
    ) -> bool:
        """`command`, with each of the filling's values in place of its placeholder.

        Each of `objects` takes the place of the object `stand_in`, and counts as a line. False if
        the story never carries out a command on that.
        """
        survey = self._prepare(0, objects, objects, filling.values)
        survey.is_meta, survey.stand_in, survey.first = None, stand_in, 0
        survey.placeholder, survey.has_words = filling.placeholder, filling.are_words
        survey.is_order = "," in command
        trial = (scene.state, command.encode(), self._budget)
        return bool(lib.search_words(self._machine, *trial, self._reference))

    def signature(self, scene: Scene, command: str) -> int:
        """Of one command, or 0 if it does nothing."""
        self.words(scene, command, Filling(b"", 0, are_words=False))
        return int(self.take_leads()["signature"].sum())

    def _prepare(self, number: int, actions: bytes, verbs: bytes, partners: bytes) -> Survey:
        survey = self._survey
        survey.screen, survey.actions, survey.verbs = number, actions, verbs
        survey.line_count = min(len(actions) // 2, MAX_CHOICES)
        survey.partners, survey.partner_count = partners, min(len(partners) // 2, MAX_CHOICES)
        return survey
