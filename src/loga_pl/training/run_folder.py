"""The files of one run, and the rules for claiming a folder for it."""

import csv
import io
import itertools
import json
import os
import platform
import shlex
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from loga_pl.errors import UserError
from loga_pl.files import lock_folder, write_atomically

LAST, BEST = "last.ckpt", "best.ckpt"
CONFIG, SUMMARY, EPISODES, CURVE = "config.yaml", "summary.json", "episodes.csv", "curve.csv"
EVENTS = "events.out.tfevents.*"
RECORD_FORMAT = 1

EPISODE_COLUMNS = (
    "episode", "updates", "env_steps", "rank", "env", "score", "max_score", "steps", "rooms", "end",
)  # fmt: skip
CURVE_COLUMNS = ("updates", "env_steps", "seconds", "final_score", "max_score")
CURVE_POINTS = 200


def versions() -> dict[str, str]:
    names = ("loga-pl", "torch", "pytorch-lightning", "jericho", "numpy")
    found = {"python": platform.python_version(), **{n: metadata.version(n) for n in names}}
    source = json.loads(metadata.distribution("loga-pl").read_text("direct_url.json") or "{}")
    if "vcs_info" in source:  # pip notes it when installing from a git URL
        found["commit"] = source["vcs_info"]["commit_id"]
    return found


def resume_command(folder: Path) -> str:
    return shlex.join(["loga-pl", "fit", "--ckpt_path", str(folder / LAST)])


def _csv(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


class RunFolder:
    """A folder that this process alone writes to."""

    def __init__(self, path: Path, resumed_from: Path | None) -> None:
        self.path = path
        self._lock = lock_folder(path)
        held = [n for n in (LAST, BEST, CONFIG, SUMMARY, EPISODES, CURVE) if (path / n).exists()]
        last = path / LAST
        if held and not (resumed_from and last.exists() and last.samefile(resumed_from)):
            self.close()
            resume = f", or resume it: {resume_command(path)}" if LAST in held else "."
            raise UserError(
                f"{path} already holds a run ({held[0]}). "
                f"Choose another folder with --trainer.default_root_dir{resume}"
            )
        self._continues = bool(held)

    @classmethod
    def new(cls, parent: Path, name: str, resumed_from: Path | None) -> "RunFolder":
        """`parent/name`, or else the first of `name-2`, `name-3`, ... that does not exist."""
        parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            path = parent / (name if number == 1 else f"{name}-{number}")
            try:
                path.mkdir()
            except FileExistsError:
                continue
            break
        return cls(path, resumed_from)

    def close(self) -> None:
        self._lock.close()

    def event_sizes(self) -> dict[str, int]:
        return {file.name: file.stat().st_size for file in self.path.glob(EVENTS)}

    def rewind_events(self, sizes: Mapping[str, int]) -> None:
        """Drop what TensorBoard was told after the checkpoint: those steps will be played again."""
        if not self._continues:
            return
        for file in self.path.glob(EVENTS):
            if file.name in sizes:
                os.truncate(file, min(sizes[file.name], file.stat().st_size))
            else:
                file.unlink()

    def write_episodes(self, rows: Iterable[Sequence[Any]]) -> None:
        write_atomically(self.path / EPISODES, _csv([EPISODE_COLUMNS, *rows]))

    def append_episodes(self, rows: Iterable[Sequence[Any]]) -> None:
        try:
            with (self.path / EPISODES).open("a") as file:
                file.write(_csv(rows))
        except OSError as error:
            raise UserError(f"Cannot write {self.path / EPISODES}: {error.strerror}.") from error

    def write_records(self, summary: Mapping[str, Any], curve: Sequence[Sequence[Any]]) -> None:
        stride = len(curve) // CURVE_POINTS + 1
        thinned = curve[(len(curve) - 1) % stride :: stride]  # the last point stays
        write_atomically(self.path / CURVE, _csv([CURVE_COLUMNS, *thinned]))
        record = {"format": RECORD_FORMAT, **summary, "versions": versions()}
        write_atomically(self.path / SUMMARY, json.dumps(record, indent=2) + "\n")
