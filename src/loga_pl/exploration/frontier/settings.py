"""The settings under `data.frontier`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from loga_pl.errors import UserError, require_within


@dataclass
class FrontierSettings:
    """Return-then-explore, with imitation of the best episodes.

    Args:
        pace: Game steps for each game between two updates, those spent returning included. With
            free returns: about the hundredths of a second that each scout searches instead.
        patience: An episode is given up after this many steps of exploring that show nothing new.
        lesson_size: States to imitate in each update, on each device.
        lesson_every: Updates between changes to what is imitated.
        closing_episodes: Those that the network plays alone as the run ends, for `final_score`.
        free_returns: Return by restoring a saved state, which takes no game steps.
    """

    pace: int = 16
    patience: int = 12
    lesson_size: int = 24
    lesson_every: int = 100
    closing_episodes: int = 100
    free_returns: bool = False

    def __post_init__(self) -> None:
        require_within("data.frontier.pace", self.pace, 1, 10_000)
        require_within("data.frontier.patience", self.patience, 1, 1_000_000)
        require_within("data.frontier.lesson_size", self.lesson_size, 0, 65_536)
        require_within("data.frontier.lesson_every", self.lesson_every, 1, 10**9)
        require_within("data.frontier.closing_episodes", self.closing_episodes, 0, 100_000)

    def check(self, env: Mapping[str, Any]) -> None:
        if env["invalid_limit"]:
            raise UserError("data.frontier plans by the number of steps, so has no invalid_limit.")

    def switches_at(self, update: int) -> bool:
        """Also half way to the first multiple, so that a short run learns something."""
        return update % self.lesson_every == 0 or update == self.lesson_every // 2
