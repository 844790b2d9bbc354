"""Run GRUs over texts of different lengths."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from loga_pl.networks.encoded import padding, take
from loga_pl.networks.kernels import gru as kernel
from loga_pl.networks.kernels import library


def run_grus(
    grus: Sequence[nn.Module],
    embedded: Tensor,
    words: np.ndarray,
    offsets: np.ndarray,
    bounds: np.ndarray,
    start: Tensor | None = None,
) -> tuple[Tensor, np.ndarray]:
    """Run `grus[i]` over the texts from `bounds[i]` to `bounds[i + 1]`.

    Text i is `embedded[words[offsets[i]:offsets[i + 1]]]`, and begins in the state `start[i]`, or
    in zeros. Returns the states [rows, size], and the row of each token among them.
    """
    if library.handles(embedded):
        return kernel.run_grus(grus, embedded, words, offsets, bounds, start)
    lengths, states, tokens = np.diff(offsets), [], []
    for gru, first, end in zip(grus, bounds[:-1], bounds[1:], strict=True):
        # Packed, which is the form that cuDNN takes.
        texts = first + np.argsort(-lengths[first:end], kind="stable")
        positions, mask = padding(offsets, texts)
        tokens.append(positions.T[mask.T])
        packed = PackedSequence(take(embedded, words[tokens[-1]]), torch.from_numpy(mask.sum(0)))
        before = None if start is None else take(start, texts[None]).to(embedded.dtype)
        states.append(gru(packed, before)[0].data)
    return torch.cat(states), np.argsort(np.concatenate(tokens))
