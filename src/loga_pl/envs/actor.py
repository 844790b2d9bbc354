"""An actor: several games that share one valid-action finder, stepped in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from loga_pl.envs.text_game import TextGameEnv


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
        return cls(Observation(*before), action, reward, Observation(*after), *rest)


class Episode(NamedTuple):
    score: int
    max_score: int
    steps: int
    rooms: int  # distinct LoG locations
    end: str  # "game_over", "step_limit" or "fault"
    transcript: list[tuple[str, str, int]]  # command, reply and score; the first has no command


class Step(NamedTuple):
    """One game's news. With no transition, the game has just been started."""

    transition: Transition | None
    episode: Episode | None  # the episode that the transition ended
    observation: Observation  # where the next action is played: a new episode's start, after an end

    @classmethod
    def restore(cls, fields: Sequence[Any]) -> "Step":
        transition, episode, observation = fields
        return cls(
            transition and Transition.restore(transition),
            episode and Episode(*episode),
            Observation(*observation),
        )


@dataclass
class _Progress:
    transcript: list[tuple[str, str, int]] = field(default_factory=list)
    locations: list[int] = field(default_factory=list)

    def add(self, command: str, obs: Mapping[str, str], info: Mapping[str, Any]) -> None:
        self.transcript.append((command, obs["feedback"], info["score"]))
        self.locations.append(info["location_hash"])

    def episode(self, end: str) -> Episode:
        scores = [score for _, _, score in self.transcript]
        rooms = len(set(self.locations))
        return Episode(scores[-1], max(scores), len(scores) - 1, rooms, end, self.transcript)


class Game:
    """One environment that starts a new episode whenever one ends."""

    def __init__(self, env: TextGameEnv, seed: int) -> None:
        self._env = env
        self.last = Step(None, None, self._start(seed))

    def _start(self, seed: int | None = None) -> Observation:
        obs, info = self._env.reset(seed=seed)
        self._progress = _Progress()
        self._progress.add("", obs, info)
        return Observation.of(obs, info)

    def step(self, action: str) -> Step:
        obs, reward, terminated, truncated, info = self._env.step(action)
        self._progress.add(action, obs, info)
        after = Observation.of(obs, info)
        transition = Transition(self.last.observation, action, float(reward), after, terminated)
        if terminated or truncated:
            cut = "fault" if info["emulator_fault"] else "step_limit"
            episode = self._progress.episode("game_over" if terminated else cut)
            self.last = Step(transition, episode, self._start())
        else:
            self.last = Step(transition, None, after)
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
        self.games = [Game(env.sibling(), seed) for seed in plan.seeds]
        for game, state in zip(self.games, plan.games, strict=False):
            game.load_state_dict(state)
        if plan.finder is not None:  # last, because starting the games above used the finder
            self._finder.load_state_dict(plan.finder)

    def report(self) -> tuple[list[Step], dict[str, int]]:
        """Each game's latest step, and the finder's counts."""
        return [game.last for game in self.games], self._finder.stats()

    def step(self, actions: Sequence[str]) -> tuple[list[Step], dict[str, int]]:
        for game, action in zip(self.games, actions, strict=True):
            game.step(action)
        return self.report()

    def state_dict(self) -> dict[str, Any]:
        games = [game.state_dict() for game in self.games]
        return {"finder": self._finder.state_dict(), "games": games}
