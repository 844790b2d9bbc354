"""TensorBoard's files in a run folder."""

import os
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import TensorBoardLogger
from pytorch_lightning.utilities import rank_zero_only
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import FileWriter, SummaryWriter
from torch.utils.tensorboard.summary import hparams

from loga_pl.config_files import flatten
from loga_pl.files import naming_file
from loga_pl.training.run_files import EVENTS

SCORES = ("train/final_score", "train/max_score", "val/score")


class _EventFile:
    """Written at once. TensorBoard's own thread would die of a full disk, and name no file."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / EVENTS.replace("*", f"{time.time():.6f}.{os.getpid()}")
        self.failure: OSError | None = None

    def add_event(self, event: Event) -> None:
        if self.failure:
            return
        try:
            with self.path.open("ab") as file:
                version = Event(wall_time=time.time(), file_version="brain.Event:2")
                for each in [event] if file.tell() else [version, event]:
                    RecordWriter(file).write(each.SerializeToString())
        except OSError as error:
            self.failure = error

    def get_logdir(self) -> str:
        return str(self.path.parent)


class _Writer(SummaryWriter):
    def __init__(self, events: _EventFile) -> None:
        self.files: Any = FileWriter.__new__(FileWriter)
        self.files.event_writer = events
        super().__init__(events.get_logdir())

    def _get_file_writer(self) -> Any:
        return self.files


class RunBoard(TensorBoardLogger):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, name="", version="", default_hp_metric=False)
        self._events = _EventFile(folder)
        self._experiment = _Writer(self._events)

    def check(self) -> None:
        """Raise the error of any failed write, at a moment when every rank can be told."""
        with naming_file(self._events.path):
            if self._events.failure:
                raise self._events.failure

    @rank_zero_only
    def log_hyperparams(self, params: dict[str, Any] | Namespace, *_: Any, **__: Any) -> None:
        """Name the scores for the HParams tab, without Lightning's made-up first point."""
        if any(Path(self.log_dir).glob(EVENTS)):  # a resume
            return
        flat = flatten(vars(params) if isinstance(params, Namespace) else params)
        shown = {k: v if isinstance(v, int | float) else str(v) for k, v in flat.items()}
        for summary in hparams(shown, dict.fromkeys(SCORES, 0)):
            self._events.add_event(Event(wall_time=time.time(), summary=summary))

    def save(self) -> None:
        """config.yaml does the job of hparams.yaml."""
