"""A moment of a game as plain data, and its translation to and from Jericho's tuple."""

import struct
from ctypes import c_int
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from loga_pl.errors import UserError
from loga_pl.games.zmachine import Status, lib

State = tuple[np.ndarray, np.ndarray, int, int, int, int, int, tuple[Any, int, int], bytes]
"""RAM, stack, pc, sp, fp, frame count, next opcode, random generator and the last reply."""

HALTED = "Emulator halted due to runtime error.\n"
# The layout of `Snapshot` in machine.h: the registers, the screen, the stack and then the RAM.
_REGISTERS = struct.Struct("=qiiiIHHH")
_STACK, _STACK_BYTES = 600, 2048
RAM: int = lib.snapshot_header_bytes()
_TEXT_BYTES = 8191
# Jericho's tuple has no place for the screen or the verdict. They go in the stack's unused end,
# under a checksum of the rest, so that a state keeps Jericho's types and can be passed to it.
_NOTE = struct.Struct(f"=I{_STACK}s{RAM - _STACK - _STACK_BYTES}siii??")


class Moment(NamedTuple):
    snapshot: bytes
    text: str
    status: int = Status.WAITING
    score: int = 0
    moves: int = 0
    won: bool = False
    lost: bool = False

    @property
    def over(self) -> bool:
        return self.status != Status.WAITING

    @property
    def halted(self) -> bool:
        return self.status == Status.FAULT

    @property
    def narrative(self) -> bytes:
        return self.text.encode("latin-1")

    def halt(self) -> "Moment":
        return self._replace(text=HALTED, status=Status.FAULT, won=False, lost=True)


def to_state(moment: Moment, story: bytes) -> State:
    snapshot, narrative = moment.snapshot, moment.narrative
    value, interval, counter, _, pc, sp, fp, frames = _REGISTERS.unpack_from(snapshot)
    ram = bytearray(memoryview(snapshot)[RAM:])
    stack = bytearray(snapshot[_STACK : _STACK + _STACK_BYTES])
    if 2 * sp >= _NOTE.size:
        rest = snapshot[_STACK + _STACK_BYTES : RAM]
        _NOTE.pack_into(stack, 0, _checksum(ram, narrative), snapshot, rest, *moment[2:])
    arrays = np.frombuffer(ram, np.uint8), np.frombuffer(stack, np.uint8)
    generator = np.int64(c_int(value).value), interval, counter  # Only the low bits matter.
    return *arrays, pc + 1, sp, fp, frames, story[pc], generator, narrative


def from_state(state: Any, like: bytes) -> tuple[Moment, bool]:
    """The moment, and whether its verdict came with it. If not, its screen is that of `like`."""
    try:
        ram, stack, pc, sp, fp, frames, _, generator, narrative = state
        ram, stack = (np.asarray(each, np.uint8).tobytes() for each in (ram, stack))
        checksum, head, rest, *verdict = _NOTE.unpack_from(stack)
        if not (is_ours := checksum == _checksum(ram, narrative)):
            head, rest, verdict = like[:_STACK], like[_STACK + _STACK_BYTES : RAM], []
        seed = _REGISTERS.unpack_from(head)[3]
        registers = _REGISTERS.pack(*generator, seed, pc - 1, sp, fp, frames)
        stack, text = stack[2 * sp :].rjust(len(stack), b"\0"), narrative.decode("latin-1")
    except (AttributeError, OverflowError, TypeError, ValueError, struct.error) as error:
        raise UserError(f"That is not a state from get_state(): {error}.") from error
    if (len(ram), len(stack)) != (len(like) - RAM, _STACK_BYTES):
        raise UserError("That state is of another story.")
    snapshot = b"".join((registers, head[len(registers) :], stack, rest, ram))
    return Moment(snapshot, text[:_TEXT_BYTES], *verdict), is_ours


def _checksum(ram: bytes | bytearray, narrative: bytes) -> int:
    return crc32(ram, crc32(narrative, 1))
