"""What a state hash is given, and what it must provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol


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

    def after(self, command: str) -> "Probe":
        """Where `command` would lead. The game, its random generator included, is untouched."""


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


class StateHash(ABC):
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

    def reset(self) -> None:  # noqa: B027
        """Forget the last episode."""

    def state_dict(self) -> dict[str, Any]:
        """The episode so far, as JSON data, for resuming."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:  # noqa: B027
        """Continue from what `state_dict` returned."""
