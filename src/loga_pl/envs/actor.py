"""An actor: several games that share one valid-action finder, stepped in turn."""

from collections import Counter, OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from loga_pl.envs.experience import Episode, Observation, Order, Places, Restart, Step, Transition
from loga_pl.envs.text_game import Bookmark, TextGameEnv
from loga_pl.games.actions import parse_action

BOOKMARKS = 4096  # moments that an actor keeps, so that a `Restart` need not emulate them again


@dataclass
class _Progress:
    transcript: list[tuple[str, str, int]] = field(default_factory=list)
    locations: list[int] = field(default_factory=list)
    places: Places = field(default_factory=dict)

    def add(self, command: str, obs: Mapping[str, str], info: Mapping[str, Any]) -> None:
        self.transcript.append((command, obs["feedback"], info["score"]))
        self.locations.append(info["location_hash"])
        self.places[info["location_hash"]] = (info["room"], info["exits"])

    def copy(self) -> "_Progress":
        return _Progress(self.transcript.copy(), self.locations.copy(), self.places.copy())

    def episode(self, end: str) -> Episode:
        scores = [score for _, _, score in self.transcript]
        counts = scores[-1], max(scores), len(scores) - 1, len(set(self.locations))
        return Episode(*counts, end, self.transcript, self.locations, self.places)


_Bookmarks = OrderedDict[tuple[str, ...], tuple[Bookmark, _Progress, Observation]]


class Game:
    """One environment that starts a new episode whenever one ends."""

    def __init__(self, env: TextGameEnv, seed: int, bookmarks: _Bookmarks) -> None:
        self._env, self._bookmarks = env, bookmarks
        self.last = Step(None, None, self._start(seed), *self._standing())

    def _standing(self) -> tuple[int, int]:
        return self._progress.transcript[-1][2], self._progress.locations[-1]

    def _start(self, seed: int | None = None) -> Observation:
        obs, info = self._env.reset(seed=seed)
        self._progress = _Progress()
        self._progress.add("", obs, info)
        return Observation.of(obs, info, self._env.extra_fields)

    def _retrace(self, commands: tuple[str, ...], opening: Observation) -> Observation:
        """Bookmarks only save time: they are what playing would give, and never use the finder."""
        bookmarks, seen = self._bookmarks, opening
        known = next((n for n in range(len(commands), 0, -1) if commands[:n] in bookmarks), 0)
        if known:
            bookmarks.move_to_end(commands[:known])
            moment, progress, seen = bookmarks[commands[:known]]
            self._env.go_to(moment)
            self._progress = progress.copy()
        for command in commands[known:]:
            obs, _, _, _, info = self._env.skim(command)
            self._progress.add(command, obs, info)
            seen = Observation.of(obs, info, self._env.extra_fields)
        if known < len(commands) and not self._env.always_searches:
            bookmarks[commands] = (self._env.bookmark(), self._progress.copy(), seen)
            if len(bookmarks) > BOOKMARKS:
                bookmarks.popitem(last=False)
        return seen

    def step(self, order: Order) -> Step:
        before, abandoned = self.last.observation, None
        if order is None:
            self.last = Step(None, None, before, *self._standing())
            return self.last
        begun = len(self._progress.transcript) > 1
        commands = order.commands if isinstance(order, Restart) else (order,)
        if isinstance(order, Restart):
            if begun:
                abandoned, before = self._progress.episode("restart"), self._start()
            before = self._retrace(commands[:-1], before)
        command = str(commands[-1])
        action = next((each for each in before.actions if each == command), parse_action(command))
        obs, reward, terminated, truncated, info = self._env.step(command)
        self._progress.add(command, obs, info)
        after = Observation.of(obs, info, self._env.extra_fields)
        transition = Transition(before, action, float(reward), after, terminated)
        standing, episode = self._standing(), None
        if terminated or truncated:
            episode = self._progress.episode(info["end"])
        following = self._start() if episode else after
        first = not begun or abandoned is not None
        self.last = Step(transition, episode, following, *standing, abandoned, len(commands), first)
        return self.last

    def state_dict(self) -> dict[str, Any]:
        progress = asdict(self._progress)
        return {"env": self._env.state_dict(), "progress": progress, "last": self.last.plain()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._env.load_state_dict(state["env"])
        self._progress = _Progress(**state["progress"])
        self.last = Step.restore(state["last"])


class ActorSpec(NamedTuple):
    """What an actor is built from. It crosses to worker processes."""

    settings: Mapping[str, Any]  # TextGameEnv's arguments
    seeds: Sequence[int]  # one for each game
    finder: bytes | None = None
    games: Sequence[Mapping[str, Any]] = ()  # the saved states of the first games


class Actor:
    def __init__(self, spec: ActorSpec) -> None:
        env = TextGameEnv(**spec.settings)
        self._finder = env.finder
        bookmarks: _Bookmarks = OrderedDict()
        self.games = [Game(env.sibling(), seed, bookmarks) for seed in spec.seeds]
        for game, state in zip(self.games, spec.games, strict=False):
            game.load_state_dict(state)
        if spec.finder is not None:  # last, because starting the games above used the finder
            self._finder.load_state_dict(spec.finder)

    def report(self) -> tuple[list[Step], dict[str, int]]:
        """Each game's latest step, and the finder's counts."""
        return [game.last for game in self.games], self._finder.stats()

    def state_dict(self) -> dict[str, Any]:
        games = [game.state_dict() for game in self.games]
        return {"finder": self._finder.state_dict(), "games": games}


class Troupe:
    """An actor for each of the stories that one process plays. Their games stand end to end."""

    def __init__(self, specs: Sequence[ActorSpec]) -> None:
        self._actors = [*map(Actor, specs)]

    def report(self) -> tuple[list[Step], Counter[str]]:
        steps: list[Step] = []
        counts: Counter[str] = Counter()
        for own, finder in map(Actor.report, self._actors):
            steps += own
            counts.update(finder)
        return steps, counts

    def step(self, orders: Sequence[Order]) -> tuple[list[Step], Counter[str]]:
        for game, order in zip((g for a in self._actors for g in a.games), orders, strict=True):
            game.step(order)
        return self.report()

    def state_dict(self) -> list[dict[str, Any]]:
        return [actor.state_dict() for actor in self._actors]
