"""Texts of different lengths, as rows of a table that has a GRU's state after each token."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from loga_pl.networks.transfer import to_device


def take(rows: Tensor, index: np.ndarray) -> Tensor:
    """`rows[index]`, with a backward pass that repeats exactly on the CPU."""
    if index.ndim == 1:
        return rows.index_select(0, to_device(index, rows))
    return torch.unflatten(rows.index_select(0, to_device(index, rows).flatten()), 0, index.shape)


def offsets_of(lengths: np.ndarray | list[int]) -> np.ndarray:
    """Where each of several runs starts when they are laid end to end, then their total."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    return offsets.cumsum()


def spans(offsets: np.ndarray, texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The token positions of these texts, end to end, and the offsets of each among them."""
    lengths = offsets[texts + 1] - offsets[texts]
    bounds = offsets_of(lengths)
    return np.arange(bounds[-1]) + np.repeat(offsets[texts] - bounds[:-1], lengths), bounds


def padding(offsets: np.ndarray, texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Token positions [texts, longest], padded with each text's last, and the mask of real ones."""
    starts, ends = offsets[texts, None], offsets[texts + 1, None]
    positions = starts + np.arange((ends - starts).max())
    return np.minimum(positions, ends - 1), positions < ends


@dataclass(frozen=True)
class Texts:
    """Text i has the tokens from `offsets[i]` to `offsets[i + 1]`. Texts may share rows.

    All of this is known before any GRU has run, so a batch's queries can be planned from it.
    """

    offsets: np.ndarray  # [texts + 1]
    path: np.ndarray  # [tokens] each one's row among the GRUs' states
    ids: np.ndarray  # [distinct words] with BOUNDARY first
    words: np.ndarray  # [tokens] indices into `ids`

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def last(self, texts: np.ndarray) -> np.ndarray:
        """The row of each text's final state."""
        rows: np.ndarray = self.path[self.offsets[texts + 1] - 1]
        return rows

    def padded(self, texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row of every state, and the mask of real tokens: [texts, longest] each."""
        positions, mask = padding(self.offsets, texts)
        return self.path[positions], mask


@dataclass(frozen=True)
class Encoded:
    texts: Texts
    vectors: Tensor  # [rows, size] the GRUs' states
    embedded: Tensor  # [distinct words, size]
