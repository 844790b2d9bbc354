"""Stands between a Trainer and its checkpoint files, whichever callback saves them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from lightning_utilities.core.apply_func import apply_to_collection
from pytorch_lightning import Trainer
from pytorch_lightning.plugins import CheckpointIO, TorchCheckpointIO

from loga_pl.checkpoint import DATA, KEY, is_url, migrate, read_checkpoint, write_checkpoint
from loga_pl.errors import UserError
from loga_pl.training import lightning
from loga_pl.training.run import Run


class RunCheckpoints(CheckpointIO):
    """Stamps what is saved with the run's settings, and checks what is loaded against them.

    A user's own `CheckpointIO`, or Lightning's for a URL, still does the writing. Otherwise we do,
    since Lightning may overwrite the old file in place.
    """

    def __init__(self, trainer: Trainer, run: Run, trained: Run) -> None:
        """`trained` made the weights. It differs from `run` in a `validate` after a `fit`."""
        inner = trainer.strategy.checkpoint_io
        self._inner: CheckpointIO = inner._inner if isinstance(inner, RunCheckpoints) else inner
        self._trainer, self._run, self._trained = trainer, run, trained
        self._loaded: dict[str, Any] = {}  # the stamp of any weights that `validate` has loaded
        self._data_key = type(lightning.setting(trainer, "datamodule")).__qualname__

    def _is_ours(self, path: Any) -> bool:
        return type(self._inner) is TorchCheckpointIO and not is_url(path)

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        stamped = {
            **checkpoint,
            KEY: self._trained.stamp() | self._loaded | checkpoint.get(KEY, {}),
        }
        experience = stamped.pop(self._data_key, None)
        if experience and stamped.get("optimizer_states"):  # or else it is for the weights alone
            stamped[DATA] = experience
        for name in stamped.keys() & {"optimizer_states", "lr_schedulers"}:
            # A rate that NumPy worked out would make the file one that cannot be loaded safely.
            stamped[name] = apply_to_collection(stamped[name], np.generic, np.generic.item)
        if self._is_ours(path):
            write_checkpoint(stamped, Path(path).expanduser())
        else:
            self._inner.save_checkpoint(stamped, path, storage_options=storage_options)

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: bool | None = None
    ) -> dict[str, Any]:
        if self._is_ours(path):
            checkpoint = read_checkpoint(path, weights_only is not False)
        else:
            checkpoint = migrate(self._inner.load_checkpoint(path, weights_only=weights_only), path)
        if self._trainer.state.fn == "fit":
            self._run.resume(checkpoint, path)
            if DATA in checkpoint:
                checkpoint[self._data_key] = checkpoint.pop(DATA)
        else:
            self._run.check_weights(checkpoint, path)
            self._loaded = {k: v for k, v in checkpoint[KEY].items() if k != "score"}
            checkpoint.pop(DATA, None)
        self._require_same_parts(checkpoint["state_dict"], path)
        return checkpoint

    def _require_same_parts(self, weights: Mapping[str, Any], path: Any) -> None:
        module = self._trainer.lightning_module
        if module.strict_loading and (odd := weights.keys() ^ module.state_dict().keys()):
            raise UserError(
                f"Only one of {path} and this {type(module).__name__} has the weight {min(odd)}."
            )

    def remove_checkpoint(self, path: Any) -> None:
        self._inner.remove_checkpoint(path)

    def teardown(self) -> None:
        self._inner.teardown()
