"""The files of one run, and the rules for claiming a folder for it."""

import csv
import io
import itertools
import json
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from loga_pl.errors import UserError
from loga_pl.files import lock_folder, naming_file, write_atomically

LAST, BEST = "last.ckpt", "best.ckpt"
CONFIG, SUMMARY, EPISODES, CURVE = "config.yaml", "summary.json", "episodes.csv", "curve.csv"
EVENTS = "events.out.tfevents.*"
RECORD_FORMAT = 1

EPISODE_COLUMNS = (
    "episode", "updates", "env_steps", "rank", "env", "score", "max_score", "steps", "rooms", "end",
)  # fmt: skip
CURVE_COLUMNS = ("updates", "env_steps", "seconds", "final_score", "max_score")
CURVE_POINTS = 200


def resume_command(checkpoint: Path) -> str:
    return shlex.join(["loga-pl", "fit", "--ckpt_path", str(checkpoint)])


def _csv(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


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
        names = (LAST, BEST, CONFIG, SUMMARY, EPISODES, CURVE)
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

    def write_episodes(self, rows: Sequence[Sequence[Any]]) -> None:
        """Bring episodes.csv up to `rows`. What an earlier process wrote is replaced."""
        if self._rows is None:
            write_atomically(self.path / EPISODES, _csv([EPISODE_COLUMNS, *rows]))
        elif self._rows < len(rows):
            with naming_file(self.path / EPISODES), (self.path / EPISODES).open("a") as file:
                file.write(_csv(rows[self._rows :]))
        self._rows = len(rows)

    def write_record(
        self,
        summary: Mapping[str, Any],
        curve: Sequence[Sequence[Any]],
        episodes: Sequence[Sequence[Any]],
    ) -> None:
        self.write_episodes(episodes)
        stride = len(curve) // CURVE_POINTS + 1
        thinned = curve[(len(curve) - 1) % stride :: stride]  # the last point stays
        write_atomically(self.path / CURVE, _csv([CURVE_COLUMNS, *thinned]))
        write_atomically(self.path / SUMMARY, json.dumps(summary, indent=2) + "\n")
