"""What actors and the learner say to each other. `plain` and `restore` go by way of plain data."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from loga_pl.games.actions import marked, parse_action

TEXT_FIELDS = ("feedback", "inventory", "look")


class Observation(NamedTuple):
    """All that an agent is given of a state."""

    feedback: str
    inventory: str
    look: str
    hashes: tuple[int, ...]
    actions: tuple[str, ...]  # the valid ones, each an `Action`
    extras: tuple[tuple[str, str], ...] = ()  # the names and texts from an `ObservationBuilder`
    memory: Any = None  # what `Algorithm.remember` made of the episode so far

    @property
    def fields(self) -> dict[str, str]:
        """Every text by its name."""
        return dict(zip(TEXT_FIELDS, self[:3], strict=True)) | dict(self.extras)

    @property
    def texts(self) -> tuple[str, ...]:
        return (*self[:3], *(text for _, text in self.extras)) if self.extras else self[:3]

    @classmethod
    def of(
        cls, obs: Mapping[str, str], info: Mapping[str, Any], extras: Sequence[str] = ()
    ) -> "Observation":
        """From what `reset` or `step` returned, with the extra fields of these names."""
        actions = info.get("actions", ())
        if list(actions) != info["valid_actions"]:  # a caller has offered others
            known = {action: action for action in actions}
            actions = tuple(known.get(c) or parse_action(c) for c in info["valid_actions"])
        hashes, more = tuple(info["state_hashes"]), tuple((name, obs[name]) for name in extras)
        return cls(obs["feedback"], obs["inventory"], obs["look"], hashes, actions, more)

    def plain(self) -> tuple[Any, ...]:
        return (*self[:4], tuple(map(marked, self.actions)), *self.extras)

    @classmethod
    def restore(cls, fields: Sequence[Any]) -> "Observation":
        feedback, inventory, look, hashes, actions, *extras = fields
        actions, pairs = tuple(map(parse_action, actions)), tuple(map(tuple, extras))
        return cls(feedback, inventory, look, tuple(hashes), actions, pairs)


class Transition(NamedTuple):
    before: Observation
    action: str
    reward: float
    after: Observation
    terminated: bool  # the game ended; a step limit or an emulator fault does not count
    bonus: float = 0.0  # the learner's reward for exploring, which is no part of a score

    def plain(self) -> tuple[Any, ...]:
        before, after = self.before.plain(), self.after.plain()
        return (before, marked(self.action), self.reward, after, *self[4:])

    @classmethod
    def restore(cls, fields: Sequence[Any]) -> "Transition":
        before, action, reward, after, *rest = fields
        before, after = Observation.restore(before), Observation.restore(after)
        return cls(before, parse_action(action), reward, after, *rest)


class Steps(NamedTuple):
    """How far an episode has gone."""

    played: int = 0
    counted: int = 0  # towards the step limit
    invalid: int = 0  # the latest in a row that were not

    def after(self, valid: bool) -> "Steps":
        return Steps(self.played + 1, self.counted + valid, 0 if valid else self.invalid + 1)


Places = dict[int, tuple[str, tuple[tuple[str, str], ...]]]
"""By LoG location: the room's name, and each direction with the name of where it leads."""


class Episode(NamedTuple):
    score: int
    max_score: int
    steps: int
    rooms: int  # distinct LoG locations
    end: str  # "game_over", "step_limit", "invalid", "fault" or "restart"
    transcript: list[tuple[str, str, int]]  # command, reply and score; the first has no command
    locations: Sequence[int] = ()  # LoG's, after each of those
    places: Places = {}  # noqa: RUF012


class Step(NamedTuple):
    """What one order did to its game. With no transition, it has just started or has stood."""

    transition: Transition | None
    episode: Episode | None  # the episode that the transition ended
    observation: Observation  # where the next action is played: a new episode's start, after an end
    score: int = 0  # after the transition, or else at the start
    location: int = 0  # LoG's hash at the same moment
    abandoned: Episode | None = None  # the episode that a `Restart` cut short
    cost: int = 0  # in game steps
    first: bool = False  # no earlier transition of this episode has been reported

    def plain(self) -> tuple[Any, ...]:
        transition = self.transition and self.transition.plain()
        return (transition, self.episode, self.observation.plain(), *self[3:])

    @classmethod
    def restore(cls, fields: Sequence[Any]) -> "Step":
        transition, episode, observation, score, location, abandoned, cost, first = fields
        return cls(
            transition and Transition.restore(transition),
            episode and Episode(*episode),
            Observation.restore(observation),
            score,
            location,
            abandoned and Episode(*abandoned),
            cost,
            first,
        )


class Restart(NamedTuple):
    """Begin a new episode and play these commands, each a game step. The last is reported.

    With several commands the game's seed must be fixed, and only the last may end the episode.
    """

    commands: tuple[str, ...]


Order = str | Restart | None
"""None leaves the game as it stands."""
