"""Pick the build of a kernel that this processor runs, and call into it."""

import ctypes
import struct
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from loga_pl import native

BUILD = {"AVX512": "avx512", "AVX2": "avx2"}.get(torch.backends.cpu.get_cpu_capability(), "any")

Field = Tensor | np.ndarray | int | None


def _torch_fork() -> int:
    """The address of the call that starts torch's OpenMP threads, or 0 if it has none.

    Linking our own OpenMP would need a compiler that has it, and could start a second pool that
    spins against torch's. A look-up in torch's library also searches those that it links.
    """
    try:
        fork = ctypes.CDLL(torch._C.__file__).GOMP_parallel
    except (AttributeError, OSError):
        return 0
    return ctypes.cast(fork, ctypes.c_void_p).value or 0


FORK = _torch_fork()


def handles(weight: Tensor) -> bool:
    """Whether the kernels can run a layer that has this [..., size] weight."""
    return weight.is_cpu and weight.dtype == torch.float32 and weight.shape[-1] % 16 == 0


def machine_word(value: Field) -> int:
    """An integer as itself, an array as the address of its data, None as the null pointer."""
    if isinstance(value, int):
        return value
    if isinstance(value, np.ndarray):
        assert value.dtype == np.int64 and value.flags.c_contiguous
        return value.ctypes.data
    if value is None:
        return 0
    assert value.dtype == torch.float32 and value.is_contiguous()
    return value.data_ptr()


@cache
def _kernel(library: str, function: str, build: str) -> Any:
    kernel = getattr(native.load(f"{__package__}._{library}_{build}"), function)
    kernel.argtypes, kernel.restype = [ctypes.c_char_p], ctypes.c_int64
    return kernel


def call(library: str, function: str, *fields: Field) -> None:
    """Call a kernel. Its argument is a struct: threads.h's Team, then these, of 64 bits each."""
    team = FORK, torch.get_num_threads() if FORK else 1
    argument = struct.pack(f"{len(fields) + 2}q", *team, *map(machine_word, fields))
    if _kernel(library, function, BUILD)(argument):
        raise MemoryError(f"No memory is left for the {function} kernel.")
