"""A text game as a Gymnasium environment."""

import copy
import logging
import os
import string
from collections.abc import Sequence
from dataclasses import replace
from operator import index
from typing import Any, Literal, Self

import gymnasium as gym
import numpy as np

from loga_pl.envs.experience import TEXT_FIELDS, Steps
from loga_pl.envs.plug_ins import fields_of, hashes_of, is_whole
from loga_pl.envs.shown import Place, Shown
from loga_pl.envs.text_space import GameText
from loga_pl.errors import UserError
from loga_pl.games import saved
from loga_pl.games.catalog import find_game
from loga_pl.games.emulator import Emulator, Scene
from loga_pl.games.finder import Finder, check_action_set
from loga_pl.games.vocabulary import Vocabulary
from loga_pl.hashing import stable_hash
from loga_pl.state import LocationGraph, ObservationBuilder, StateHash, View

Texts = dict[str, str]
Info = dict[str, Any]
Bookmark = tuple[bytes, tuple[LocationGraph, StateHash | None, ObservationBuilder | None]]

MOST_REPEATS = 100  # that are told apart, so that a long wait is few states to learn
_MAX_SEED = 2**31 - 1
_DEFAULT_HASH = LocationGraph()
_NO_EPISODE = "No episode is in progress: call reset() first."
_MEMORIES = ("_graph", "state_hash", "_builder")

log = logging.getLogger(__name__)


class TextGameEnv(gym.Env[Texts, str]):
    """A Jericho game with `look`, `inventory`, valid actions and LoG hashes at every step.

    Args:
        game: A game's name, or a story file's path.
        game_seed: None for the game's standard seed, an integer for another fixed one, or
            "random" to draw one for each episode from the generator that `reset` seeds.
        step_limit: Episodes are truncated after this many steps.
        action_set: "default", as Jericho's; "extended"; or "full".
        state_hash: What fills `info["state_hashes"]`. It is copied.
        render_mode: "ansi" makes `render` return the last reply.
        fields: What adds further named texts to each observation. It is copied.
        invalid_limit: Count only the steps that change the world towards `step_limit`, and
            truncate after this many others in a row.
        count_repeats: Mix into the last state hash how often the episode has shown these very
            texts and hashes, so that an agent can answer them differently each time.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        game: str | os.PathLike[str] = "tidemill",
        game_seed: int | Literal["random"] | None = None,
        step_limit: int = 100,
        action_set: str = "default",
        state_hash: StateHash | None = _DEFAULT_HASH,
        render_mode: str | None = None,
        fields: ObservationBuilder | None = None,
        invalid_limit: int | None = None,
        count_repeats: bool = False,
    ) -> None:
        check_env_settings(game_seed, step_limit, action_set, invalid_limit)
        if not isinstance(state_hash, StateHash | None):
            raise UserError(f"state_hash must be a StateHash instance or None, not {state_hash!r}.")
        if render_mode not in (None, "ansi"):
            raise UserError(f"render_mode is None or 'ansi', not {render_mode!r}.")
        self.extra_fields = extra_fields(fields)
        self.always_searches = bool(fields and fields.needs_actions)
        self.story = find_game(game)
        self.game_seed = game_seed
        self.step_limit, self.invalid_limit = step_limit, invalid_limit
        self.render_mode, self.count_repeats = render_mode, count_repeats
        self.finder = Finder(Emulator(self.story), action_set)
        self.vocabulary = Vocabulary.of(self.story.file, self.finder.templates)
        names = (*TEXT_FIELDS, *self.extra_fields)
        texts: gym.Space[Any] = gym.spaces.Dict(dict.fromkeys(names, GameText()))
        self.observation_space = texts
        typed = string.ascii_letters + string.digits + string.punctuation.replace("\\", " ")
        self.action_space = gym.spaces.Text(60, min_length=0, charset=typed)
        self._begin(state_hash, fields)

    def _begin(self, state_hash: StateHash | None, builder: ObservationBuilder | None) -> None:
        """Set up all that siblings do not share."""
        self.state_hash, self._builder = copy.deepcopy((state_hash, builder))
        self._graph = self.state_hash if type(self.state_hash) is LocationGraph else LocationGraph()
        self._np_random = self._np_random_seed = None
        self._scene: Scene | None = None
        self._shown: Shown | None = None
        self._steps, self._repeats = Steps(), dict[int, int]()
        self._over = True

    def sibling(self) -> "TextGameEnv":
        """Another environment like this one, sharing its emulator and its finder's memory.

        Step siblings in turn, from one thread.
        """
        other = copy.copy(self)
        other._begin(self.state_hash, self._builder)
        return other

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Texts, Info]:
        super().reset(seed=seed)
        game_seed = self.game_seed
        if game_seed == "random":
            game_seed = int(self.np_random.integers(1, _MAX_SEED))
        self._scene = self.finder.emulator.start(game_seed and int(game_seed))
        self._steps, self._over, self._repeats = Steps(), False, {}
        for memory in filter(None, (self._graph, self.state_hash, self._builder)):
            memory.reset()
        return self._observe(self._scene, "", fault=False, search=True)

    def step(self, action: str) -> tuple[Texts, float, bool, bool, Info]:
        """Play any command. One that cannot be typed raises `UserError` and changes nothing."""
        return self._play(action, search=True)

    def skim(self, action: str) -> tuple[Texts, float, bool, bool, Info]:
        """`step`, for a caller who knows the next command: `valid_actions` is left empty."""
        return self._play(action, search=self.always_searches)

    def synonym(self, command: str, among: Sequence[str]) -> str | None:
        """The first of `among` that would change the world here just as `command` would."""
        trimmed = [*map(_trim, among)]
        found = self.finder.synonym(self._present(), _trim(command), trimmed)
        return None if found is None else among[trimmed.index(found)]

    def _play(self, action: str, search: bool) -> tuple[Texts, float, bool, bool, Info]:
        if self._over or self._scene is None:
            raise gym.error.ResetNeeded(_NO_EPISODE)
        emulator, before, action = self.finder.emulator, self._scene, _trim(action)
        scene = emulator.play(before, action)
        if fault := scene.faulted:
            log.debug("%r hung or halted %s; the episode is truncated", action, self.story.name)
            scene = emulator.restore(before.state, "")
        self._scene = scene
        self._steps = self._steps.after(valid=not self.invalid_limit or bool(scene.effect))
        end = self._end(scene, fault)
        self._over, truncated = end is not None, end not in (None, "game_over")
        # Most of what an agent composes is invalid, and probes would be most of such a step's cost.
        still = bool(self._steps.invalid and not self.state_hash and _read_alike(before, scene))
        observation, info = self._observe(scene, action, fault, search, still)
        return observation, float(scene.score - before.score), scene.ended, truncated, info

    def _end(self, scene: Scene, fault: bool) -> str | None:
        """Why the episode is over, if it is."""
        causes = {
            "game_over": scene.ended,
            "fault": fault,
            "step_limit": self._steps.counted >= self.step_limit,
            "invalid": self._steps.invalid == self.invalid_limit,
        }
        return next(filter(causes.get, causes), None)

    def observe(self) -> tuple[Texts, Info]:
        """What the last `reset` or `step` returned of the present state, even after a load."""
        scene, shown = self._present(), self._shown
        if shown is None:  # An older save did not keep it.
            return copy.copy(self)._observe(scene, "", fault=False, search=True)
        if scene.playable and not shown.actions:
            self._shown = shown = shown._replace(actions=self.finder.actions(scene))
        return self._report(scene, self._view(scene, ""), shown)

    def _present(self) -> Scene:
        if self._scene is None:
            raise gym.error.ResetNeeded(_NO_EPISODE)
        return self._scene

    def _view(self, scene: Scene, command: str) -> View:
        feedback = scene.text.strip()
        # A finished game answers everything with "RESTART, RESTORE or QUIT".
        inventory = scene.after("inventory").text.strip() if scene.playable else ""
        look = scene.after("look").text.strip() if scene.playable else ""
        known = (self.finder.directions, command, (), self.vocabulary)
        return View(feedback, inventory, look, scene.score, scene, *known)

    def _observe(
        self, scene: Scene, command: str, fault: bool, search: bool, still: bool = False
    ) -> tuple[Texts, Info]:
        """If the world has stood `still`, so do the place and the valid actions."""
        view, fields, last = self._view(scene, command), {}, self._shown
        if still and last and last.actions:
            hashes, place, actions = last.hashes, last.place, last.actions
        else:
            hashes, place = self._graph.update(view), Place.of(self._graph)
            if self.state_hash is not self._graph:
                hashes = hashes_of(self.state_hash, view)
            actions = self.finder.actions(scene) if search and scene.playable else ()
            hashes = self._counted(view, hashes) if self.count_repeats and hashes else hashes
        if self._builder:
            view = replace(view, actions=actions) if self.always_searches else view
            fields = fields_of(self._builder, view)
        self._shown = Shown(hashes, fields, actions, fault, place)
        return self._report(scene, view, self._shown)

    def _counted(self, view: View, hashes: tuple[int, ...]) -> tuple[int, ...]:
        sight = stable_hash(repr((view.feedback, view.inventory, view.look, hashes)))
        repeats = self._repeats[sight] = min(MOST_REPEATS, self._repeats.get(sight, -1) + 1)
        return (*hashes[:-1], stable_hash(f"{hashes[-1]} {repeats}")) if repeats else hashes

    def _report(self, scene: Scene, view: View, shown: Shown) -> tuple[Texts, Info]:
        info = {
            "score": scene.score,
            "won": scene.won,
            "valid_actions": list(map(str, shown.actions)),
            "actions": shown.actions,
            **shown.place._asdict(),
            "state_hashes": shown.hashes,
            "state_hash_label": hash_label(self.state_hash, self.count_repeats),
            "emulator_fault": shown.fault,
            "steps": self._steps.played,
            "end": self._end(scene, shown.fault),
        }
        texts = {"feedback": view.feedback, "inventory": view.inventory, "look": view.look}
        return texts | shown.fields, info

    def render(self) -> Any:
        return self._scene.text.strip() if self.render_mode and self._scene else None

    def bookmark(self) -> Bookmark:
        """This moment, for `go_to` in this process. It holds even a hash with no `state_dict`."""
        return self.state_dict(), copy.deepcopy((self._graph, self.state_hash, self._builder))

    def go_to(self, bookmark: Bookmark) -> None:
        state, memories = bookmark
        self._graph, self.state_hash, self._builder = copy.deepcopy(memories)
        self._load(state)

    def state_dict(self) -> bytes:
        """The episode in progress. The finder's memory, which siblings share, is saved apart."""
        scene, generator = self._scene, self._np_random
        fields = {
            "story": self.story.checksum,
            "scene": scene and [scene.text, scene.status],
            "shown": self._shown and self._shown.plain(),
            "steps": self._steps.played,
            "limited": self._steps[1:],
            "over": self._over,
            "generator": generator and [self._np_random_seed, generator.bit_generator.state],
            "graph": self._graph.state_dict(),
            "state_hash": self.state_hash.state_dict() if self.state_hash else {},
        }
        if self._builder:
            fields["builder"] = self._builder.state_dict()
        if self._repeats:
            fields["repeats"] = [*self._repeats.items()]
        return saved.pack("episode", fields, scene.state if scene else b"")

    def load_state_dict(self, data: bytes) -> None:
        """Raises `UserError`, and changes nothing, if `data` is damaged."""
        before = vars(self) | self._copies(*_MEMORIES)
        try:
            self._load(data)
        except (LookupError, TypeError, ValueError) as error:
            vars(self).update(before)
            if isinstance(error, UserError):
                raise
            raise saved.damaged("episode", f"its history is malformed ({error!r})") from error

    def _load(self, data: bytes) -> None:
        fields, state = saved.unpack("episode", data)
        if fields["story"] != self.story.checksum:
            raise UserError(f"The saved episode is of another story than {self.story.name}.")
        scene = fields["scene"]
        self._scene = scene and self.finder.emulator.restore(bytes(state), *scene)
        self._shown = Shown.restore(fields["shown"]) if fields.get("shown") else None
        self._steps = Steps(fields["steps"], *fields.get("limited", (fields["steps"], 0)))
        self._over = fields["over"]
        self._repeats = {index(sight): index(count) for sight, count in fields.get("repeats", ())}
        if not all(is_whole(count, 0, 2**63) for count in self._steps):
            raise saved.damaged("episode", "its counts of steps are not whole numbers")
        self._np_random = self._np_random_seed = None
        if fields["generator"]:
            self._np_random = np.random.default_rng(0)
            self._np_random_seed, self._np_random.bit_generator.state = fields["generator"]
        self._graph.load_state_dict(fields["graph"])
        if self.state_hash:
            self.state_hash.load_state_dict(fields["state_hash"])
        if self._builder:
            self._builder.load_state_dict(fields["builder"])

    def _copies(self, *names: str) -> dict[str, Any]:
        return copy.deepcopy({name: getattr(self, name) for name in names})

    def __copy__(self) -> Self:
        """A sibling that goes on from this moment."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self) | self._copies(*_MEMORIES, "_np_random", "_repeats"))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """For `pickle` and `deepcopy`. The finder's memory goes too, so the twin plays alike."""
        scene, finder = self._scene, self.finder
        return vars(self) | {
            "finder": (finder.action_set, finder.state_dict()),
            "_scene": scene and (scene.state, scene.text, scene.status),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        (action_set, memory), scene = state["finder"], state["_scene"]
        self.finder = Finder(Emulator(self.story), action_set)
        self._scene = scene and self.finder.emulator.restore(*scene)
        self.finder.load_state_dict(memory)


def check_env_settings(
    game_seed: Any, step_limit: Any, action_set: Any, invalid_limit: Any
) -> None:
    if game_seed not in (None, "random") and not is_whole(game_seed, 0, _MAX_SEED):
        raise UserError(
            f"game_seed is None, 'random' or a number from 0 to {_MAX_SEED}, not {game_seed!r}."
        )
    if not is_whole(step_limit, 1, 2**63):
        raise UserError(f"step_limit must be a whole number above 0, not {step_limit!r}.")
    if invalid_limit is not None and not is_whole(invalid_limit, 1, 2**63):
        raise UserError(f"invalid_limit is None or a whole number above 0, not {invalid_limit!r}.")
    check_action_set(action_set)


def hash_label(state_hash: StateHash | None, count_repeats: bool) -> str:
    return f"{state_hash.label}{' with count_repeats' * count_repeats}" if state_hash else "no hash"


def extra_fields(builder: ObservationBuilder | None) -> tuple[str, ...]:
    if not isinstance(builder, ObservationBuilder | None):
        raise UserError(f"fields must be an ObservationBuilder instance or None, not {builder!r}.")
    names = tuple(builder.names) if builder else ()
    if len({*TEXT_FIELDS, *names}) != len(TEXT_FIELDS) + len(names):
        raise UserError(f"The fields {names} repeat a name, or one of {TEXT_FIELDS}.")
    return names


def _read_alike(one: Scene, other: Scene) -> bool:
    if not other.playable or one.asking or other.asking:
        return False
    return all(one.after(probe).text == other.after(probe).text for probe in ("look", "inventory"))


def _trim(command: str) -> str:
    """Without the blanks and line ends around it. Spaces alone stay, since a menu may want one."""
    if not isinstance(command, str):
        return command  # The emulator names what is wrong with it.
    trimmed = command.strip() or command.strip("\t\r\n")
    return command if trimmed == command else trimmed
