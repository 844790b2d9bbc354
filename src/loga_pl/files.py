"""Write files so that a crash or a second process cannot spoil them."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from loga_pl.errors import UserError


@contextmanager
def naming_file(path: Path | str) -> Iterator[None]:
    """The error of a failed write, such as on a full disk, does not say which file it was."""
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_atomically(path: Path, data: str | bytes | memoryview) -> None:
    """Afterwards `path` is wholly the new file or, on any failure, wholly the old one."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if partial.is_file():
            partial.unlink()
        kept = " The previous one is unchanged." if path.exists() else ""
        raise UserError(f"Cannot write {path}: {error.strerror}.{kept}") from error


def lock_folder(folder: Path) -> IO[bytes]:
    """Create `folder` and hold it until the returned file is closed or this process dies."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / ".lock").open("ab")
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise UserError(f"Another process is writing to {folder}.") from None
    return lock
