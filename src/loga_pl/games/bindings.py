"""The emulator's and the finder's use of Jericho from Python, its private calls included."""

import ctypes
import weakref
from functools import cache, lru_cache
from hashlib import md5
from importlib.resources import files
from json import loads

import numpy as np
from jericho import defines
from jericho.jericho import ZObject, _load_frotz_lib, dlclose_func
from jericho.template_action_generator import TemplateActionGenerator
from jericho.util import clean, recognized  # `jericho.util` itself is ctypes.util once torch is in

from loga_pl.games.catalog import Story, bundled

_NOP_THEN_READ = b"\xb4\xe4"
_BINDINGS = 59  # The length of Jericho's tables of functions, which have one for each game.


class Frotz:
    """A private copy of Jericho's C library, with one story in it."""

    def __init__(self, story: Story) -> None:
        self._story = story
        self._library = _load_frotz_lib()
        self.handle: int = self._library._handle
        self._text = (ctypes.c_char * 8192).in_dll(self._library, "world")
        weakref.finalize(self, _unload, self._library).atexit = False

        data = story.file.data
        if story.profile:
            # Jericho would run the opening unguarded, so it gets one that stops at once. It uses
            # the path only to pick bindings, and has none for the bundled game.
            start = story.file.start_address
            self._rom = data[:start] + _NOP_THEN_READ + data[start + 2 :]
            self._path = bytes(next(iter(bundled().values())))
            self.standard_seed = story.profile.seed
            self.templates = [*story.profile.templates]
        else:
            bindings = defines.BINDINGS_DICT.get(md5(data, usedforsecurity=False).hexdigest(), {})
            self._rom, self._path = data, bytes(story.path)
            self.standard_seed = bindings.get("seed", 1)
            self.templates = TemplateActionGenerator(bindings).templates if bindings else []

    def setup(self, seed: int, uncut: bool = False) -> None:
        """Start the story afresh. With `uncut`, `text` is then all that the opening printed."""
        cleaners = (ctypes.c_size_t * _BINDINGS).in_dll(self._library, "clean_observation_fns")
        usual = list(cleaners)
        if uncut:
            cleaners[:] = usual[:1] * _BINDINGS  # The first, for unknown stories, cuts nothing.
        self._library.dumb_clear_screen()  # The last trial's prompt is still there.
        self._library.shutdown()
        self._library.setup(self._path, seed, self._rom, len(self._rom))
        cleaners[:] = usual

    def text(self) -> str:
        """The reply to the last command."""
        return self._text.value.decode("latin-1")

    def set_text(self, reply: str) -> None:
        """Jericho reads endings, and some games' scores, from the last reply."""
        self._text.value = reply.encode("latin-1", "replace")[: len(self._text) - 1]

    def is_victory(self, reply: str) -> bool:
        """Whether Jericho takes `reply` to announce a win."""
        self.set_text(reply)
        return bool(self._library.victory())

    def player(self) -> int:
        if profile := self._story.profile:
            return profile.player_object
        return int(self._library.get_self_object_num())

    def scratch_attributes(self) -> list[int]:
        """The attributes whose changes mean nothing, whichever object has them."""
        if profile := self._story.profile:
            return list(profile.ignored_attributes)
        ignores = self._library.ignore_attr_diff
        objects = range(1, self._library.get_num_world_objs() + 1)
        return [bit for bit in range(48) if all(ignores(number, bit) for number in objects)]

    def world_state(self) -> bytes:
        """What `get_world_state_hash` reads of the loaded state, without formatting it as text."""
        objects = (ZObject * (self._library.get_num_world_objs() + 1))()
        self._library.get_world_objects(objects, True)
        special = np.zeros(self._library.get_special_ram_size(), np.uint8)
        self._library.get_special_ram(special.ctypes.data)
        return bytes(objects) + special.tobytes()


def _unload(library: ctypes.CDLL) -> None:
    library.shutdown()
    dlclose_func(library._handle)


@lru_cache(maxsize=4096)
def is_understood(reply: str) -> bool:
    """Whether Jericho takes `reply` to mean that the parser knew the command and its object."""
    return bool(recognized(clean(reply)))


@cache
def verb_counts() -> dict[str, int]:
    """How often players typed each verb, in the ClubFloyd transcripts."""
    return dict(loads((files("jericho") / "clubfloyd_verb_counts.json").read_bytes()))
