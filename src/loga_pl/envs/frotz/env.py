"""Jericho's `FrotzEnv`, on our emulator and finder. docs/frotz-env.md lists the differences."""

import copy
import ctypes
import operator
import os
import random
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import wraps
from hashlib import md5
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import jericho
import numpy as np
from jericho import DictionaryWord, UnsupportedGameWarning, ZObject
from jericho.util import get_subtree

from loga_pl.envs.frotz import commands
from loga_pl.envs.frotz.moment import RAM, Moment, State, from_state, to_state
from loga_pl.envs.frotz.objects import read_object, world_hash
from loga_pl.envs.frotz.opening import kept_engine, open_engine
from loga_pl.envs.frotz.own_engine import OwnEngine

_Method = TypeVar("_Method", bound=Callable[..., Any])
_ANY_SEED = -1
_entropy = random.SystemRandom()  # A script's own random numbers are left as they were.


def _exclusive(method: _Method) -> _Method:
    """Environments of one story share an engine, and may be used from different threads."""

    @wraps(method)
    def locked(self: "FrotzEnv", *args: Any, **kwargs: Any) -> Any:
        with self._engine.lock:
            return method(self, *args, **kwargs)

    return cast(_Method, locked)


class FrotzEnv(jericho.FrotzEnv):  # type: ignore[misc]
    """Stands in for `jericho.FrotzEnv`, whose documentation describes every method.

    Args:
        story_file: A story file's path, or the name of a game in the catalog.
        seed: None or 0 for the walkthrough's seed if there is one, and -1 for any.
    """

    def __init__(self, story_file: str | os.PathLike[str], seed: int | None = None) -> None:
        self.load(story_file, seed)

    def load(self, story_file: str | os.PathLike[str], seed: int | None = None) -> None:
        given = os.fspath(story_file)
        self._engine = engine = open_engine(given)
        story = engine.story
        self.story_file = os.fsencode(given if Path(given).is_file() else story.path)
        self.is_fully_supported = engine.is_supported
        self._bindings, self.act_gen = copy.deepcopy((engine.bindings, engine.act_gen))
        if not engine.is_supported:
            damage = " It may be damaged: it does not match the checksum in its header."
            _unsupported(
                f"Game '{given}' is not fully supported. Score, move, change detection will be "
                "disabled, unless a profile describes it (see docs/own-story.md)."
                + damage
                * (not story.file.is_intact)
            )
        self.seed(seed)
        self._begin()
        player = story.profile and story.profile.player_object
        self.player_obj_num: int = player or engine.library.get_self_object_num()

    @_exclusive
    def _begin(self) -> None:
        story, seed = self._engine.story, ctypes.c_int(operator.index(self._seed)).value
        if not (story.profile or story.path.is_file()):
            raise FileNotFoundError(story.path)  # Frotz would end the process.
        # Frotz's random numbers depend on only the low 31 bits of a seed.
        seed = _entropy.randrange(1, 2**15) if seed == _ANY_SEED else seed % 2**31
        self._moment = self._engine.start(seed)
        self._last_move: tuple[Moment, str] | None = None

    def reset(self) -> tuple[str, dict[str, int]]:
        self._begin()
        return self._moment.text, self._info()

    @_exclusive
    def step(self, action: str) -> tuple[str, int, bool, dict[str, int]]:
        engine, before, command = self._engine, self._moment, commands.typed(action)
        if not before.halted:
            command, self._moment = commands.play(engine, before, command)
            self._last_move = before, command
            if isinstance(engine, OwnEngine) and engine.restarts(self._moment):
                self._begin()
        now = self._moment
        return now.text, now.score - before.score, now.over, self._info()

    def _info(self) -> dict[str, int]:
        return {"moves": self._moment.moves, "score": self._moment.score}

    def close(self) -> None:
        """The emulator is freed with the last environment that uses it."""

    __del__ = close

    def get_score(self) -> int:
        return self._moment.score

    def get_moves(self) -> int:
        return self._moment.moves

    def get_max_score(self) -> int:
        return self._engine.story.max_score or int(self._engine.library.get_max_score())

    def victory(self) -> bool:
        return self._moment.won

    def game_over(self) -> bool:
        return self._moment.lost

    def _emulator_halted(self) -> bool:
        return self._moment.halted

    def get_state(self) -> State:
        return to_state(self._moment, self._engine.story.file.data)

    @_exclusive
    def set_state(self, state: State) -> None:
        """Takes Jericho's states too. Raises `UserError`, and changes nothing, for a bad one."""
        moment, is_judged = from_state(state, self._moment.snapshot)
        self._engine.check(moment)
        self._moment = moment if is_judged else self._engine.judge(moment)

    def copy(self) -> Self:
        return copy.copy(self)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        shared = (self._engine, self._moment, self._last_move)
        memo.update({id(each): each for each in shared})
        twin.__dict__.update(copy.deepcopy(vars(self), memo))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_engine": self._engine.story}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _engine=kept_engine(state["_engine"]))
        self.set_state(self.get_state())

    @property
    def frotz_lib(self) -> ctypes.CDLL:
        """Jericho's library with this game in it, for reading."""
        return self._engine.show(self._moment)

    _get_ram = _exclusive(jericho.FrotzEnv._get_ram)
    _get_special_ram = _exclusive(jericho.FrotzEnv._get_special_ram)

    @_exclusive
    def get_object(self, obj_num: int) -> ZObject | None:
        if (story := self._engine.story).profile:
            return read_object(story.file, self._moment.snapshot[RAM:], obj_num)
        return super().get_object(obj_num)

    @_exclusive
    def get_world_objects(self, clean: bool = False) -> Any:
        """A ctypes array of `ZObject`, by number."""
        if (story := self._engine.story).profile:
            things = [*map(self.get_object, range(1, len(story.file.object_names)))]
            return (ZObject * (len(things) + 1))((), *things)
        return super().get_world_objects(clean)

    @_exclusive
    def get_world_state_hash(self) -> str:
        engine = self._engine
        if engine.story.profile and isinstance(engine, OwnEngine):
            world = engine.emulator.world_state(engine.scene(self._moment))
            return md5(world, usedforsecurity=False).hexdigest()
        return world_hash(self.get_world_objects(clean=True), self._get_special_ram())

    @_exclusive
    def get_dictionary(self) -> list[DictionaryWord]:
        words = self._engine.dictionary
        return list(type(words).from_buffer_copy(words))

    @_exclusive
    def _disassemble_game(self) -> None:
        self._engine.library.disassemble(self._engine.bare_path())

    def get_walkthrough(self) -> list[str]:
        if "walkthrough" not in self.bindings:
            _unsupported("Unable to retrieve walkthrough for this game.")
            return []
        return cast(list[str], super().get_walkthrough())

    @_exclusive
    def get_valid_actions(
        self, use_object_tree: bool = True, use_ctypes: bool = True, use_parallel: bool = True
    ) -> list[str]:
        """The finder's, as `TextGameEnv` offers by default. The arguments change nothing."""
        engine = self._engine
        if not (engine.act_gen and isinstance(engine, OwnEngine)):
            _unsupported("Unable to find valid actions in an unsupported game.")
            return []
        return [] if self._moment.over else engine.finder.valid_actions(engine.scene(self._moment))

    @_exclusive
    def _identify_interactive_objects(
        self, observation: str = "", use_object_tree: bool = False
    ) -> dict[str, list[commands.Name]]:
        player = self.get_player_object() if use_object_tree else None
        room = player and self.get_object(player.parent)
        things = get_subtree(room.child, self.get_world_objects()) if room else []
        names = [thing.name for thing in things if thing.num != self.player_obj_num]
        return commands.interactive_objects(self._engine, self._moment, observation, names)

    @_exclusive
    def _filter_candidate_actions(
        self, candidate_actions: Iterable[Any], use_ctypes: bool = False, use_parallel: bool = False
    ) -> dict[tuple[Any, ...], list[str]]:
        if self._moment.over:
            return {}
        actions = [getattr(each, "action", each) for each in candidate_actions]
        groups = defaultdict(list)
        for action in commands.changing(self._engine, self._moment, actions):
            groups[self._raw_diff() if use_ctypes else super()._get_world_diff()].append(action)
        return groups

    def _raw_diff(self) -> tuple[np.uint16, ...]:
        diff = np.zeros((2, 64), np.uint16)
        self._engine.library.get_cleaned_world_diff(diff[0].ctypes.data, diff[1].ctypes.data)
        return tuple(diff.flat)

    @_exclusive
    def _world_changed(self) -> bool:
        return self._repeat_last_move() and bool(super()._world_changed())

    @_exclusive
    def _get_world_diff(self) -> tuple[tuple[tuple[int, int], ...], ...]:
        return super()._get_world_diff() if self._repeat_last_move() else ((),) * 4

    def _repeat_last_move(self) -> bool:
        """Fills the library's log again, since trials and other environments write to it."""
        return bool(self._last_move and not self._engine.play(*self._last_move).halted)


def _unsupported(message: str) -> None:
    warnings.warn(message, UnsupportedGameWarning, stacklevel=2)
