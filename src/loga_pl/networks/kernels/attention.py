"""The attention of Appendix B.1, fused with its mean over tokens.

attention.c and attention_backward.c explain how they avoid most of the projection's arithmetic.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.networks.encoded import Encoded
from loga_pl.networks.kernels.library import call


class _PooledAttention(torch.autograd.Function):
    """`pairs` has the fields of pairs.h's Pairs, and then the size."""

    @staticmethod
    def forward(
        ctx: Any,
        pairs: tuple[Any, ...],
        marks: np.ndarray | None,
        vectors: Tensor,
        weight: Tensor,
        bias: Tensor,
    ) -> Tensor:
        ctx.pairs, ctx.marks = pairs, marks
        ctx.save_for_backward(vectors, weight)
        out = vectors.new_empty(pairs[0], vectors.shape[1])
        call("attention_forward", *pairs, vectors, weight, marks, bias, out)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        vectors, weight = ctx.saved_tensors
        d_vectors, d_weight = torch.empty_like(vectors), torch.empty_like(weight)
        d_bias = weight.new_empty(weight.shape[0])
        gradients = (d_bias, d_out.contiguous(), d_vectors, d_weight)
        call("attention_backward", *ctx.pairs, vectors, weight, ctx.marks, *gradients)
        return None, None, d_vectors, d_weight, d_bias


def attend(projection: nn.Linear, encoded: Encoded, text: np.ndarray, key: np.ndarray) -> Tensor:
    """What `Attention` returns. `encoded` must come from the GRU kernel's prefix trees."""
    text, key = both = np.array([text, key], np.int64)
    texts = encoded.texts
    if both.view(np.uint64).max(initial=0) >= len(texts):  # the kernel would read wild memory
        raise IndexError("A pair names a text that was not encoded.")
    (nodes, size), offsets, marks = encoded.vectors.shape, texts.offsets, None
    if torch.is_grad_enabled():  # a bit for each unit at each token
        marks = np.empty(((offsets[text + 1] - offsets[text]).sum(), -(-size // 64)), np.int64)
    pairs = (len(text), len(texts), nodes, text, key, offsets, texts.path, size)
    given = (encoded.vectors, projection.weight, projection.bias)
    pooled: Tensor = _PooledAttention.apply(pairs, marks, *given)  # type: ignore[no-untyped-call]
    return pooled
