"""Take the story out of a Blorb file, the wrapper that also holds a game's pictures and sounds."""

import os
import struct
from typing import BinaryIO

from loga_pl.errors import UserError

_CHUNK = struct.Struct(">4sI")
_OTHER_MACHINES = {b"GLUL": "Glulx", b"TAD2": "TADS", b"TAD3": "TADS", b"HUGO": "Hugo"}


def read_story(file: BinaryIO, limit: int) -> bytes:
    """At most `limit` bytes of the story in `file`, which may be wrapped or bare."""
    head = file.read(12)
    if (head[:4], head[8:]) != (b"FORM", b"IFRS"):
        return head + file.read(limit - len(head))
    size, end = os.fstat(file.fileno()).st_size, 8 + int.from_bytes(head[4:8])
    while file.tell() + _CHUNK.size <= min(size, end):
        kind, length = _CHUNK.unpack(file.read(_CHUNK.size))
        if kind == b"ZCOD" and file.tell() + length <= size:
            return file.read(min(length, limit))
        if machine := _OTHER_MACHINES.get(kind):
            raise UserError(f"{file.name} holds a {machine} game, not a Z-machine story.")
        file.seek(length + length % 2, os.SEEK_CUR)
    if size < end:
        raise UserError(f"{file.name} is truncated: it has {size} of its {end} bytes.")
    raise UserError(f"{file.name} is a Blorb file with no story in it.")
