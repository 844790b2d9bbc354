"""Run GRUs over texts of different lengths."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from typing import Any, NamedTuple, cast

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
    `bounds[g + 1]`. `like` is any weight. `started` says if `start` will be given.
    """
    if library.handles(like, padded=True):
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
    """The states [rows, size], from words [words, _]. Text i begins in `start[i]`, or zeros."""
    if isinstance(plan, PrefixTree):
        return kernel.run_grus(grus, embedded, plan, start)
    if start is None:
        start = embedded.new_zeros(len(plan.texts), cast(int, grus[0].hidden_size))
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


class BothWays(NamedTuple):
    recurrence: Recurrence
    ways: np.ndarray  # [2 * texts] 0 for each text read forward, then 1 for each read backward
    rows: np.ndarray  # [tokens, 2] where each token's two states are


class TwoWayGRU(nn.Module):
    """A bidirectional GRU with learned initial states."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.ways = nn.ModuleList(nn.GRU(input_size, size) for _ in range(2))
        self.start = nn.Parameter(torch.zeros(2, size))

    def plan(self, words: np.ndarray, offsets: np.ndarray) -> BothWays:
        """The texts are given as to `plan_grus`."""
        texts, tokens = len(offsets) - 1, len(words)
        both = np.concatenate([offsets, 2 * tokens - offsets[-2::-1]])
        bounds = np.array([0, texts, 2 * texts])
        plan, path = plan_grus(self.start, np.concatenate([words, words[::-1]]), both, bounds, True)
        rows = np.stack([path[:tokens], path[: tokens - 1 : -1]], 1)
        return BothWays(plan, np.repeat([0, 1], texts), rows)

    def forward(self, embedded: Tensor, plan: BothWays) -> Tensor:
        """[words, input_size] -> [tokens, 2 * size], with the forward state first."""
        start = take(self.start, plan.ways)
        states = run_grus(list(self.ways), embedded.to(start.dtype), plan.recurrence, start)
        return take(states, plan.rows).flatten(1)


def _split(rows: Tensor, counts: list[int]) -> Sequence[Tensor]:
    """Splitting in one would still cost a copy in the backward pass."""
    return rows.split(counts) if len(counts) > 1 else [rows]
