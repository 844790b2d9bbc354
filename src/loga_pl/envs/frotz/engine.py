"""What `FrotzEnv` asks of an emulator. An engine holds no game, so any number can share it."""

import ctypes
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from hashlib import md5
from typing import Any

from jericho import DictionaryWord, defines
from jericho.template_action_generator import TemplateActionGenerator

from loga_pl.envs.frotz.moment import Moment
from loga_pl.games.catalog import Story, bare_file
from loga_pl.games.nouns import Nouns

# The parts of speech, in a dictionary entry's first byte of data.
_INFORM_BITS = {"verb": 1, "meta": 2, "plural": 4, "prep": 8, "noun": 128}
_INFOCOM_BITS = {"special": 4, "prep": 8, "dir": 16, "adj": 32, "verb": 64, "noun": 128}


class Engine(ABC):
    """One story in one copy of Jericho's library. Hold `lock` while using it."""

    def __init__(self, story: Story, library: ctypes.CDLL) -> None:
        self.story, self.library, self.lock = story, library, threading.RLock()
        self.bindings = _bindings(story)
        self.act_gen = TemplateActionGenerator(self.bindings) if self.bindings else None
        self.is_supported = bool(story.profile or library.is_supported(bytes(story.path)))

    @abstractmethod
    def start(self, seed: int) -> Moment:
        """The opening, for a seed above 0."""

    @abstractmethod
    def play(self, moment: Moment, command: str, trial: bool = False) -> Moment:
        """Leaves what the command changed in the library's log. A `trial` gives up sooner."""

    @abstractmethod
    def show(self, moment: Moment) -> ctypes.CDLL:
        """The library, with `moment` in it."""

    @abstractmethod
    def judge(self, moment: Moment) -> Moment:
        """A moment from elsewhere, with its score and ending worked out."""

    @abstractmethod
    def check(self, moment: Moment) -> None:
        """Raises `UserError` if it can be told that `moment` is not safe to run."""

    def fit(self, moment: Moment, command: str) -> str:
        """As much of `command` as the story's input line holds."""
        return command

    def may_change(self, moment: Moment, commands: Sequence[str]) -> list[bool]:
        """False for each command that is known to do nothing."""
        return [True] * len(commands)

    def bare_path(self) -> bytes:
        """For Jericho's tools, which end the process unless they find a bare story there."""
        return bytes(bare_file(self.story.path, self.story.file))

    @cached_property
    def nouns(self) -> Nouns:
        return Nouns(self.story.file, with_directions=True)

    @cached_property
    def dictionary(self) -> "ctypes.Array[Any]":
        count = self.library.get_dictionary_word_count(self.bare_path())
        words: ctypes.Array[Any] = (DictionaryWord * count)()
        self.library.get_dictionary(words, count)
        self.library.ztools_cleanup()
        # Jericho reads these past the end of its buffer, if the dictionary is in high memory.
        file = self.story.file
        bits = _INFORM_BITS if file.made_by_inform else _INFOCOM_BITS
        for number, kinds in enumerate(file.parts_of_speech):
            for name, bit in bits.items():
                setattr(words[number], f"is_{name}", kinds & bit)
        return words


def _bindings(story: Story) -> dict[str, Any]:
    if profile := story.profile:
        return {
            "name": story.name,
            "rom": story.path.name,
            "seed": profile.seed,
            "grammar": ";".join(profile.templates),
            "max_word_length": story.file.word_length,
        }
    digest = md5(story.file.data, usedforsecurity=False).hexdigest()
    return dict(defines.BINDINGS_DICT.get(digest, {}))
