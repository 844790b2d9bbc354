"""What an agent may remember within an episode, and what such a memory is given."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from loga_pl.configurable import Stateful
from loga_pl.games.actions import Action
from loga_pl.games.vocabulary import Vocabulary

NO_VOCABULARY = Vocabulary((), (), (), 0)


class Probe(Protocol):
    """A moment of the game, from which commands can be tried without playing them."""

    @property
    def text(self) -> str:
        """The reply to the command that led here."""

    @property
    def playable(self) -> bool:
        """False once the game has ended, or the command has hung or halted it."""

    @property
    def ended(self) -> bool: ...

    @property
    def asking(self) -> bool:
        """The story wants a key, or an answer such as "yes", rather than a command."""

    def after(self, command: str) -> "Probe":
        """Where `command` would lead. The game, its random generator included, is untouched."""


class TextProbe:
    """A probe that shows only what a player would read."""

    def __init__(self, scene: Probe) -> None:
        self.text, self.playable, self.ended = scene.text, scene.playable, scene.ended
        self.asking = scene.asking
        self.after = lambda command: TextProbe(scene.after(command))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"A probe has text, playable, ended, asking and after(command), and no '{name}'. "
            "To read the game's hidden state, set `oracle = True` in your class."
        )


@dataclass(frozen=True)
class View:
    """What a player can know at one step."""

    feedback: str
    inventory: str
    look: str
    score: int
    probe: Probe
    directions: Mapping[str, str]
    """Each of the ten directions, and how this story spells it."""
    command: str = ""
    """What was just played; empty at the start."""
    actions: tuple[Action, ...] = ()
    """The valid actions, for an `ObservationBuilder` that `needs_actions`."""
    vocabulary: Vocabulary = NO_VOCABULARY
    """The story's templates and dictionary."""


class EpisodeMemory(Stateful):
    """Runs in the actors, on a copy for each game. Its `state_dict` is JSON data."""

    oracle = False
    """Whether `view.probe` is the emulator's `Scene`, with the hidden state. Records show it."""

    def reset(self) -> None:
        """Forget the last episode."""


class StateHash(EpisodeMemory, ABC):
    """Turns the steps of an episode into integers, each of which gets a fixed random vector."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many hashes `update` returns."""

    @property
    def label(self) -> str:
        """Tells kinds of hash apart, so that an agent can refuse one that it was not trained on."""
        return type(self).__name__

    @abstractmethod
    def update(self, view: View) -> tuple[int, ...]:
        """Called once a step, the opening included. Use `loga_pl.hashing.stable_hash`."""


class ObservationBuilder(EpisodeMemory, ABC):
    """Adds named texts to each observation, beside the feedback, the inventory and the look."""

    needs_actions = False
    """Whether it reads `view.actions`. An explorer's returns must then search at every step."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The fields that `update` returns."""

    @property
    def shown(self) -> tuple[str, ...]:
        """Those that `play` shows."""
        return self.names

    @abstractmethod
    def update(self, view: View) -> Mapping[str, str]:
        """Called once a step, the opening included."""
