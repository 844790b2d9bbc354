"""One episode, turn by turn, and its transcript in the style of the paper's Appendix D."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Turn:
    command: str  # what led here; empty at the start
    reward: float
    obs: Mapping[str, str]
    info: Mapping[str, Any]


def one_line(text: str) -> str:
    return " ".join(text.split())


def transcript(turns: Sequence[Turn]) -> str:
    """Each observation, then the action played on it and the score after that action."""
    lines = []
    for number, turn in enumerate(turns):
        if number:
            lines += [
                f"Action{number - 1}: {one_line(turn.command)}, Score {turn.info['score']}",
                "",
            ]
        feedback, inventory, look = (turn.obs[key] for key in ("feedback", "inventory", "look"))
        lines.append(one_line(f"Obs{number}: {feedback} Inv: {inventory} Desc: {look}"))
    return "\n".join(lines) + "\n"
