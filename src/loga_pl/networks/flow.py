"""MPRC-DQN's attention flow, after BiDAF: from a context to a query, and back."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.networks.encoded import padding, take
from loga_pl.networks.kernels import flow as kernel
from loga_pl.networks.kernels import library
from loga_pl.networks.kernels.linear import through
from loga_pl.networks.transfer import to_device


class Padded(NamedTuple):
    positions: np.ndarray  # [texts, longest]
    mask: np.ndarray  # of the real ones among them
    real: np.ndarray  # [tokens] where each stands in that table, flattened


Spans = np.ndarray | Padded
"""Where each text's tokens lie: their offsets for the kernel, and a padded table for torch."""


class AttentionFlow(nn.Module):
    """Contexts and queries have vectors of `2 * size`, and the result has `size`."""

    def __init__(self, size: int) -> None:
        super().__init__()
        bound = (6 * size) ** -0.5
        # A score is linear in [c, q, c * q]. A bias would cancel in both softmaxes.
        self.score = nn.Parameter(torch.empty(3, 2 * size).uniform_(-bound, bound))
        self.projection = nn.Linear(8 * size, size)

    def plan(self, offsets: np.ndarray) -> Spans:
        if library.handles(self.score):
            return offsets
        positions, mask = padding(offsets, np.arange(len(offsets) - 1))
        return Padded(positions, mask, np.flatnonzero(mask))

    def forward(self, c: Tensor, c_spans: Spans, q: Tensor, q_spans: Spans) -> Tensor:
        """Context i is read with query i. [tokens, 2 * size] each -> [c's tokens, size]"""
        if isinstance(c_spans, Padded) and isinstance(q_spans, Padded):
            joined = self._padded(c, c_spans, q, q_spans)
        else:
            joined = kernel.flow(c, q, self.score, np.asarray(c_spans), np.asarray(q_spans))
        return nn.functional.leaky_relu(through(self.projection, joined))

    def _padded(self, c: Tensor, c_spans: Padded, q: Tensor, q_spans: Padded) -> Tensor:
        c, q = take(c, c_spans.positions), take(q, q_spans.positions)
        for_c, for_q, for_both = self.score
        scores = (c * for_both + for_q) @ q.mT
        scores = scores.where(to_device(q_spans.mask, q)[:, None], -torch.inf)
        a = scores.softmax(2) @ q
        tops = (scores.amax(2) + c @ for_c).where(to_device(c_spans.mask, c), -torch.inf)
        b = tops.softmax(1)[:, None] @ c
        return take(torch.cat([c, a, c * a, b * a], 2).flatten(0, 1), c_spans.real)
