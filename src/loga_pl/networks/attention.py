"""Appendix B.1: a text attends to an action."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.networks.encoded import Encoded, Texts, take
from loga_pl.networks.kernels import attention as kernel
from loga_pl.networks.kernels import library
from loga_pl.networks.transfer import ship, to_device

TOKENS_AT_ONCE = 1 << 17  # bounds the memory of one padded block
BLOCKS_AHEAD = 8  # and this, that of a plan


def bidaf(projection: nn.Linear, o: Tensor, share: Tensor, a: Tensor, bias: Tensor) -> Tensor:
    """BiDAF(o, a), averaged over the real tokens of o: [pairs, size].

    o is [pairs, tokens, size] and a is [pairs, words, size]. `share` [pairs, 1, tokens] is each
    token's part in the mean, and `bias` [pairs, 1, words] is -inf at the padding of a.
    """
    c = torch.baddbmm(bias, o, a.mT).softmax(-1).bmm(a)
    out = nn.functional.leaky_relu(projection(torch.cat([o, c, o * c, (o - c).abs()], -1)))
    return share.bmm(out).squeeze(1)


class Pairs(NamedTuple):
    text: np.ndarray
    key: np.ndarray


class Block(NamedTuple):
    """Pairs, padded for `bidaf`."""

    rows: np.ndarray  # [pairs, tokens + words] of o, and then of a
    share: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(cls, texts: Texts, pairs: Pairs) -> "Block":
        (o, o_mask), (a, a_mask) = map(texts.padded, pairs)
        share = np.divide(o_mask, o_mask.sum(1, keepdims=True), dtype=np.float32)
        bias = np.where(a_mask, np.float32(0), np.float32(-np.inf))
        return cls(np.hstack([o, a]), share[:, None], bias[:, None])

    def attend(self, projection: nn.Linear, vectors: Tensor) -> Tensor:
        share, bias = (to_device(x, vectors).to(vectors.dtype) for x in (self.share, self.bias))
        o, a = take(vectors, self.rows).split([share.shape[2], bias.shape[2]], 1)
        return bidaf(projection, o, share, a, bias)


class Blocks(NamedTuple):
    ahead: list[Block]
    later: list[Pairs]  # each is padded when its turn comes
    order: np.ndarray | None  # each pair's place among the blocks', unless that is its own


def _in_blocks(texts: Texts, pairs: Pairs, on_cpu: bool) -> Blocks:
    """Each distinct pair once, by length. A CPU pays for padding, and a GPU for each block."""
    lengths = np.diff(texts.offsets)
    if not on_cpu and len(pairs.text) * lengths[pairs.text].max() <= TOKENS_AT_ONCE:
        return Blocks([Block.of(texts, pairs)], [], None)
    kinds, kind_of = np.unique(pairs.text * len(texts) + pairs.key, return_inverse=True)
    text, key = np.divmod(kinds, len(texts))
    lengths = lengths[text]
    order = np.argsort(-lengths, kind="stable")
    parts, rest = [], order
    while len(rest):
        longest = lengths[rest[0]]
        alike = int((4 * lengths[rest] >= longest).sum()) if on_cpu else len(rest)
        part, rest = np.split(rest, [min(alike, TOKENS_AT_ONCE // longest + 1)])
        parts.append(Pairs(text[part], key[part]))
    ahead = [Block.of(texts, part) for part in parts[:BLOCKS_AHEAD]]
    return Blocks(ahead, parts[BLOCKS_AHEAD:], np.argsort(order)[kind_of])


Attending = Pairs | Blocks


class Attention(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.projection = nn.Linear(4 * size, size)

    def plan(self, texts: Texts, text: np.ndarray, key: np.ndarray) -> Attending:
        """For text[i] to attend to key[i]. Both index `texts`."""
        like, pairs = self.projection.bias, Pairs(text, key)
        return pairs if library.handles(like) else _in_blocks(texts, pairs, like.is_cpu)

    def forward(self, encoded: Encoded, plan: Attending) -> Tensor:
        """`bidaf` of each pair: [pairs, size]."""
        if isinstance(plan, Pairs):
            return kernel.attend(self.projection, encoded, *plan)
        pooled = [block.attend(self.projection, encoded.vectors) for block in plan.ahead]
        for pairs in plan.later:
            block = ship(Block.of(encoded.texts, pairs), encoded.vectors.device)
            pooled.append(block.attend(self.projection, encoded.vectors))
        whole = torch.cat(pooled) if len(pooled) > 1 else pooled[0]
        return whole if plan.order is None else take(whole, plan.order)
