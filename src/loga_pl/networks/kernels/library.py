"""Pick the build of a kernel that this processor runs, and call into it."""

import ctypes
import struct
import threading
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from loga_pl import native

BUILD = {"AVX512": "avx512", "AVX2": "avx2"}.get(torch.backends.cpu.get_cpu_capability(), "any")

MULTIPLE = 16  # of every width that a kernel is given

Field = Tensor | np.ndarray | int | None

threads: int | None = None
"""How many the kernels use; None for as many as torch does."""


def handles(weight: Tensor, padded: bool = False) -> bool:
    """Whether the kernels can run a layer that has this [..., size] weight, or can if `padded`."""
    fits = padded or weight.shape[-1] % MULTIPLE == 0
    return weight.is_cpu and weight.dtype == torch.float32 and fits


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


class _Scratch(threading.local):
    """Memory that the kernels keep between calls, since fresh pages are slow to touch."""

    def __init__(self) -> None:
        self.resize(1 << 20)

    def resize(self, size: int) -> None:
        self.memory = np.empty(size, np.uint8)
        self.fields = (self.memory.ctypes.data, size)


_scratch = _Scratch()


@cache
def _kernel(function: str, build: str) -> Any:
    kernel = getattr(native.load(f"{__package__}._kernels_{build}"), function)
    kernel.argtypes, kernel.restype = [ctypes.c_char_p], ctypes.c_int64
    return kernel


def call(function: str, *fields: Field) -> None:
    """Call a kernel. Its argument is work.h's Means and then these fields, of 64 bits each."""
    kernel, words = _kernel(function, BUILD), [*map(machine_word, fields)]
    count = threads or torch.get_num_threads()
    while kernel(struct.pack(f"{len(words) + 3}q", count, *_scratch.fields, *words)):
        _scratch.resize(2 * len(_scratch.memory))
