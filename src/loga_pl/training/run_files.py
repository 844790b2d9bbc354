"""The files of one run, and the rules for claiming a folder for it."""

import itertools
import json
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from loga_pl.errors import UserError
from loga_pl.files import lock_folder, naming_file, write_atomically
from loga_pl.tables import csv_text

LAST, BEST = "last.ckpt", "best.ckpt"
CONFIG, SUMMARY, EPISODES, CURVE = "config.yaml", "summary.json", "episodes.csv", "curve.csv"
ACCOUNT = "account.json"
EVENTS = "events.out.tfevents.*"
RECORD_FORMAT = 1

EPISODE_COLUMNS = (
    "episode", "updates", "env_steps", "rank", "env", "score", "max_score", "steps", "rooms", "end",
    "game",
)  # fmt: skip
CURVE_COLUMNS = ("updates", "env_steps", "seconds", "final_score", "max_score")
CURVE_POINTS = 200


def resume_command(checkpoint: Path) -> str:
    return shlex.join(["loga-pl", "fit", "--ckpt_path", str(checkpoint)])


class RunFiles:
    """A folder that this process alone writes to."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = lock_folder(path)
        self._rows: int | None = None  # those of episodes.csv, once this process has written it

    @classmethod
    def new(cls, parent: Path, name: str) -> "RunFiles":
        """`parent/name`, or else the first of `name-2`, `name-3`, ... that does not exist."""
        parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            path = parent / (name if number == 1 else f"{name}-{number}")
            try:
                path.mkdir()
            except FileExistsError:
                continue
            break
        return cls(path)

    def claim(self, resumed_from: Path | None, event_sizes: Mapping[str, int]) -> None:
        """Refuse a folder that holds a run, unless this is that run going on."""
        names = (LAST, BEST, CONFIG, SUMMARY, EPISODES, CURVE, ACCOUNT)
        held, last = [name for name in names if (self.path / name).exists()], self.path / LAST
        if not held:
            return
        if not (resumed_from and last.exists() and last.samefile(resumed_from)):
            resume = f", or resume it from {LAST}: {resume_command(last)}" if LAST in held else "."
            raise UserError(
                f"{self.path} already holds a run ({held[0]}). "
                f"Choose another folder (--trainer.default_root_dir){resume}"
            )
        self._rewind_events(event_sizes)

    def close(self) -> None:
        self._lock.close()

    def event_sizes(self) -> dict[str, int]:
        return {file.name: file.stat().st_size for file in self.path.glob(EVENTS)}

    def _rewind_events(self, sizes: Mapping[str, int]) -> None:
        """Drop what TensorBoard was told after the checkpoint: those steps will be played again."""
        for file in self.path.glob(EVENTS):
            if file.name in sizes:
                os.truncate(file, min(sizes[file.name], file.stat().st_size))
            else:
                file.unlink()

    def write_config(self, text: str) -> None:
        write_atomically(self.path / CONFIG, text)

    def write_episodes(self, rows: Sequence[Sequence[Any]], games: Sequence[str]) -> None:
        """Bring episodes.csv up to `rows`. What an earlier process wrote is replaced."""
        new = [(*row[:-1], games[row[-1]]) for row in rows[self._rows :]]
        if self._rows is None:
            write_atomically(self.path / EPISODES, csv_text([EPISODE_COLUMNS, *new]))
        elif new:
            with naming_file(self.path / EPISODES), (self.path / EPISODES).open("a") as file:
                file.write(csv_text(new))
        self._rows = len(rows)

    def write_record(
        self,
        summary: Mapping[str, Any],
        curve: Sequence[Sequence[Any]],
        accounts: Mapping[str, Any],
    ) -> None:
        """`curve` begins with its header."""
        header, *curve = curve
        stride = len(curve) // CURVE_POINTS + 1
        thinned = curve[(len(curve) - 1) % stride :: stride]  # the last point stays
        write_atomically(self.path / CURVE, csv_text([header, *thinned]))
        write_atomically(self.path / ACCOUNT, json.dumps(accounts) + "\n")
        write_atomically(self.path / SUMMARY, json.dumps(summary, indent=2) + "\n")
