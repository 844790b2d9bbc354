"""Pick the build of a kernel that this processor runs, and call into it."""

import ctypes
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from loga_pl import native

BLOCK = 48  # as in simd.h
BUILD = {"AVX512": "avx512", "AVX2": "avx2"}.get(torch.backends.cpu.get_cpu_capability(), "any")

_load = cache(native.load)


def handles(weight: Tensor) -> bool:
    """Whether the kernels can run a layer that has this [..., size] weight."""
    return weight.is_cpu and weight.dtype == torch.float32 and weight.shape[-1] % 16 == 0


def machine_word(value: Tensor | np.ndarray | int | None) -> int:
    """An integer as itself, an array as the address of its data, None as the null pointer."""
    if isinstance(value, Tensor):
        assert value.dtype == torch.float32 and value.is_contiguous()
        return value.data_ptr()
    if isinstance(value, np.ndarray):
        assert value.dtype == np.int64 and value.flags.c_contiguous
        return value.ctypes.data
    return value or 0


def call(library: str, function: str, *arguments: Any) -> int:
    """Call a kernel. Each of its arguments is a 64-bit integer or a pointer."""
    kernel = getattr(_load(f"{__package__}._{library}_{BUILD}"), function)
    return int(kernel(*(ctypes.c_int64(machine_word(value)) for value in arguments)))


def transposed(weight: Tensor) -> Tensor:
    result = weight.new_empty(weight.shape[::-1])
    call("gru", "transpose", *weight.shape, weight, result)
    return result
