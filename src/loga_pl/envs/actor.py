"""An actor: several games that share one valid-action finder, stepped in turn."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from loga_pl.envs.text_game import Bookmark, TextGameEnv

BOOKMARKS = 4096  # moments that an actor keeps, so that a `Restart` need not emulate them again


class Observation(NamedTuple):
    """All that an agent is given of a state."""

    feedback: str
    inventory: str
    look: str
    hashes: tuple[int, ...]
    actions: tuple[str, ...]

    @classmethod
    def of(cls, obs: Mapping[str, str], info: Mapping[str, Any]) -> "Observation":
        hashes, actions = tuple(info["state_hashes"]), tuple(info["valid_actions"])
        return cls(obs["feedback"], obs["inventory"], obs["look"], hashes, actions)

    @classmethod
    def restore(cls, fields: Sequence[Any]) -> "Observation":
        feedback, inventory, look, hashes, actions = fields
        return cls(feedback, inventory, look, tuple(hashes), tuple(actions))


class Transition(NamedTuple):
    before: Observation
    action: str
    reward: float
    after: Observation
    terminated: bool  # the game ended; a step limit or an emulator fault does not count
    bonus: float = 0.0  # the learner's reward for exploring, which is no part of a score

    @classmethod
    def restore(cls, fields: Sequence[Any]) -> "Transition":
        before, action, reward, after, *rest = fields
        return cls(Observation.restore(before), action, reward, Observation.restore(after), *rest)


class Episode(NamedTuple):
    score: int
    max_score: int
    steps: int
    rooms: int  # distinct LoG locations
    end: str  # "game_over", "step_limit", "fault" or "restart"
    transcript: list[tuple[str, str, int]]  # command, reply and score; the first has no command


class Step(NamedTuple):
    """One game's news. With no transition, the game has just been started."""

    transition: Transition | None
    episode: Episode | None  # the episode that the transition ended
    observation: Observation  # where the next action is played: a new episode's start, after an end
    score: int = 0  # after the transition, or else at the start
    location: int = 0  # LoG's hash at the same moment
    abandoned: Episode | None = None  # the episode that a `Restart` cut short

    @classmethod
    def restore(cls, fields: Sequence[Any]) -> "Step":
        transition, episode, observation, score, location, abandoned = fields
        return cls(
            transition and Transition.restore(transition),
            episode and Episode(*episode),
            Observation.restore(observation),
            score,
            location,
            abandoned and Episode(*abandoned),
        )


class Restart(NamedTuple):
    """Begin a new episode and play these commands, each a game step. The last is reported.

    With several commands the game's seed must be fixed, and only the last may end the episode.
    """

    commands: tuple[str, ...]


Order = str | Restart


@dataclass
class _Progress:
    transcript: list[tuple[str, str, int]] = field(default_factory=list)
    locations: list[int] = field(default_factory=list)

    def add(self, command: str, obs: Mapping[str, str], info: Mapping[str, Any]) -> None:
        self.transcript.append((command, obs["feedback"], info["score"]))
        self.locations.append(info["location_hash"])

    def copy(self) -> "_Progress":
        return _Progress(self.transcript.copy(), self.locations.copy())

    def episode(self, end: str) -> Episode:
        scores = [score for _, _, score in self.transcript]
        rooms = len(set(self.locations))
        return Episode(scores[-1], max(scores), len(scores) - 1, rooms, end, self.transcript)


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
        return Observation.of(obs, info)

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
            seen = Observation.of(obs, info)
        if known < len(commands):
            bookmarks[commands] = (self._env.bookmark(), self._progress.copy(), seen)
            if len(bookmarks) > BOOKMARKS:
                bookmarks.popitem(last=False)
        return seen

    def step(self, order: Order) -> Step:
        before, abandoned = self.last.observation, None
        if isinstance(order, Restart):
            if len(self._progress.transcript) > 1:
                abandoned, before = self._progress.episode("restart"), self._start()
            before = self._retrace(order.commands[:-1], before)
        action = order if isinstance(order, str) else order.commands[-1]
        obs, reward, terminated, truncated, info = self._env.step(action)
        self._progress.add(action, obs, info)
        after = Observation.of(obs, info)
        transition = Transition(before, action, float(reward), after, terminated)
        standing, episode = self._standing(), None
        if terminated or truncated:
            cut = "fault" if info["emulator_fault"] else "step_limit"
            episode = self._progress.episode("game_over" if terminated else cut)
        following = self._start() if episode else after
        self.last = Step(transition, episode, following, *standing, abandoned)
        return self.last

    def state_dict(self) -> dict[str, Any]:
        progress = asdict(self._progress)
        return {"env": self._env.state_dict(), "progress": progress, "last": self.last}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._env.load_state_dict(state["env"])
        self._progress = _Progress(**state["progress"])
        self.last = Step.restore(state["last"])


class Plan(NamedTuple):
    """What an actor is built from. It crosses to worker processes."""

    settings: Mapping[str, Any]  # TextGameEnv's arguments
    seeds: Sequence[int]  # one for each game
    finder: bytes | None = None
    games: Sequence[Mapping[str, Any]] = ()  # the saved states of the first games


class Actor:
    def __init__(self, plan: Plan) -> None:
        env = TextGameEnv(**plan.settings)
        self._finder = env.finder
        bookmarks: _Bookmarks = OrderedDict()
        self.games = [Game(env.sibling(), seed, bookmarks) for seed in plan.seeds]
        for game, state in zip(self.games, plan.games, strict=False):
            game.load_state_dict(state)
        if plan.finder is not None:  # last, because starting the games above used the finder
            self._finder.load_state_dict(plan.finder)

    def report(self) -> tuple[list[Step], dict[str, int]]:
        """Each game's latest step, and the finder's counts."""
        return [game.last for game in self.games], self._finder.stats()

    def step(self, orders: Sequence[Order]) -> tuple[list[Step], dict[str, int]]:
        for game, order in zip(self.games, orders, strict=True):
            game.step(order)
        return self.report()

    def state_dict(self) -> dict[str, Any]:
        games = [game.state_dict() for game in self.games]
        return {"finder": self._finder.state_dict(), "games": games}
