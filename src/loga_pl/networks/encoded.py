"""Texts of different lengths, as a GRU's state after each of their tokens."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


def to_device(array: np.ndarray, beside: Tensor) -> Tensor:
    """Indices are worked out on the host, so that no step waits for the device to report them."""
    return torch.from_numpy(array).to(beside.device, non_blocking=True)


def take(rows: Tensor, index: np.ndarray) -> Tensor:
    """`rows[index]`, with a backward pass that repeats exactly on the CPU."""
    taken = rows.index_select(0, to_device(index.ravel(), rows))
    return taken if index.ndim == 1 else torch.unflatten(taken, 0, index.shape)


def offsets_of(lengths: np.ndarray | list[int]) -> np.ndarray:
    """Where each of several runs starts when they are laid end to end, then their total."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    return offsets.cumsum()


def padding(offsets: np.ndarray, texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Token positions [texts, longest], padded with each text's last, and the mask of real ones."""
    starts, ends = offsets[texts, None], offsets[texts + 1, None]
    positions = starts + np.arange((ends - starts).max())
    return np.minimum(positions, ends - 1), positions < ends


@dataclass(frozen=True)
class Encoded:
    """Text i is the rows `path[offsets[i]:offsets[i + 1]]` of `vectors`. Texts may share rows."""

    vectors: Tensor  # [rows, size]
    path: np.ndarray  # [tokens]
    offsets: np.ndarray  # [texts + 1]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def last(self, texts: np.ndarray) -> Tensor:
        """The GRU's final state, [*texts.shape, size]."""
        return take(self.vectors, self.path[self.offsets[texts + 1] - 1])

    def padded(self, texts: np.ndarray) -> tuple[Tensor, Tensor]:
        """Every state, [texts, longest, size], and the mask of real tokens, [texts, longest]."""
        positions, mask = padding(self.offsets, texts)
        return take(self.vectors, self.path[positions]), to_device(mask, self.vectors)
