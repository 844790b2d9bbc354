"""The callback that writes validation's episodes as JSON Lines."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer

from loga_pl.algorithms import Algorithm
from loga_pl.envs.experience import Observation, Step
from loga_pl.errors import UserError
from loga_pl.files import naming_file
from loga_pl.training.ranks import gather_on_rank_zero, on_rank_zero

Row = dict[str, Any]


class SaveEpisodes(Callback):
    """Each validation replaces the file, once it is complete. It has a line for each step.

    Args:
        path: The file, which must end in `.jsonl`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        if self.path.suffix != ".jsonl" or self.path.is_dir():
            raise UserError(f"Cannot write episodes to {path}: name a file that ends in .jsonl.")
        if not self.path.parent.is_dir():
            raise UserError(f"Cannot write {path}: there is no folder {self.path.parent}.")
        self._partial = self.path.with_name(f".{self.path.name}.partial")
        self.is_saving = False

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.is_saving = not trainer.sanity_checking
        if self.is_saving:
            on_rank_zero(lambda: self._write([], "w"))

    def add(self, rows: list[Row]) -> None:
        """All ranks must call it together."""
        every = [row for each in gather_on_rank_zero(rows) for row in each]
        every.sort(key=lambda row: row["episode"])
        on_rank_zero(lambda: self._write(every, "a"))

    def _write(self, rows: Iterable[Row], mode: str) -> None:
        with naming_file(self.path), self._partial.open(mode) as file:
            file.writelines(f"{json.dumps(row)}\n" for row in rows)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.is_saving and trainer.is_global_zero:
            with naming_file(self.path):
                self._partial.replace(self.path)
        self.is_saving = False

    def on_exception(
        self, trainer: Trainer, pl_module: LightningModule, exception: BaseException
    ) -> None:
        if self.is_saving and trainer.is_global_zero:
            self._partial.unlink(missing_ok=True)
        self.is_saving = False


def appraisals(algorithm: Algorithm, seen: Sequence[Observation]) -> list[Row]:
    """The columns that are known before the command."""
    values = {"probabilities": algorithm.policy(seen)}
    if q_values := getattr(algorithm, "q_values", None):
        values = {"q_values": q_values(seen), **values}
    return [
        {
            **{name: each.fields[name] for name in ("feedback", "inventory", "look")},
            **({"fields": dict(each.extras)} if each.extras else {}),
            "valid_actions": [*map(str, each.actions)],
            **{name: column[i].astype(float).tolist() for name, column in values.items()},
        }
        for i, each in enumerate(seen)
    ]


def outcome(step: Step) -> Row:
    """The rest. No column is ever null, since readers guess its type from the first lines."""
    assert step.transition is not None
    return {
        "command": str(step.transition.action),
        "reply": step.transition.after.feedback,
        "reward": step.transition.reward,
        "score": step.score,
        "end": step.episode.end if step.episode else "",
    }
