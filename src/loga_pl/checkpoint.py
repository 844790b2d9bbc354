"""The checkpoint file: its format, and reading and writing it safely."""

import io
import json
import pickle
import re
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import fsspec
import numpy as np
import torch
import yaml

from loga_pl.errors import UserError, did_you_mean
from loga_pl.files import write_atomically
from loga_pl.migrations import MIGRATIONS

FORMAT = 6
KEY = "loga_pl"  # holds the stamp: the format, the run's config and its stories' checksums
DATA = "GameData"  # holds the experience: replays, games in mid-episode, explorers

Origin = dict[str, Any]
"""What trained a module's weights before a run began with them."""


def pack(value: Any) -> Any:
    """`value` in the types that `weights_only=True` loads. Named tuples become plain ones."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, bool | int | float | None):
        return value
    if isinstance(value, dict):
        return {pack(key): pack(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(pack, value))
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value.copy())
    if isinstance(value, bytes):
        return {"__bytes__": pack(np.frombuffer(value, np.uint8))}
    if isinstance(value, set):
        return {"__set__": pack(list(value))}
    if isinstance(value, torch.Tensor):
        return {"__tensor__": value}
    raise UserError(
        f"A checkpoint cannot hold a {type(value).__name__}. A state_dict may have numbers, "
        "strings, bytes, lists, tuples, sets, dicts, arrays and tensors."
    )


def unpack(value: Any) -> Any:
    match value:
        case torch.Tensor():
            return value.numpy()
        case {"__bytes__": data}:
            return data.numpy().tobytes()
        case {"__set__": items}:
            return set(unpack(items))
        case {"__tensor__": tensor}:
            return tensor
        case dict():
            return {key: unpack(item) for key, item in value.items()}
        case list() | tuple():
            return type(value)(map(unpack, value))
    return value


def is_url(path: str | Path) -> bool:
    return "://" in str(path)


def _find(name: str | Path) -> Path:
    path = Path(name).expanduser()
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a checkpoint, such as {path / 'last.ckpt'}.")
    if not path.exists():
        nearby = [*path.parent.glob("*.ckpt"), *path.parent.parent.glob(f"*/{path.name}")]
        raise UserError(f"No checkpoint at {path}.{did_you_mean(str(path), map(str, set(nearby)))}")
    return path


def read_checkpoint(path: str | Path, weights_only: bool = True) -> dict[str, Any]:
    """Load tensors and plain data, never code. Anything else is refused with the cause."""
    file: IO[bytes]
    with fsspec.open(path) if is_url(path) else _find(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if archive.testzip() is not None:  # torch does not check its own checksums
                    raise zipfile.BadZipFile
            file.seek(0)
            checkpoint = torch.load(file, map_location="cpu", weights_only=weights_only)
        except pickle.UnpicklingError:
            raise UserError(
                f"{path} is not a loga-pl checkpoint: it holds objects that could run code."
            ) from None
        except (zipfile.BadZipFile, RuntimeError, EOFError):
            raise UserError(f"{path} is truncated, damaged or not a checkpoint.") from None
    return migrate(checkpoint, path)


def migrate(checkpoint: Any, path: str | Path) -> dict[str, Any]:
    if not isinstance(checkpoint, dict) or KEY not in checkpoint:
        raise UserError(f"{path} is not a loga-pl checkpoint: another program wrote it.")
    stamp = checkpoint[KEY]
    if stamp["format"] > FORMAT:
        raise UserError(
            f"{path} has format {stamp['format']}, from a newer loga-pl. "
            f"This one reads up to {FORMAT}; upgrade it."
        )
    while stamp["format"] < FORMAT:
        MIGRATIONS[stamp["format"]](checkpoint, stamp)
        stamp["format"] += 1
    return checkpoint


def write_checkpoint(checkpoint: dict[str, Any], path: Path) -> None:
    """The old file is replaced in one step, or not at all."""
    buffer = io.BytesIO()  # torch reports a full disk as a corrupt stream
    torch.save(checkpoint, buffer)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, buffer.getbuffer())


def stored_config(checkpoint: Mapping[str, Any]) -> dict[str, Any]:
    """The run's settings. A plug-in that they name is imported from the user's own Python path.

    It is then built only if it subclasses what it plugs into. No plug-in lives in the standard
    library or in a package's `__main__`, where the import itself could do something.
    """
    config: dict[str, Any] = yaml.safe_load(checkpoint[KEY]["config"])
    for name in re.findall(r'"class_path": "([^"]*)"', json.dumps(config)):
        if name.partition(".")[0] in sys.stdlib_module_names or ".__main__" in name or ":" in name:
            raise UserError(f"The checkpoint names {name}, which is not a plug-in.")
    return config


def origin_of(stamp: Mapping[str, Any], updates: int, path: str | Path | None) -> Origin:
    """For a run that starts from the weights with this stamp."""
    config = yaml.safe_load(stamp["config"])
    file = path if path is None or is_url(path) else Path(path).expanduser().absolute()
    return {
        "checkpoint": file and str(file),
        "games": [story["name"] for story in stamp["stories"]],
        **{name: config[name] for name in ("agent", "recipe")},
        "seed": config["seed_everything"],
        "updates": updates,
        "max_steps": config["trainer"]["max_steps"],
        "init_from": stamp["origin"],
    }
