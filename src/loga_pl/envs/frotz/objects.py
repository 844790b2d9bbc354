"""Jericho's view of the object table: its hash, and the rows of a story that it does not know."""

import ctypes
from collections.abc import Iterator
from functools import lru_cache
from hashlib import md5
from itertools import islice
from typing import Any

import numpy as np
from jericho import ZObject

from loga_pl.games.storyfile import StoryFile

_ROW = np.dtype((np.void, ctypes.sizeof(ZObject)))


def world_hash(objects: "ctypes.Array[Any]", special_ram: np.ndarray) -> str:
    """Jericho's hash. Nearly all of its time goes on spelling out objects that have not changed."""
    rows = b", ".join(map(_spell_object, np.frombuffer(bytes(objects), _ROW).tolist()))
    return md5(rows + _spell_ram(special_ram.tobytes()), usedforsecurity=False).hexdigest()


@lru_cache(maxsize=2**15)
def _spell_object(row: bytes) -> bytes:
    return str(ZObject.from_buffer_copy(row)).encode()


@lru_cache(maxsize=2**10)
def _spell_ram(values: bytes) -> bytes:
    return str(np.frombuffer(values, np.uint8)).encode()


def read_object(file: StoryFile, ram: bytes, number: int) -> ZObject | None:
    """Object `number`, as Jericho would give it if it knew how many the story has."""
    if not 0 < number < len(file.object_names):
        return None
    row, width = ram[file.object_address(number) :][: file.object_bytes], 1 + (file.version > 3)
    links = range(file.attribute_bytes, file.object_bytes - 2, width)
    thing = ZObject()
    thing.num, thing._name = number, file.object_names[number].encode("cp1252", "replace")[:63]
    thing.parent, thing.sibling, thing.child = (int.from_bytes(row[i : i + width]) for i in links)
    thing._attr[:] = row[:4]
    properties = [*islice(_properties(file, ram, int.from_bytes(row[-2:])), 16)]
    thing.properties[: len(properties)] = properties
    return thing


def _properties(file: StoryFile, ram: bytes, table: int) -> Iterator[int]:
    """Their numbers (Z-machine standard, section 12.4)."""
    at = table + 1 + 2 * int.from_bytes(ram[table : table + 1])
    while at + 1 < len(ram) and (head := ram[at]):
        yield head & (31 if file.version <= 3 else 63)
        if file.version <= 3:
            at += 2 + (head >> 5)
        else:
            at += 2 + (ram[at + 1] & 63 or 64) if head & 128 else 2 + (head >> 6)
