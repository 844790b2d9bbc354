"""The attention of Appendix B.1, fused with its mean over tokens.

The projection of [o, c, o * c, |o - c|] is split in four. Its parts for o and c are linear in the
encodings, so they are applied once per token, not once per (token, key); the kernel does the rest
in blocks that stay in cache.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loga_pl.networks.encoded import Encoded, to_device
from loga_pl.networks.kernels.library import BLOCK, call, machine_word, transposed


class _PooledAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, layout: tuple[np.ndarray, ...], weight: Tensor, *rows: Tensor) -> Tensor:
        text, _, text_offsets, _, key_offsets, _ = layout
        nodes, size = rows[0].shape
        stride = -(-int(np.diff(key_offsets).max()) // 16) * 16
        scratch = (np.full(nodes, -1, np.int64), np.empty(nodes, np.int64))
        alpha, features = weight.new_zeros(BLOCK + 1, stride), weight.new_empty(BLOCK, 6 * size)
        # The fields of attention.c's Problem. `ctx.fields` keeps their memory alive.
        ctx.fields = (size, len(text), *layout, *rows, *scratch, alpha, stride, features)
        ctx.problem = np.array([machine_word(field) for field in ctx.fields], np.int64)
        keep = rows[2].requires_grad
        out = weight.new_empty(len(text), size)
        z = weight.new_empty(int(np.diff(text_offsets)[text].sum()) if keep else nodes, size)
        call("attention", "attention_forward", ctx.problem, transposed(weight), out, z, keep)
        ctx.save_for_backward(weight, z, *rows)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        weight, z, *rows = ctx.saved_tensors
        d_rows, d_weight = [torch.zeros_like(row) for row in rows], torch.zeros_like(weight)
        given = (ctx.problem, weight, d_out.contiguous(), z, torch.empty_like(rows[0]))
        call("attention", "attention_backward", *given, *d_rows, d_weight)
        return None, d_weight, *d_rows


def attend(projection: nn.Linear, encoded: Encoded, text: np.ndarray, key: np.ndarray) -> Tensor:
    """What `attention.attend` returns."""
    size = projection.out_features
    pairs, pair_of = np.unique(key * len(encoded) + text, return_inverse=True)  # sorted by key
    texts, text = encoded.only(pairs % len(encoded))
    keys, key = encoded.only(pairs // len(encoded))
    for_o, for_c, rest = projection.weight.split([size, size, 2 * size], dim=1)
    pooled: Tensor = _PooledAttention.apply(  # type: ignore[no-untyped-call]
        (text, key, texts.offsets, texts.path, keys.offsets, keys.path),
        rest.contiguous(),
        texts.vectors,
        keys.vectors,
        nn.functional.linear(texts.vectors, for_o, projection.bias).float(),
        nn.functional.linear(keys.vectors, for_c).float(),
    )
    return pooled.index_select(0, to_device(pair_of, pooled))
