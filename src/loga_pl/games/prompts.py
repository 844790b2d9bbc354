"""Read from a saved game where it waits: for a command, for another line, or for one key."""

import struct
from dataclasses import dataclass

from loga_pl.games.storyfile import StoryFile
from loga_pl.games.zmachine import lib

KEYS = {"space": " ", "enter": ""}
"""What to type, by name, for the keys that are not letters."""

RANDOM = slice(0, 16)
"""A `Snapshot`'s random generator."""

PROMPT = slice(20, 30)
"""A `Snapshot`'s program counter and the depth of its stack, which tell one prompt from another."""

_HEADER_BYTES: int = lib.snapshot_header_bytes()
_READ_KEY = 0xF6


def place(state: bytes) -> tuple[int, int]:
    """The address of the instruction that waits, and how many calls deep it is."""
    pc, _, _, frames = struct.unpack("=IHHH", state[PROMPT])
    return pc, frames


def wants_key(file: StoryFile, state: bytes) -> bool:
    return file.data[place(state)[0]] == _READ_KEY


@dataclass(frozen=True)
class Parser:
    """The prompt at which a story takes ordinary commands."""

    state: bytes
    """Any game that waits there."""
    typed_count: int | None
    """The address at which a newer story counts the letters typed so far."""

    def resume(self, state: bytes) -> bytes:
        """The world of `state`, waiting here instead. Few stories bear that in mid-turn."""
        resumed = bytearray(self.state[:_HEADER_BYTES] + state[_HEADER_BYTES:])
        if self.typed_count is not None:
            resumed[_HEADER_BYTES + self.typed_count] = 0
        return bytes(resumed)
