"""Appendix B.1: a text attends to an action."""

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.networks.encoded import Encoded, take
from loga_pl.networks.kernels import attention as kernel
from loga_pl.networks.kernels import library

TOKENS_AT_ONCE = 1 << 17  # bounds the memory of one padded block


def bidaf(projection: nn.Linear, o: Tensor, o_mask: Tensor, a: Tensor, a_mask: Tensor) -> Tensor:
    """BiDAF(o, a), averaged over the real tokens of o.

    o [pairs, tokens, size] and a [pairs, words, size], with their masks -> [pairs, size]
    """
    scores = (o @ a.mT).masked_fill(~a_mask[:, None], -torch.inf)
    c = scores.softmax(-1) @ a
    out = nn.functional.leaky_relu(projection(torch.cat([o, c, o * c, (o - c).abs()], -1)))
    return (out * o_mask[..., None]).sum(1) / o_mask.sum(1, keepdim=True)


def attend(projection: nn.Linear, encoded: Encoded, text: np.ndarray, key: np.ndarray) -> Tensor:
    """`bidaf` of text[i] and key[i], [pairs, size]: each distinct pair once, grouped by length."""
    pairs, pair_of = np.unique(text * len(encoded) + key, return_inverse=True)
    text, key = np.divmod(pairs, len(encoded))
    lengths = np.diff(encoded.offsets)[text]
    order = np.argsort(-lengths, kind="stable")
    blocks, rest = [], order
    while len(rest):
        longest = lengths[rest[0]]
        alike = int((4 * lengths[rest] >= longest).sum())
        block, rest = np.split(rest, [min(alike, TOKENS_AT_ONCE // longest + 1)])
        blocks.append(bidaf(projection, *encoded.padded(text[block]), *encoded.padded(key[block])))
    return take(torch.cat(blocks), np.argsort(order)[pair_of])


class Attention(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.projection = nn.Linear(4 * size, size)

    def forward(self, encoded: Encoded, text: np.ndarray, key: np.ndarray) -> Tensor:
        """Indices into `encoded`, [pairs] each -> [pairs, size]"""
        run = kernel.attend if library.handles(encoded.vectors) else attend
        return run(self.projection, encoded, text, key)
