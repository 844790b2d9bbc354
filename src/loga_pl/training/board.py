"""TensorBoard's files in a run folder."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import TensorBoardLogger
from pytorch_lightning.utilities import rank_zero_only
from torch.utils.tensorboard.summary import hparams

from loga_pl.config_files import flatten
from loga_pl.training.run_files import EVENTS

SCORES = ("train/final_score", "train/max_score", "val/score")


class RunBoard(TensorBoardLogger):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, name="", version="", default_hp_metric=False)

    @rank_zero_only
    def log_hyperparams(self, params: dict[str, Any] | Namespace, *_: Any, **__: Any) -> None:
        """Name the scores for the HParams tab, without Lightning's made-up first point."""
        if any(Path(self.log_dir).glob(EVENTS)):  # a resume
            return
        flat = flatten(vars(params) if isinstance(params, Namespace) else params)
        shown = {k: v if isinstance(v, int | float) else str(v) for k, v in flat.items()}
        for summary in hparams(shown, dict.fromkeys(SCORES, 0)):
            self.experiment.file_writer.add_summary(summary)

    def save(self) -> None:
        """config.yaml does the job of hparams.yaml."""
