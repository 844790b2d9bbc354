"""The runs that a sweep is asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

MOST_RUNS = 10_000


@dataclass
class Grid:
    games: list[str]
    agents: list[str]
    seeds: list[int]
    out: Path
    jobs: int | None
    slurm: dict[str, Any] | None
    flags: list[str]  # for every `fit`
