"""Run GRUs over texts of different lengths."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from loga_pl.networks.encoded import padding, take
from loga_pl.networks.kernels import gru as kernel
from loga_pl.networks.kernels import library
from loga_pl.networks.kernels.tree import PrefixTree, prefix_tree


class Packing(NamedTuple):
    """The form that cuDNN takes: for each GRU, its texts' first words, then their second."""

    words: np.ndarray  # [tokens]
    texts: np.ndarray  # [texts] each GRU's, the longest first
    going: list[Tensor]  # for each GRU, how many texts reach each step; it stays on the host


Recurrence = PrefixTree | Packing


def plan_grus(
    like: Tensor, words: np.ndarray, offsets: np.ndarray, bounds: np.ndarray, started: bool = False
) -> tuple[Recurrence, np.ndarray]:
    """A plan for `run_grus`, and the row that each token will have among its states.

    Text i is `words[offsets[i]:offsets[i + 1]]`, and GRU g reads the texts from `bounds[g]` to
    `bounds[g + 1]`. `like` is any [..., size] weight. `started` says if `start` will be given.
    """
    if library.handles(like):
        tree = prefix_tree(words, offsets, bounds, own_roots=started)
        return tree, tree.path
    lengths, texts, tokens, going = np.diff(offsets), [], [], []
    for first, end in pairwise(bounds):
        texts.append(first + np.argsort(-lengths[first:end], kind="stable"))
        positions, mask = padding(offsets, texts[-1])
        tokens.append(positions.T[mask.T])
        going.append(torch.from_numpy(mask.sum(0)))
    order = np.concatenate(tokens)
    return Packing(words[order], np.concatenate(texts), going), np.argsort(order)


def _without_autocast(device: torch.device) -> AbstractContextManager[Any]:
    """Autocast runs cuDNN's GRU in fp16 even when asked for bf16, which has no loss scaler."""
    known = torch.amp.is_autocast_available(device.type)
    return torch.autocast(device.type, enabled=False) if known else nullcontext()


def run_grus(
    grus: Sequence[nn.Module], embedded: Tensor, plan: Recurrence, start: Tensor | None = None
) -> Tensor:
    """The states [rows, size], from words [words, size]. Text i begins in `start[i]`, or zeros."""
    if isinstance(plan, PrefixTree):
        return kernel.run_grus(grus, embedded, plan, start)
    if start is None:
        start = embedded.new_zeros(len(plan.texts), embedded.shape[1])
    else:
        start = take(start, plan.texts).to(embedded.dtype)
    words = _split(take(embedded, plan.words), [int(going.sum()) for going in plan.going])
    starts = _split(start, [int(going[0]) for going in plan.going])
    with _without_autocast(embedded.device):
        states: list[Tensor] = [
            gru(PackedSequence(x, going), before[None])[0].data
            for gru, x, going, before in zip(grus, words, plan.going, starts, strict=True)
        ]
    return torch.cat(states) if len(states) > 1 else states[0]


def _split(rows: Tensor, counts: list[int]) -> Sequence[Tensor]:
    """Splitting in one would still cost a copy in the backward pass."""
    return rows.split(counts) if len(counts) > 1 else [rows]
