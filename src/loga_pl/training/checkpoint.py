"""The checkpoint file: its format, and reading and writing it safely."""

import io
import json
import pickle
import re
import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from pytorch_lightning.plugins import CheckpointIO

from loga_pl.errors import UserError, did_you_mean
from loga_pl.files import write_atomically
from loga_pl.training.migrations import MIGRATIONS

FORMAT = 2
KEY = "loga_pl"  # holds the format, the run's config and the story's checksum


def pack(value: Any) -> Any:
    """`value` in the types that `weights_only=True` loads. Named tuples become plain ones."""
    if isinstance(value, bytes):
        return {"__bytes__": pack(np.frombuffer(value, np.uint8))}
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value.copy())
    if isinstance(value, dict):
        return {key: pack(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(pack, value))
    return value


def unpack(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.numpy()
    if isinstance(value, dict):
        if "__bytes__" in value:
            return value["__bytes__"].numpy().tobytes()
        return {key: unpack(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(unpack, value))
    return value


def read_checkpoint(path: str | Path) -> dict[str, Any]:
    """Load tensors and plain data, never code. Anything else is refused with the cause."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a checkpoint, such as {path / 'last.ckpt'}.")
    if not path.exists():
        nearby = [*path.parent.glob("*.ckpt"), *path.parent.parent.glob(f"*/{path.name}")]
        raise UserError(f"No checkpoint at {path}.{did_you_mean(str(path), map(str, set(nearby)))}")
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is not None:  # torch does not check its own checksums
                raise zipfile.BadZipFile
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise UserError(
            f"{path} is not a loga-pl checkpoint: it holds objects that could run code."
        ) from None
    except (zipfile.BadZipFile, RuntimeError, EOFError):
        raise UserError(f"{path} is truncated, damaged or not a checkpoint.") from None
    if not isinstance(checkpoint, dict) or KEY not in checkpoint:
        raise UserError(f"{path} is not a loga-pl checkpoint: another program wrote it.")
    if checkpoint[KEY]["format"] > FORMAT:
        raise UserError(
            f"{path} has format {checkpoint[KEY]['format']}, from a newer loga-pl. "
            f"This one reads up to {FORMAT}; upgrade it."
        )
    stamp = checkpoint[KEY]
    while stamp["format"] < FORMAT:
        MIGRATIONS[stamp["format"]](checkpoint, stamp)
        stamp["format"] += 1
    return checkpoint


class CheckpointFiles(CheckpointIO):
    """Stamps every checkpoint that Lightning saves, and replaces the old file in one step."""

    def __init__(self) -> None:
        self.stamp: dict[str, Any] = {}

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        buffer = io.BytesIO()  # torch reports a full disk as a corrupt stream
        stamp = {"format": FORMAT, **self.stamp, **checkpoint.get(KEY, {})}
        torch.save({**checkpoint, KEY: stamp}, buffer)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(Path(path), buffer.getbuffer())

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: bool | None = None
    ) -> dict[str, Any]:
        return read_checkpoint(path)

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)


def stored_config(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """The run's settings. A plug-in that they name is imported from the user's own Python path.

    jsonargparse then builds it only if it subclasses what it plugs into. No plug-in lives in the
    standard library or in a `__main__`, where the import itself could do something.
    """
    config: dict[str, Any] = yaml.safe_load(checkpoint[KEY]["config"])
    for name in re.findall(r'"class_path": "([^"]*)"', json.dumps(config)):
        if name.partition(".")[0] in sys.stdlib_module_names or "__main__" in name:
            raise UserError(f"The checkpoint names {name}, which is not a plug-in.")
    return config
