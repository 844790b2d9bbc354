"""The paper's vec: a fixed random normal vector for each integer."""

import numpy as np
import torch
from torch import Tensor

from loga_pl.networks.transfer import to_device


def hash_normals(hashes: np.ndarray, size: int) -> np.ndarray:
    """[...] integers -> [..., size] in float32.

    Each hash seeds a SplitMix64 stream. It is spelled out because trained weights depend on these
    numbers, and neither NumPy nor torch promises the same normal draws in its next release.
    """
    counters = np.arange(1, size + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = hashes.astype(np.uint64)[..., None] + counters
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    # The top 23 bits, as the midpoints of equal parts of (-1, 1).
    uniform = ((bits >> np.uint64(41)).astype(np.float32) + 0.5) / 2**22 - 1
    return torch.from_numpy(uniform).erfinv_().mul_(2**0.5).numpy()


def hash_vectors(hashes: np.ndarray, size: int, like: Tensor) -> Tensor:
    """[...] integers -> [..., size], on the device and in the type of `like`."""
    return to_device(hash_normals(hashes, size), like).to(like.dtype)
